// The stacks of all the Python processes that were sampled, with the time of each.
#pragma once

#include "base/json.h"
#include "monitor/profile/py_spy.h"

typedef struct {
    const char *name, *file; // the name is qualified, as in "Observer.update", if py-spy says so
    int line;
} PythonFrame;

typedef struct {
    const json_t *process; // its row in PYTHON_SAMPLES_FILE
    int program;           // the pid of the program that the process belongs to
    PythonFrame *frames;   // outermost first
    int depth;
    int own; // the innermost frame of the user's own code, or -1
    double samples[THREADS_COUNT], sampled_s[THREADS_COUNT];
    double ready_s; // running, or ready to
    double cpu_s, waiting_s;
    double blocking_s; // the part of the wait that held the program up; from python_waits_weigh
    char *text;        // which the frames point into
} PythonStack;

typedef struct {
    json_t *samples; // PYTHON_SAMPLES_FILE, or NULL
    PythonStack *stacks;
    size_t count;
} PythonStacks;

PythonStacks python_stacks_load(const char *folder);
void python_stacks_free(PythonStacks *stacks);

bool python_frame_is_library(PythonFrame frame); // Python's own, an installed package, or qfleet
bool python_frame_is_qfleet(PythonFrame frame);
bool python_frame_is_import(PythonFrame frame);
bool python_frame_is_comprehension(PythonFrame frame);

bool python_stack_is_main(const PythonStack *stack); // of its process's main thread

// Where a stack's time is charged: to its own frame, so that a call of NumPy counts towards the
// line that made it, or else to its innermost. A comprehension takes the name of its function.
PythonFrame python_stack_place(const PythonStack *stack);

// Sets each stack's `blocking_s`. `programs` is the list of PROGRAMS_FILE.
void python_waits_weigh(PythonStacks *stacks, const json_t *programs);
