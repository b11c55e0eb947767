// A sweep, from its plan to its table.
#pragma once

#include "sim/sweep/sweep_replay.h"

typedef struct {
    const char *csv_path;       // NULL for standard output
    const char *html_path;      // or NULL
    int32_t shard, shard_count; // the points to run are those that leave this remainder
    SweepSource source;
} SweepOptions;

// `base` has what all points share. An interrupted sweep fails with the signal's status, and a
// message that may be empty.
bool sweep_run(const SweepPlan *plan, Settings *base, SweepOptions options, Error *error);
