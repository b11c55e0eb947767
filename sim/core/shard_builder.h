// Builds one worker's shard as it stands at tick 0: its cars on the route, and their links.
#pragma once

#include "sim/core/job.h"

typedef struct {
    Block block;
    int32_t *imports; // as from plan_imports; ghost i is car imports[i]
    ShardShape shape;
} LineUp;

// Free `imports` afterwards.
LineUp line_up_plan(const Job *job, int32_t worker);

bool line_up_build(const Job *job, const LineUp *line_up, ShardData *data, Error *error);

// In a shard of all the worlds, puts one back at its tick 0, as world `number` of the scenario.
void line_up_rebuild_world(const Job *job, ShardData *data, int32_t world, uint32_t number);
