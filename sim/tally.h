// Sums the scores of a shard's cars.
#pragma once

#include "monitor/totals.h"
#include "sim/job.h"

// Fails, with the totals filled in, if a car's state is not finite.
bool tally_shard(const Job *job, Block block, Shard *shard, FleetTotals *totals, Error *error);
