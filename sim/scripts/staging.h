// Puts what the scripts have placed into a scenario's settings.
//
// A plan has `cars`, `frequencies`, and `boxes` and `circles` as a scenario has them. Each of the
// cars, which are called seats here, may have a `pose`, and the most `throttle` that it will get.
// The seats become all the scenario's external cars, in their order.
#pragma once

#include "sim/scenario/scenario.h"

typedef struct {
    Scenario own; // as the user gave it; all zero if that cannot run without the scripts' cars
    int32_t *externals; // its external cars
    size_t external_count;
} Staging;

// `settings` must outlive the staging.
Staging staging_make(const Settings *settings);
void staging_free(Staging *staging);

// To those settings, or to a fork of them.
bool staging_apply(const Staging *staging, const json_t *plan, Settings *settings, Error *error);
