// How much of a fleet each host takes on: from its trial of speed to the weights of the plan.
#pragma once

#include "sim/hosts/host_resources.h"

// Whether that rank of a placed job is to measure its speed, and if so how.
bool shares_want_trial(const Job *job, const HostResources *hosts, int32_t rank, SpeedTrial *trial);

// None, for equal workers, if a host that has workers has no speed, or if all are within noise.
Weights shares_weigh(Spread spread, const HostResources *hosts);

// Of the placed job's cars, or of its city's load, from 0 to 1.
double shares_of_rank(const Job *job, int32_t rank);
