// Runs a whole job in this process, as one shard and as fast as it goes.
#pragma once

#include "monitor/totals.h"
#include "sim/job.h"

// `shard` starts as zeros, and is left open and unloaded: a later job reuses its kernel, and the
// options of the first. Close it even on failure.
bool solo_run(const Job *job, Shard *shard, ShardOptions options, FleetTotals *totals,
              Error *error);

bool solo_fingerprint(const Job *job, ShardOptions options, uint64_t *fingerprint, Error *error);
