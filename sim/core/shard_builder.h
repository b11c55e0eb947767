// Builds one worker's shard as it stands at tick 0: its cars on the route, and their links.
#pragma once

#include "sim/core/job.h"

typedef struct {
    Block block;
    int32_t *imports; // as from plan_imports; ghost i is car imports[i]
    ShardShape shape;
} ShardPlan;

// Free `imports` afterwards.
ShardPlan shard_builder_plan(const Job *job, int32_t worker);

bool shard_builder_build(const Job *job, const ShardPlan *shard_plan, ShardData *data,
                         Error *error);

// In a shard of all the worlds, puts one back at its tick 0, as world `number` of the scenario.
void shard_builder_rebuild_world(const Job *job, ShardData *data, int32_t world, uint32_t number);
