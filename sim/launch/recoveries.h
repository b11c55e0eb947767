// Whether a run goes back to a checkpoint after a fault, and the record of the times that it has.
#pragma once

#include "sim/launch/checkpoint_collector.h"

typedef struct {
    Error cause;
    int32_t tick;
} Fault;

enum { MOST_FAULTS = 20 };

// All zero to begin with.
typedef struct {
    json_t *list;              // for the report
    Fault faults[MOST_FAULTS]; // since the run last got further
    int fault_count;
    int32_t furthest_tick; // of its checkpoints
    uint64_t fault_ns;     // of the latest, until the cars are ticking again
} Recoveries;

// False if the fault is one too many, and then its cause says so.
bool recoveries_admit(Recoveries *recoveries, const CheckpointCollector *collector, Fault *fault);

// Once it is known where the run goes on from.
void recoveries_add(Recoveries *recoveries, Scenario *scenario);

// As the workers are told to start, for the first time too.
void recoveries_note_start(Recoveries *recoveries, CheckpointCollector *collector,
                           uint64_t start_ns);

// Sets the field of a report's `run`.
void recoveries_report(const Recoveries *recoveries, json_t *run);
