// Runs a process tree to its end, or two that share the machine in turns of a few milliseconds.
//
// Two that were left to the scheduler would land on cores of unlike speed, each would run while the
// other slept, and the slower would speed up when the faster ended. So one is stopped while the
// other works. Each has all the cores in its turns, and both meet the same noise.
#pragma once

#include <stdint.h>

#include "comms/process/subprocess.h"

typedef struct {
    uint64_t from_ns, to_ns;
} Pause;

typedef struct {
    const char *const *command;
    bool is_monitor; // `monitor exec`, whose own work and most of whose output do not matter

    int pid; // 0 if it was never started
    Captured captured;
    bool was_cut_short; // by us, since the other had failed
    uint64_t began_ns, ended_ns;
    double cpu_s;
    Pause *pauses;
    size_t pause_count;
    // Only if it was watched:
    uint64_t launcher_ns; // when it was first seen to have a launcher of qfleet's, or 0
    double waiting_s;     // while all its threads slept
    double working_s;     // while one had a core or wanted one
    double demand_s;      // the core-seconds that it was ready to use
} TimedRun;

// One or two; two must be watched, and the first begins. Fails as subprocess_capture does. Free the
// runs even then.
bool timeshare_run(TimedRun *runs, int count, bool watched, Error *error);
void timed_run_free(TimedRun *run);

// Of the `seconds` from `from_ns`, those for which it was not stopped.
double timed_run_own_s(const TimedRun *run, uint64_t from_ns, double seconds);
