// The report for a person: the verdict first, then the figures behind it.

#include <math.h>

#include "monitor/metrics/columns.h"
#include "monitor/report/report.h"
#include "monitor/report/report_verdict.h"

// Of a batch in which something went wrong.
static Text worlds_advice(const json_t *report) {
    const double worlds = json_get_figure(json_object_get(report, "run"), "worlds");
    const json_t *collided = json_object_get(report, "collided_worlds");
    const json_t *gridlock = json_array_get(json_object_get(report, "gridlocks"), 0);
    const size_t listed = json_array_size(collided);
    Text advice = {""};
    if (!(worlds > 1) || !(listed || gridlock))
        return advice;
    for (size_t i = 0; i < listed; i++)
        text_append(&advice, "%s%.0f", i ? ", " : "Worlds that collided: ",
                    json_number_value(json_array_get(collided, i)));
    const double unlisted =
        round(metric_in(report, METRIC_COLLISION_SHARE) * worlds) - (double)listed;
    if (unlisted > 0)
        text_append(&advice, " and %s more", text_count(unlisted).text);
    text_append(&advice, "%sTo replay one alone, add --world %.0f to the command.",
                listed ? ". " : "",
                listed ? json_number_value(json_array_get(collided, 0))
                       : json_get_figure(gridlock, "world"));
    return advice;
}

static void verdict_print(const json_t *report, FILE *stream) {
    const json_t *run = json_object_get(report, "run");
    fprintf(stream, "%s: %s\n", text_printable(json_get_text(run, "name")).text,
            json_get_text(run, "status"));
    paragraph_print(stream, 0, report_verdict(report, true).text);
    paragraph_print(stream, 0, worlds_advice(report).text);
    paragraph_print(stream, 0, report_stability(report).text);
    paragraph_print(stream, 0, report_checkpoints(report, true).text);
    paragraph_print(stream, 0, json_get_text(run, "error"));
    const json_t *notes = json_object_get(run, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++) {
        const char *note = json_string_value(json_array_get(notes, i));
        if (note)
            paragraph_print(stream, 0, text_format("Note: %s.", note).text);
    }
}

void bottlenecks_print(const json_t *bottlenecks, FILE *stream) {
    for (size_t i = 0; i < json_array_size(bottlenecks); i++) {
        const json_t *row = json_array_get(bottlenecks, i);
        fprintf(stream, "\nBottleneck: %s\n", json_get_text(row, "kind"));
        paragraph_print(stream, 2, json_get_text(row, "evidence"));
        paragraph_print(stream, 2, json_get_text(row, "advice"));
    }
}

static Text worlds_describe(const json_t *run) {
    const double worlds = json_get_figure(run, "worlds");
    const double first = json_get_figure(run, "first_world");
    if (!(first > 0))
        return text_format("%s world%s", text_count(worlds).text, text_plural(worlds));
    return worlds == 1 ? text_format("world %.0f alone,", first)
                       : text_format("worlds %.0f to %.0f,", first, first + worlds - 1);
}

static void run_print(const json_t *report, FILE *stream) {
    const json_t *run = json_object_get(report, "run");
    const json_t *host = json_object_get(report, "host");
    const double worlds = json_get_figure(run, "worlds");
    const double vehicles = json_get_figure(run, "vehicles");
    const double workers = json_get_figure(run, "workers");
    fprintf(stream, "\nRun\n  started      %s\n", json_get_text(run, "started"));
    if (report_is_of_city(report))
        fprintf(stream, "  city         %s trip%s on %.1f km of lanes\n", text_count(vehicles).text,
                text_plural(vehicles), json_get_figure(run, "route_length_m") / 1000);
    else if (!isnan(worlds))
        fprintf(stream, "  fleet        %s of %s car%s on a %s of %.2f m\n",
                worlds_describe(run).text, text_count(vehicles).text, text_plural(vehicles),
                report_is_of_network(report) ? "network" : "route",
                json_get_figure(run, "route_length_m"));
    if (json_get_figure(run, "ticks") > 0)
        fprintf(stream, "  simulated    %.10g s in %s ticks\n", json_get_figure(run, "simulated_s"),
                text_count(json_get_figure(run, "ticks")).text);
    if (!isnan(workers))
        fprintf(stream, "  backend      %s on %s, %.0f worker%s\n", json_get_text(run, "backend"),
                json_get_text(run, "device"), workers, text_plural(workers));
    if (json_get_text(run, "fingerprint")[0])
        fprintf(stream, "  fingerprint  %s\n", json_get_text(run, "fingerprint"));
    fprintf(stream, "  host         %s, %.0f cores, %s\n", json_get_text(host, "processor"),
            json_get_figure(host, "cores"), text_bytes(json_get_figure(host, "memory")).text);
    const size_t hosts = json_array_size(json_object_get(report, "hosts"));
    if (hosts > 1)
        fprintf(stream, "  cluster      %zu ranks; the backend and host above are rank 0's\n",
                hosts);
    fprintf(stream, "  qfleet       %s, %s build %s\n", json_get_text(run, "version"),
            json_get_text(host, "build_type"), json_get_text(run, "commit"));
}

static void metrics_print(const json_t *report, FILE *stream, const char *title, bool results) {
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        const MetricSpec *spec = &metric_specs[metric];
        const double value = metric_in(report, metric);
        if ((spec->kind == KIND_RESULT) != results || isnan(value))
            continue;
        if (title)
            fprintf(stream, "\n%s\n", title);
        title = NULL;
        fprintf(stream, "  %-32s %14s\n", metric_caption(spec->name).text,
                unit_format(spec->unit, value).text);
    }
}

static const TextColumn vehicle_columns[] = {
    {"car", "position", UNIT_ID, false},
    {"collisions", "collisions", UNIT_COUNT, false},
    {"least gap", "min_gap_m", UNIT_M, false},
    {"RMS gap error", "rms_gap_error_m", UNIT_M, false},
    {"peak", "peak_gap_error_m", UNIT_M, false},
    {"amplified", "amplification", UNIT_SHARE, false},
    {"least TTC", "min_time_to_collision_s", UNIT_S, false},
    {"estimate error", "rms_estimate_error_m", UNIT_M, false},
    {"most off path", "max_cross_track_m", UNIT_M, false},
};

static const TextColumn own_metric_columns[] = {
    {"name", "name", UNIT_ID, true},
    {"value", "value", UNIT_NUMBER, false},
    {"better", "better", UNIT_ID, true},
};

static const TextColumn contact_columns[] = {
    {"time", "t_s", UNIT_S, false},     {"world", "world", UNIT_ID, false},
    {"car", "vehicle", UNIT_ID, false}, {"with car", "other", UNIT_ID, false},
    {"where", "kind", UNIT_ID, true},
};

static const TextColumn gridlock_columns[] = {
    {"since", "t_s", UNIT_S, false},    {"world", "world", UNIT_ID, false},
    {"around", "place", UNIT_ID, true}, {"cars", "vehicle_count", UNIT_COUNT, false},
    {"which", "names", UNIT_ID, true},
};

static const TextColumn process_columns[] = {
    {"process", NULL, UNIT_ID, true},
    {"pid", "pid", UNIT_ID, false},
    {"cars", "cars", UNIT_COUNT, false},
    {"peak cars", "peak_cars", UNIT_COUNT, false},
    {"CPU", "cpu_seconds", UNIT_S, false},
    {"PSS", "pss_bytes", UNIT_BYTES, false},
    {"peak RSS", "peak_rss_bytes", UNIT_BYTES, false},
    {"heap", "heap_allocated_bytes", UNIT_BYTES, false},
    {"threads", "threads", UNIT_COUNT, false},
    {"queue", "queue_max_depth", UNIT_COUNT, false},
    {"p99 latency", "latency_p99_ms", UNIT_MS, false},
    {"missed", "ticks_missed", UNIT_COUNT, false},
    {"a step", "step_ms", UNIT_MS, false},
    {"for cars", "car_numbers", UNIT_ID, true},
};

static const TextColumn time_columns[] = {
    {"name", "name", UNIT_ID, true},       {"pid", "pid", UNIT_ID, false},
    {"calls", "calls", UNIT_COUNT, false}, {"share", "share_percent", UNIT_PERCENT, false},
    {"min", "min_us", UNIT_US, false},     {"median", "p50_us", UNIT_US, false},
    {"p95", "p95_us", UNIT_US, false},     {"p99", "p99_us", UNIT_US, false},
    {"max", "max_us", UNIT_US, false},
};

static const TextColumn stage_columns[] = {
    {"name", "name", UNIT_ID, true},
    {"time", "time_grade", UNIT_ID, true},
    {"moved", "bytes_moved", UNIT_BYTES, false},
    {"a second", "bytes_per_s", UNIT_BYTES, false},
    {"of a copy", "of_copy_percent", UNIT_PERCENT, false},
    {"bandwidth", "bandwidth_grade", UNIT_ID, true},
    {"lanes used", "work_group_use_percent", UNIT_PERCENT, false},
    {"work-groups", "work_group_grade", UNIT_ID, true},
    {"grade", "grade", UNIT_ID, true},
};

static const TextColumn host_columns[] = {
    {"rank", "rank", UNIT_ID, false},
    {"host", "name", UNIT_ID, true},
    {"address", "address", UNIT_ID, true},
    {"backend", "backend", UNIT_ID, true},
    {"workers", "workers", UNIT_COUNT, false},
    {"cars", "cars", UNIT_COUNT, false},
    {"share", "share_percent", UNIT_PERCENT, false},
    {"CPU", "cpu_percent", UNIT_PERCENT, false},
    {"PSS", "pss_bytes", UNIT_BYTES, false},
    {"round trip", "round_trip_ms", UNIT_MS, false},
};

static const TextColumn recovery_columns[] = {
    {"at tick", "tick", UNIT_COUNT, false},
    {"back to tick", "resumed_from_tick", UNIT_COUNT, false},
    {"hosts left", "hosts", UNIT_COUNT, false},
    {"restart", "restart_s", UNIT_S, false},
    {"cost", "cost_s", UNIT_S, false},
    {"cause", "cause", UNIT_ID, true},
};

void hosts_print(const json_t *report, FILE *stream) {
    if (json_array_size(json_object_get(report, "hosts")) > 1)
        section_print(report, stream, "hosts", "Hosts", host_columns, COUNT_OF(host_columns));
}

void timers_print(const json_t *report, FILE *stream) {
    section_print(report, stream, "timers", "Timed by the programs of external cars", time_columns,
                  COUNT_OF(time_columns));
}

static void gridlocks_print(const json_t *report, FILE *stream) {
    json_t *rows = json_deep_copy(json_object_get(report, "gridlocks"));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        json_set_text(row, "place", gridlock_place(row).text);
        json_set_text(row, "names", gridlock_cars(row).text);
    }
    if (json_array_size(rows)) {
        fputs("\nThe earliest gridlocks\n", stream);
        columns_print(stream, gridlock_columns, COUNT_OF(gridlock_columns), rows);
    }
    json_decref(rows);
}

void report_print_summary(const json_t *report, FILE *stream) {
    verdict_print(report, stream);
    bottlenecks_print(json_object_get(report, "bottlenecks"), stream);
    run_print(report, stream);
}

void report_print(const json_t *report, FILE *stream) {
    enum { MOST_PROFILED = 10 };
    verdict_print(report, stream);
    bottlenecks_print(json_object_get(report, "bottlenecks"), stream);
    python_functions_print(report, MOST_PROFILED, stream);
    allocations_print(report, MOST_PROFILED, stream);
    run_print(report, stream);
    section_print(json_object_get(report, "run"), stream, "recoveries", "Recoveries",
                  recovery_columns, COUNT_OF(recovery_columns));
    section_print(report, stream, "own_metrics", "Your own metrics", own_metric_columns,
                  COUNT_OF(own_metric_columns));
    metrics_print(report, stream, "What the cars did (the same on any machine)", true);
    metrics_print(report, stream, "What the machine did", false);
    hosts_print(report, stream);
    section_print(report, stream, "processes", "Processes", process_columns,
                  COUNT_OF(process_columns));
    section_print(report, stream, "phases", "Phases of a tick, over all workers", time_columns,
                  COUNT_OF(time_columns));
    section_print(report, stream, "kernels", "Kernels, timed on the device", time_columns,
                  COUNT_OF(time_columns));
    timers_print(report, stream);
    if (json_object_get(json_array_get(json_object_get(report, "kernels"), 0), "grade"))
        section_print(report, stream, "kernels",
                      report_is_of_city(report)
                          ? "Stages: grades"
                          : "Stages: memory traffic, work-group use and grades",
                      stage_columns, COUNT_OF(stage_columns));
    section_print(report, stream, "vehicles",
                  report_is_of_city(report) ? "The cars of the first 100 trips"
                                            : "Cars by position, over all worlds (the first 100)",
                  vehicle_columns, COUNT_OF(vehicle_columns));
    section_print(report, stream, "contacts", "The earliest contacts", contact_columns,
                  COUNT_OF(contact_columns));
    gridlocks_print(report, stream);
}
