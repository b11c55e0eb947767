// py-spy, which reads the stacks of a Python process from outside it.
#pragma once

#include "base/file.h"
#include "base/text.h"

// The one that scripts/setup fetched, or else the one on PATH. The error says how to get it.
bool py_spy_find(Path *program, Error *error);

// Its output does not say whether a thread was waiting, so each process is sampled twice over.
typedef enum { THREADS_ALL, THREADS_RUNNING, THREADS_COUNT } Threads;

// Where the recording with this number goes: lines of "frame;frame SAMPLES", outermost first.
Path py_spy_output(const char *folder, size_t number, Threads threads);

typedef struct {
    const char *folder;
    size_t number;
    int pid, samples_per_s;
    const char *interpreter; // the path of that process's program
} SpyTarget;

// Returns the pid of a child that records until the process ends or it gets SIGINT, or else 0. The
// caller must have one thread.
int py_spy_start(const char *program, SpyTarget target, Threads threads);

// Whether it has attached. Until then SIGINT would kill it, which looks like a failure.
bool py_spy_is_recording(int pid);

// Why that recording failed, in py-spy's words.
Text py_spy_failure(const char *folder, size_t number, Threads threads);
