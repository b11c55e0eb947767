// What a program changes in a shard of one world on a network: a car's way, and the lights. `car`
// counts from the shard's first.
#pragma once

#include "gpu/shard.h"
#include "sim/core/job.h"
#include "sim/network/destination.h"

// Before the shard is built: adds room for a way of each of its cars to the end of `ways`.
void redirection_reserve(Job *job, int32_t cars);

// From the host's copy of the cars, courses, journeys and presences, once `tick` is perceived.
Commitment redirection_commitment(const Job *job, const ShardData *data, int32_t car, int32_t tick);

// In the same tick, and before its last step is taken, so that the car's next presence shows the
// new way to every worker at once. `node` is an index in `node_ids`.
bool redirection_send_car(const Job *job, Shard *shard, int32_t car, Commitment commitment,
                          int32_t node, Error *error);

// Between two ticks, on every worker. QF_NO_LIGHT gives the lane its timed light again.
bool redirection_set_light(Shard *shard, int32_t lane, int32_t light, Error *error);
