// Builds one worker's shard as it stands at tick 0: its cars on the route, and their links.
#pragma once

#include "sim/core/job.h"

typedef struct {
    int32_t worker;
    Block block;
    int32_t *imports; // as from plan_imports; ghost i is car imports[i]
    ShardShape shape;
} ShardPlan;

// Free `imports` afterwards.
ShardPlan shard_builder_plan(const Job *job, int32_t worker);

bool shard_builder_build(const Job *job, const ShardPlan *shard_plan, ShardData *data,
                         Error *error);

// How one world begins.
typedef struct {
    const Job *job; // the shard's, or a variant of it
    int32_t world;
    uint32_t number; // with the seed, this decides its random numbers
    uint64_t seed;
} WorldStart;

// As the scenario has it.
static inline WorldStart world_start(const Job *job, int32_t world) {
    return (WorldStart){job, world, job->first_world + (uint32_t)world,
                        (uint64_t)job->model.seed_high << 32 | job->model.seed_low};
}

// In a resettable shard of all the worlds, starts one again at the shard's `tick`.
void shard_builder_rebuild_world(WorldStart start, ShardData *data, int32_t tick);
