// --trace

#include <math.h>

#include "monitor/collect/telemetry.h"
#include "monitor/metrics/columns.h"
#include "monitor/profile/profiles.h"

static json_t *event_add(json_t *events, const char *type, const char *name, const json_t *process,
                         double at_us) {
    enum { PIDS_PER_HOST = 10000000 }; // more than Linux has
    const json_int_t pid = json_integer_value(json_object_get(process, "pid")) +
                           PIDS_PER_HOST * json_integer_value(json_object_get(process, "rank"));
    json_t *event = json_pack("{ss ss sI sI so}", "ph", type, "name", name, "pid", pid, "tid", pid,
                              "ts", json_figure(at_us));
    json_array_append_new(events, event);
    return event;
}

// Eighths of a microsecond are exact in binary, so a span ends just where the next begins.
static double microseconds(double ns) {
    return round(ns / 125) / 8;
}

static json_t *span_add(json_t *events, const char *name, const json_t *process, double from_ns,
                        double to_ns) {
    json_t *event = event_add(events, "X", name, process, microseconds(from_ns));
    json_set_figure(event, "dur", microseconds(to_ns) - microseconds(from_ns));
    return event;
}

static void tick_add(json_t *events, const json_t *worker, const json_t *tick, double began_ns) {
    enum { NUMBER, MISSED, BEGAN, FIRST_LAP };
    const json_t *last_lap = json_array_get(tick, json_array_size(tick) - 1);
    double from_ns = json_number_value(json_array_get(tick, BEGAN)) - began_ns;
    json_t *whole =
        span_add(events, json_is_true(json_array_get(tick, MISSED)) ? "missed tick" : "tick",
                 worker, from_ns, json_number_value(json_array_get(last_lap, 1)) - began_ns);
    json_object_set_new(whole, "args", json_pack("{sO}", "tick", json_array_get(tick, NUMBER)));
    for (size_t i = FIRST_LAP; i < json_array_size(tick); i++) {
        const json_t *lap = json_array_get(tick, i);
        const double to_ns = json_number_value(json_array_get(lap, 1)) - began_ns;
        span_add(events, phase_names[json_integer_value(json_array_get(lap, 0)) % PHASE_COUNT],
                 worker, from_ns, to_ns);
        from_ns = to_ns;
    }
}

static void counters_add(json_t *events, const json_t *monitor, const json_t *series) {
    static const char *const counters[] = {"cpu_percent", "memory_bytes", "queue_depth"};
    for (size_t i = 0; i < json_array_size(series); i++) {
        const json_t *sample = json_array_get(series, i);
        for (size_t k = 0; k < COUNT_OF(counters); k++) {
            json_t *value = json_object_get(sample, counters[k]);
            if (json_is_number(value))
                json_object_set_new(event_add(events, "C", counters[k], monitor,
                                              round(1e6 * json_get_figure(sample, "t_s"))),
                                    "args", json_pack("{sO}", "value", value));
        }
    }
}

json_t *trace_build(const json_t *report, const json_t *parts, double began_ns) {
    json_t *events = json_array();
    const json_t *processes = json_object_get(report, "processes");
    const double started_ns = 1e9 * fmax(metric_in(report, METRIC_STARTUP), 0);
    for (size_t i = 0; i < json_array_size(processes); i++) {
        const json_t *process = json_array_get(processes, i);
        const char *role = json_get_text(process, "role");
        json_object_set_new(event_add(events, "M", "process_name", process, 0), "args",
                            json_pack("{ss}", "name", process_label(process).text));
        if (text_equal(role, "monitor"))
            counters_add(events, process, json_object_get(report, "series"));
        if (i == 0) {
            span_add(events, "start-up", process, 0, started_ns);
            span_add(events, "run", process, started_ns, 1e9 * metric_in(report, METRIC_WALL));
        }
    }
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *worker = json_array_get(parts, i);
        const json_t *ticks = json_object_get(worker, "ticks");
        for (size_t k = 0; k < json_array_size(ticks); k++)
            tick_add(events, worker, json_array_get(ticks, k),
                     began_ns - json_get_figure(worker, "clock_behind_ns"));
    }
    return json_pack("{so ss}", "traceEvents", events, "displayTimeUnit", "ms");
}
