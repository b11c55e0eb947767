// A run that saves checkpoints, starts from one, or both: the loading of its scenario, and the
// choice of the checkpoint to go on from.
#pragma once

#include "sim/checkpoint/checkpoint_writer.h"
#include "sim/checkpoint/invocation.h"
#include "sim/scenario/scenario.h"

// From the command line. It must outlive the scenario.
typedef struct {
    const char *scenario; // of a new run; or else
    const char *resumed;  // a folder of checkpoints, or one of them
    const char *folder;   // for new checkpoints, or NULL
    double every_s;       // 0 for the default
    const Override *overrides;
    size_t override_count;
    const char *recorded[RECORDED_COUNT]; // or NULL
} CheckpointRequest;

// What a run keeps of a recorded file as it starts.
typedef struct {
    Path source; // which may be the file itself
    off_t bytes; // 0 to begin it anew
} KeptPart;

// Where a run starts, or starts again.
typedef struct {
    Checkpoint checkpoint;
    KeptPart kept[RECORDED_COUNT];
} StartingPoint;

// All zero to begin with.
typedef struct {
    Invocation invocation;
    Path recorded[RECORDED_COUNT];       // by this run, or ""
    Path first_recorded[RECORDED_COUNT]; // by the one that it resumes
    CheckpointWriter *writer;            // NULL if it saves none
    Path folder;
    Text run_id;
    json_t *forks;       // each what-if on the way here: {tick, set}
    Path origin;         // the checkpoint that it was resumed from, or ""
    int32_t origin_tick; // of that
    StartingPoint start;
} Checkpointing;

// Free both even on failure.
bool checkpointing_load(Checkpointing *own, const CheckpointRequest *request, Scenario *scenario,
                        Error *error);
void checkpointing_free(Checkpointing *own);

// After a fault: makes `start` the newest checkpoint that can be used, or else the run's origin.
bool checkpointing_go_back(Checkpointing *own, Scenario *scenario, Error *error);
