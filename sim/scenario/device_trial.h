// Proves, on a small fleet, that an OpenCL device gives the native backend's answer.
#pragma once

#include "sim/core/job.h"

// What the trial uses, and so what every kernel is built with.
enum { TRIAL_FEATURES = FEATURE_FIRST_CONTROLLER << CONTROLLER_PLOEG };

// On the device at `index`, with a kernel that is built for `job`.
bool device_trial_run(const Job *job, int index, Error *error);

// The options for that device, or for -1 for the best that passes. All of it is in this process.
bool device_trial_choose(const Job *job, int index, ShardOptions *options, Error *error);
