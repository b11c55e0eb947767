// Builds the two tables of agents/stages/schedules.h.
#pragma once

#include "gpu/shard_data.h"

// The radio's `schedule_rows`.
int32_t schedule_index_rows(const RadioModel *radio, const Schedule *outages, const Lie *lies);

// Once the outages, the lies and all links are set.
void schedule_index_fill(const ShardData *data);
