// Metrics that a user's program adds to a report. Each is a row {name, value, better} of the
// report's `own_metrics`, and is among its `metrics` as own.NAME, which is never a name of
// qfleet's.
#pragma once

#include "base/json.h"

enum { MAX_OWN_METRICS = 100 };
#define OWN_METRIC_PREFIX "own."

// The row, or NULL with what is wrong. `better` is "lower" or "higher".
json_t *own_metric_make(const char *name, double value, const char *better, Error *error);

// By the name that its program gave it; NULL if there is none.
json_t *own_metrics_find(const json_t *report, const char *name);

// In place of any row of that name. Fails only if the report has the most that it may.
bool own_metrics_put(json_t *report, json_t *row, Error *error);
