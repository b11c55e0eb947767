// Keeps py-spy on one Python process, at a rate that the machine can afford. A sample costs more
// with each thread and frame, so the rate is chosen afresh from what py-spy is seen to use.
#pragma once

#include "base/json.h"
#include "monitor/profile/py_spy.h"

// What the recorders of one sampler share.
typedef struct {
    const char *folder;
    Path py_spy;
    size_t count;  // of recordings so far
    double budget; // the share of a core that each process's sampling may take
} Recordings;

typedef struct {
    json_t *row; // of `processes` in PYTHON_SAMPLES_FILE
    Path interpreter;
    size_t number;
    int samples_per_s;
    int spies[THREADS_COUNT]; // 0 once ended
    bool is_stopping;
    double window_s;   // between reviews of the rate
    uint64_t since_ns; // the latest, or the start
    double used_s;     // py-spy's CPU time by then; NaN until it has attached
} PythonRecorder;

PythonRecorder python_recorder_start(Recordings *recordings, json_t *row, const char *interpreter);

// Call often, and with `goes_on` false once the process has ended or the profile does. Returns
// false when nothing is left to wait for.
bool python_recorder_tend(PythonRecorder *recorder, Recordings *recordings, bool goes_on);
