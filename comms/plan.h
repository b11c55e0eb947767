// Which worker owns which cars, and which cars it needs from others. Cars are numbered across
// worlds: world * vehicles + position.
#pragma once

#include "comms/topology.h"

typedef struct {
    Topology topology;
    int32_t worlds;
    int32_t workers; // at most one a car
    bool closed;     // so the leader's range sensor sees the last car
} Plan;

// Whole worlds, unless there are more workers than worlds; then a part of one.
typedef struct {
    int32_t first, count;
} Block;

Block plan_block(const Plan *plan, int32_t worker);

// The position that a range sensor sees, or -1.
int32_t plan_car_ahead(const Plan *plan, int32_t position);

// The cars outside a worker's block that its cars hear or see, ascending, for the caller to free.
int32_t *plan_imports(const Plan *plan, int32_t worker, int32_t *count);

// How many of the ascending `cars` are below `car`.
int32_t plan_rank(const int32_t *cars, int32_t count, int32_t car);
