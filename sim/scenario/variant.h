// A scenario with other cars, another leader or another loss, for some of its worlds. It is quick
// to make, since it keeps the roads and all else that worlds share.
#pragma once

#include "sim/scenario/scenario.h"

// `given` is the settings of `base` before they were resolved, and each assignment is as for --set.
// Adds to `notes` those that the base lacks. `job` borrows from the base's; free it even on
// failure.
bool variant_make(const Scenario *base, const Settings *given, const char *const *assignments,
                  size_t count, Job *job, json_t *notes, Error *error);
void variant_free(Job *job);
