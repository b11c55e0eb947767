// Adding a user's metric to a report that is saved.
#pragma once

#include "base/json.h"

// Rewrites the JSON file at `path`, and the text and the page beside it where they exist. `metric`
// is a row of own_metrics.h. Returns the new report, or NULL, with STATUS_USAGE if the metric is
// at fault and not the files.
json_t *report_amend(const char *path, json_t *metric, bool replaces, Error *error);
