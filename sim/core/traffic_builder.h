// The parts of shard_builder that are a network's own.
#pragma once

#include "sim/core/job.h"

void traffic_builder_fill_tables(const Job *job, const ShardData *data);

// The waypoint at which a car starts.
int32_t traffic_builder_first_waypoint(const Job *job, int32_t position);

// For a car that has been placed. `world` is among the shard's, or QF_NONE for a spare lane.
void traffic_builder_add_car(const Job *job, ShardData *data, int32_t slot, int32_t world);
