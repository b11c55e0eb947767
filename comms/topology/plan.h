// Which worker owns which cars, and which cars it needs from others. Cars are numbered across
// worlds: world * vehicles + position.
#pragma once

#include "comms/topology/nodes.h"
#include "comms/topology/topology.h"

// How much a worker takes on, against those of other hosts. All zero where workers are equal.
typedef struct {
    int32_t hosts;
    uint16_t of_worker[MAX_HOSTS]; // by rank; at least 1
} Weights;

typedef struct {
    Topology topology;
    int32_t worlds;
    int32_t workers;   // at most one a car
    bool cars_see_all; // of their world, by lidar or by a listened car's bumpers
    bool closed;       // so the leader's range sensor sees the last car
    // The positions of the cars that programs drive, ascending.
    int32_t *externals;
    int32_t external_count;
    Weights weights;
} Plan;

// The sum for the workers from `first` up to `end`. Equal workers weigh 1 each.
int32_t plan_weight(const Plan *plan, int32_t first, int32_t end);

// Whole worlds, unless there are more workers than worlds; then a part of one. Blocks follow the
// weights as nearly as that allows, and none is empty.
typedef struct {
    int32_t first, count;
} Block;

Block plan_block(const Plan *plan, int32_t worker);

// The part of that block that is in world 0, which may be no cars.
Block plan_block_in_first_world(const Plan *plan, int32_t worker);

// The first of the `*count` workers that share this worker's world; itself if it has whole worlds.
int32_t plan_world_workers(const Plan *plan, int32_t worker, int32_t *count);

// The position that a range sensor sees, or -1.
int32_t plan_car_ahead(const Plan *plan, int32_t position);

// The cars outside a worker's block that its cars hear or may see, ascending, for the caller to
// free.
int32_t *plan_imports(const Plan *plan, int32_t worker, int32_t *count);
