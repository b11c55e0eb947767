#include "monitor/metrics/own_metrics.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

enum { LONGEST_NAME = 100 };

static bool name_suits(const char *name) {
    const size_t size = strlen(name);
    json_t *as_utf8 = json_string(name);
    const bool is_text = as_utf8;
    json_decref(as_utf8);
    return is_text && size && size <= LONGEST_NAME && name[0] != ' ' && name[size - 1] != ' ' &&
           text_equal(text_printable(name).text, name);
}

json_t *own_metric_make(const char *name, double value, const char *better, Error *error) {
    if (!name_suits(name))
        error_fill(error, STATUS_USAGE,
                   "a metric's name is printable text of 1 to %d bytes, with no space at either "
                   "end, and '%.*s' is not",
                   LONGEST_NAME, text_fit(name, LONGEST_NAME), text_printable(name).text);
    else if (!isfinite(value))
        error_fill(error, STATUS_USAGE,
                   "metric '%s' must be a finite number; leave out one that was not measured",
                   name);
    else if (!text_equal(better, "lower") && !text_equal(better, "higher"))
        error_fill(error, STATUS_USAGE, "metric '%s': better must be 'lower' or 'higher'", name);
    else
        return json_pack("{ss so ss}", "name", name, "value", json_figure(value), "better", better);
    return NULL;
}

json_t *own_metrics_find(const json_t *report, const char *name) {
    const json_t *rows = json_object_get(report, "own_metrics");
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (text_equal(json_get_text(json_array_get(rows, i), "name"), name))
            return json_array_get(rows, i);
    return NULL;
}

bool own_metrics_put(json_t *report, json_t *row, Error *error) {
    const char *name = json_get_text(row, "name");
    json_t *rows = json_ensure_list(report, "own_metrics");
    json_t *earlier = own_metrics_find(report, name);
    if (!earlier && json_array_size(rows) >= MAX_OWN_METRICS)
        return FAIL(error, STATUS_USAGE, "metric '%s' is past the limit of %d in a report", name,
                    MAX_OWN_METRICS);
    if (earlier)
        json_object_update(earlier, row);
    else
        json_array_append_new(rows, json_copy(row));
    json_set_figure(json_object_get(report, "metrics"),
                    text_format(OWN_METRIC_PREFIX "%s", name).text, json_get_figure(row, "value"));
    return true;
}
