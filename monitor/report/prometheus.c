#include "monitor/report/prometheus.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "monitor/metrics/metrics.h"

// "tick.p50_ms" is qfleet_tick_p50_seconds. `*scale` takes a value to that unit.
static Text name_of(const char *ours, bool counts, double *scale) {
    static const struct {
        const char *ours, *theirs;
        double scale;
    } units[] = {{"_per_s", "_per_second", 1}, {"_s", "_seconds", 1},
                 {"_ms", "_seconds", 1e-3},    {"_us", "_seconds", 1e-6},
                 {"_m", "_meters", 1},         {"_mps", "_meters_per_second", 1},
                 {"percent", "ratio", 1e-2},   {"", "", 1}};
    size_t unit = 0;
    while (!text_ends_with(ours, units[unit].ours))
        unit++;
    *scale = units[unit].scale;
    Text name = text_format("qfleet_%.*s%s%s", (int)(strlen(ours) - strlen(units[unit].ours)), ours,
                            units[unit].theirs, counts ? "_total" : "");
    for (char *dot; (dot = strchr(name.text, '.'));)
        *dot = '_';
    return name;
}

static void label_print(FILE *stream, const char *name, const json_t *value) {
    fprintf(stream, "%s=\"", name);
    if (json_is_number(value))
        fprintf(stream, "%.0f", json_number_value(value));
    for (const char *at = json_is_string(value) ? json_string_value(value) : ""; *at; at++) {
        if (strchr("\\\"\n", *at))
            fputc('\\', stream);
        fputc(*at == '\n' ? 'n' : *at, stream);
    }
    fputc('"', stream);
}

typedef struct {
    const char *name, *key; // of the label, and in the row
} Label;

// A sample for each row that has `key`, or for a NULL key a 1 for every row.
typedef struct {
    const char *name, *key, *help;
    bool counts;
} Family;

static void family_print(FILE *stream, Family family, const json_t *rows, const Label *labels) {
    double scale = 1;
    const Text name = name_of(family.name, family.counts, &scale);
    bool is_declared = false;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const double value = family.key ? json_get_figure(row, family.key) : 1;
        if (isnan(value))
            continue;
        if (!is_declared)
            fprintf(stream, "# HELP %s %s\n# TYPE %s %s\n", name.text, family.help, name.text,
                    family.counts ? "counter" : "gauge");
        is_declared = true;
        fputs(name.text, stream);
        for (const Label *label = labels; label && label->name; label++) {
            fputc(label == labels ? '{' : ',', stream);
            label_print(stream, label->name, json_object_get(row, label->key));
        }
        fprintf(stream, "%s %.15g\n", labels ? "}" : "", value * scale);
    }
}

static const Label run_labels[] = {{"name", "name"},       {"status", "status"},
                                   {"backend", "backend"}, {"device", "device"},
                                   {"version", "version"}, {0}};
static const Label process_labels[] = {{"role", "role"}, {"worker", "index"}, {"host", "host"},
                                       {"rank", "rank"}, {"pid", "pid"},      {0}};
static const Label worker_labels[] = {{"worker", "index"}, {"host", "host"}, {0}};
static const Label phase_labels[] = {{"phase", "name"}, {0}};
static const Label kernel_labels[] = {{"kernel", "name"}, {0}};
static const Label bottleneck_labels[] = {{"kind", "kind"}, {"pid", "pid"}, {0}};
static const Label own_labels[] = {{"name", "name"}, {"better", "better"}, {0}};
static const Label timer_labels[] = {{"timer", "name"}, {"pid", "pid"}, {0}};

static const struct {
    const char *section;
    const Label *labels;
    Family family;
} families[] = {
    {"run", run_labels, {"run_info", NULL, "What is running.", false}},
    {"run", NULL, {"run_ticks", "ticks", "Ticks that every worker has ended.", true}},
    {"run", NULL, {"run_simulated_s", "simulated_s", "Simulated time.", true}},
    {"processes", process_labels, {"process_cpu_s", "cpu_seconds", "CPU time.", true}},
    {"processes",
     process_labels,
     {"process_memory_bytes", "pss_bytes", "Proportional set size.", false}},
    {"processes",
     process_labels,
     {"process_heap_bytes", "heap_allocated_bytes", "Allocated from jemalloc.", false}},
    {"processes", process_labels, {"process_threads", "threads", "Threads.", false}},
    {"processes",
     worker_labels,
     {"worker_peak_cars", "peak_cars",
      "The most cars that have been on the road in a region of a city.", false}},
    {"processes",
     process_labels,
     {"process_cars", "cars", "Cars; in a city, those on the road in a worker's region.", false}},
    {"processes", worker_labels, {"worker_ticks", "ticks", "Ticks ended.", true}},
    {"processes",
     worker_labels,
     {"worker_missed_ticks", "ticks_missed", "Ticks ended late.", true}},
    {"processes",
     worker_labels,
     {"worker_tick_p50_ms", "tick_p50_ms", "Median lateness: from when a tick was due to its end.",
      false}},
    {"processes",
     worker_labels,
     {"worker_tick_p99_ms", "tick_p99_ms", "99th percentile of a tick's lateness.", false}},
    {"processes",
     worker_labels,
     {"worker_tick_work_p50_ms", "tick_work_p50_ms",
      "Median work: from when a tick began to its end.", false}},
    {"processes",
     worker_labels,
     {"worker_tick_work_p99_ms", "tick_work_p99_ms", "99th percentile of a tick's work.", false}},
    {"processes",
     process_labels,
     {"program_step_ms", "step_ms", "Mean time for which a program holds a control step.", false}},
    {"processes",
     worker_labels,
     {"worker_queue_depth", "queue_depth", "Batches sent and not yet used.", false}},
    {"processes",
     worker_labels,
     {"worker_latency_p50_ms", "latency_p50_ms", "Median batch latency.", false}},
    {"processes",
     worker_labels,
     {"worker_latency_p99_ms", "latency_p99_ms", "99th percentile of batch latency.", false}},
    {"phases",
     phase_labels,
     {"phase_s", "total_s", "Time in a phase of the tick, over all workers.", true}},
    {"kernels",
     kernel_labels,
     {"kernel_s", "total_s", "Time in a kernel, over all workers.", true}},
    {"bottlenecks",
     bottleneck_labels,
     {"bottleneck_info", NULL, "A bottleneck that has been found so far.", false}},
    {"own_metrics", own_labels, {"own_metric", "value", "A program's own metric.", false}},
    {"timers", timer_labels, {"timer_p50_us", "p50_us", "Median of a program's timer.", false}},
    {"timers",
     timer_labels,
     {"timer_p99_us", "p99_us", "99th percentile of a program's timer.", false}},
};

void prometheus_print(const json_t *report, FILE *stream) {
    json_t *metrics = json_pack("[O]", json_object_get(report, "metrics"));
    for (const MetricSpec *spec = metric_specs; spec < metric_specs + METRIC_COUNT; spec++) {
        const Text help = text_format("The report's %s, so far.", metric_caption(spec->name).text);
        family_print(stream, (Family){spec->name, spec->name, help.text, spec->counts}, metrics,
                     NULL);
    }
    json_decref(metrics);
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        json_t *section = json_object_get(report, families[i].section);
        json_t *rows = json_is_array(section) ? json_incref(section) : json_pack("[O]", section);
        family_print(stream, families[i].family, rows, families[i].labels);
        json_decref(rows);
    }
}
