// The `qfleet run` command that replays one world of a sweep's point, as text for a shell.
#pragma once

#include "sim/sweep/sweep_table.h"

// What the sweep was given: CONFIG, and each KEY=VALUE in rising order of precedence.
typedef struct {
    const char *config;
    const json_t *assignments;
} SweepSource;

// On standard error, for the first point with a collision, if there is one.
void sweep_replay_print(const SweepTable *table, SweepSource source);

// {command, settings}: the words that all points share, and for each axis those of each value.
// The command for a world is these in turn, and then --world.
json_t *sweep_replay_describe(const SweepPlan *plan, SweepSource source);
