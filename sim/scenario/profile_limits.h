// Where a speed profile changes faster than the leader can, its feed-forward ends before the car
// has got there. This marks the time that the car needs to catch up at its limits.
#pragma once

#include "sim/core/job.h"

// Sets `catch_up` in the job's knots, and adds one wherever that ends. A profile within the limits
// stays as it is.
void profile_limits_apply(Job *job, const VehicleModel *leader);
