// Starts the workers and the monitor of a run, and sees every one of them to its end.
#pragma once

#include "base/json.h"
#include "sim/launch/coordinator.h"
#include "sim/launch/recoveries.h"

typedef struct {
    const Job *job;
    RunContext *run_context;
    Coordinator *coordinator; // NULL on one host
    json_t *setup;            // the monitor's; it gains the pids of this host's workers
    json_t *profiles;         // a list, which gains each worker's part
    int reserve;              // a file of no name, emptied to make room for the final report; or -1
    int listener;             // for the monitor to serve on; or -1
    Text hang_hint;           // from scenario_hang_hint
    bool quit_completes;      // or else a program that quits interrupts the run
    CheckpointCollector *collector;
    Recoveries *recoveries;
} SupervisedRun;

typedef enum {
    RUN_UNREPORTED,
    RUN_REPORTED,  // a monitor wrote its ending into the report
    RUN_GOES_BACK, // to a checkpoint, after a fault that `recoveries` has admitted
} Outcome;

// `ending` gets how the run ended: STATUS_OK, a signal's status, or a failure.
Outcome supervisor_run(SupervisedRun run, Error *ending);
