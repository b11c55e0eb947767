#include "monitor/metrics/metrics.h"

#include <math.h>

#include "monitor/metrics/own_metrics.h"

#define UNIT_NAME(ID, name) name,
const char *const unit_names[] = {UNITS(UNIT_NAME)};

enum { GAUGE, COUNTER };
#define METRIC_SPEC(ID, name, unit, better, kind, counts, decides)                                 \
    {name, UNIT_##unit, BETTER_##better, KIND_##kind, counts, decides},
const MetricSpec metric_specs[METRIC_COUNT] = {METRICS(METRIC_SPEC)};

MetricSpec metric_find(const char *name) {
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        if (text_equal(metric_specs[metric].name, name))
            return metric_specs[metric];
    if (text_starts_with(name, OWN_METRIC_PREFIX))
        return (MetricSpec){name, UNIT_NUMBER, BETTER_LOWER, KIND_RESULT, GAUGE, false};
    return (MetricSpec){name,         text_ends_with(name, "_ms") ? UNIT_MS : UNIT_COUNT,
                        BETTER_LOWER, KIND_TIMING,
                        GAUGE,        false};
}

const char *metric_label(const char *name) {
    const bool is_lateness = text_equal(name, metric_specs[METRIC_TICK_P50].name) ||
                             text_equal(name, metric_specs[METRIC_TICK_P99].name) ||
                             text_equal(name, metric_specs[METRIC_TICK_MAX].name);
    return is_lateness ? "lateness" : "";
}

Text metric_caption(const char *name) {
    const char *label = metric_label(name);
    return label[0] ? text_format("%s (%s)", name, label) : text_format("%s", name);
}

void metrics_clear(double values[METRIC_COUNT]) {
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        values[metric] = NAN;
}

double metric_in(const json_t *report, Metric metric) {
    return json_get_figure(json_object_get(report, "metrics"), metric_specs[metric].name);
}

void metric_set(json_t *report, Metric metric, double value) {
    json_set_figure(json_object_get(report, "metrics"), metric_specs[metric].name, value);
}

Text unit_format(Unit unit, double value) {
    if (isnan(value))
        return text_format("-");
    switch (unit) {
    case UNIT_RATE:
        return fabs(value) >= 1e6 ? text_format("%.2f M/s", value / 1e6)
                                  : text_format("%s /s", text_count(value).text);
    case UNIT_RATIO:
        return text_format("%.2f x", value);
    case UNIT_SHARE:
        return text_format("%.4g", value);
    case UNIT_NUMBER:
        return text_format("%.6g", value);
    case UNIT_PERCENT:
        return text_format("%.1f%%", value);
    case UNIT_S:
        return text_seconds(value);
    case UNIT_MS:
        return text_seconds(value / 1e3);
    case UNIT_US:
        return text_seconds(value / 1e6);
    case UNIT_ID:
        return text_format("%.0f", value);
    case UNIT_BYTES:
        return text_bytes(value);
    case UNIT_MPS:
        return text_format("%.4f m/s", value);
    case UNIT_M:
        return text_format("%.4f m", value);
    default:
        return value == floor(value) ? text_count(value) : text_format("%.4g", value);
    }
}
