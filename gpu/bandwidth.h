// Memory traffic, for --profile kernels.
#pragma once

#include "gpu/shard.h"

// What one launch of a stage reads and writes. It is counted from the fields that the stage uses,
// and does not know about caches.
double bandwidth_of_stage(const ShardData *data, Stage stage);

// Bytes read plus written in a second, by a plain copy on the shard's device that covers as much
// memory as the shard does.
bool bandwidth_measure_copy(Shard *shard, double *bytes_per_s, Error *error);
