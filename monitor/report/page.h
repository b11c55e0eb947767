// The viewer: one HTML page that holds its own code, and a JSON document for it to show. The
// document's `view` is "report", "live", "comparison", "sweep" or "calibration"; viewer/ has the
// rest.
#pragma once

#include "base/json.h"

// With the table of metrics, by name: {unit, better, label}.
json_t *page_begin(const char *view);

JsonPrinter page_print;

// Whether the file there is such a page, or is empty.
bool page_may_replace(const char *path);

// `page_data` may be NULL.
json_t *page_of_report(const json_t *whole, json_t *page_data);

// Writes that as STEM.html.
bool page_save_report(const json_t *report, json_t *page_data, const char *stem, Error *error);

// Gives a saved page the report's own metrics. A file that is no page of that run is left alone.
bool page_renew_metrics(const char *path, const json_t *report, Error *error);
