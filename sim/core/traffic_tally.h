// The totals that are a network's own: trips, waits, red lights and gridlocks.
#pragma once

#include "monitor/metrics/totals.h"
#include "sim/core/job.h"

// Adds those of a block's cars, and of the worlds whose first car is among them. The journeys and
// the presences must have been pulled.
void traffic_tally(const Job *job, Block block, const Shard *shard, FleetTotals *totals);
