// Named baselines. One file holds a name's entries, one for each hardware and scenario.
#pragma once

#include "base/file.h"
#include "base/json.h"

enum { BASELINE_FORMAT = 1 };

// Refuses a name that is not a plain file name.
bool baseline_path(const char *folder, const char *name, Path *path, Error *error);

// The entry for the hardware and scenario of `report`: {throughput, fingerprint, commit, saved,
// ...}.
json_t *baseline_find(const char *path, const json_t *report, Error *error);

// Whether baseline_save would succeed.
bool baseline_can_save(const char *path, Error *error);

// Replaces that entry alone. A command's throughput is in runs a second.
bool baseline_save(const char *path, const json_t *report, double throughput, int runs,
                   Error *error);
