// The report for a person: the verdict first, then the figures behind it.

#include <math.h>
#include <string.h>

#include "monitor/metrics/columns.h"
#include "monitor/metrics/results.h"
#include "monitor/report/report.h"

bool report_is_of_network(const json_t *report) {
    return json_object_get(json_object_get(json_object_get(report, "run"), "config"), "network");
}

static bool is_of_city(const json_t *report) {
    return json_object_get(json_object_get(report, "run"), "trips");
}

static Text clock_verdict(const json_t *report) {
    const double missed = metric_in(report, METRIC_TICK_MISSED);
    const double ticks = report_timed_ticks(report);
    if (isnan(metric_in(report, METRIC_THROUGHPUT)))
        return text_format("No tick was run after the checkpoint.");
    if (isnan(missed))
        return text_format("Fast clock: %.1f times real time.",
                           metric_in(report, METRIC_REALTIME_FACTOR));
    if (missed == 0)
        return text_format("Real time held.");
    return text_format("Real time NOT held: %s of %s ticks missed.", text_count(missed).text,
                       text_count(fmax(ticks, missed)).text);
}

Text report_stability(const json_t *report) {
    const json_t *stable = json_object_get(json_object_get(report, "run"), "string_stable");
    if (!json_is_boolean(stable))
        return (Text){""};
    return text_format("%s: gap errors pass from car to car at up to %.3f times their size.",
                       json_is_true(stable) ? "String stable" : "String UNSTABLE",
                       metric_in(report, METRIC_AMPLIFICATION));
}

static Text saving_describe(const json_t *run, bool is_counted) {
    const json_t *own = json_object_get(run, "checkpoints");
    const char *folder = json_get_text(own, "folder");
    const double saved = json_get_figure(own, "saved");
    if (!json_is_object(own))
        return (Text){""};
    if (!is_counted || !(saved + json_get_figure(own, "failed") > 0))
        return text_format("Checkpoints go to %s. ", folder);
    Text line = text_format("%s checkpoint%s saved in %s", text_count(saved).text,
                            text_plural(saved), folder);
    if (json_get_figure(own, "failed") > 0)
        text_append(&line, ", and %s FAILED", text_count(json_get_figure(own, "failed")).text);
    if (saved > 0)
        text_append(&line, "; the last, at tick %s, has %s, and the slowest took %s",
                    text_count(json_get_figure(own, "last_tick")).text,
                    text_bytes(json_get_figure(own, "bytes")).text,
                    text_seconds(json_get_figure(own, "longest_s")).text);
    text_append(&line, ". ");
    return line;
}

Text report_checkpoints(const json_t *report, bool is_counted) {
    const json_t *run = json_object_get(report, "run");
    const size_t recoveries = json_array_size(json_object_get(run, "recoveries"));
    Text line = saving_describe(run, is_counted);
    if (recoveries)
        text_append(&line, "Recovered from %zu fault%s. ", recoveries,
                    text_plural((double)recoveries));
    if (report_first_tick(report) > 0 && report_timed_ticks(report) > 0)
        text_append(&line, "Timings begin at tick %s. ",
                    text_count(report_first_tick(report)).text);
    const size_t length = strlen(line.text);
    return text_format("%.*s", (int)(length ? length - 1 : 0), line.text);
}

static Text collisions_verdict(const json_t *report) {
    const double collisions = metric_in(report, METRIC_COLLISIONS);
    const double worlds = json_get_figure(json_object_get(report, "run"), "worlds");
    const json_t *first = json_array_get(json_object_get(report, "contacts"), 0);
    if (!(collisions > 0))
        return text_format("%s", collisions == 0 ? "No collisions. " : "");
    Text verdict =
        text_format("%s COLLISION%s", text_count(collisions).text, collisions == 1 ? "" : "S");
    if (worlds > 1)
        text_append(&verdict, " in %s of %s worlds",
                    text_count(round(metric_in(report, METRIC_COLLISION_SHARE) * worlds)).text,
                    text_count(worlds).text);
    if (first && text_equal(json_get_text(first, "kind"), "wall"))
        text_append(&verdict, ", first of car %.0f and a wall at %.10g s",
                    json_get_figure(first, "vehicle"), json_get_figure(first, "t_s"));
    else if (first)
        text_append(&verdict, ", first of cars %.0f and %.0f at %.10g s",
                    json_get_figure(first, "other"), json_get_figure(first, "vehicle"),
                    json_get_figure(first, "t_s"));
    text_append(&verdict, ". ");
    return verdict;
}

static Text gridlock_cars(const json_t *gridlock) {
    enum { MOST_NAMED = 8 };
    const json_t *cars = json_object_get(gridlock, "vehicles");
    Text names = {""};
    for (size_t i = 0; i < json_array_size(cars) && i < MOST_NAMED; i++)
        text_append(&names, "%s%.0f", i ? ", " : "", json_number_value(json_array_get(cars, i)));
    const double unnamed =
        json_get_figure(gridlock, "vehicle_count") - (double)json_array_size(cars);
    if (json_array_size(cars) > MOST_NAMED)
        text_append(&names, " and more");
    else if (unnamed > 0) // a city knows only one of the ring
        text_append(&names, " and %s more", text_count(unnamed).text);
    return names;
}

static Text gridlock_place(const json_t *gridlock) {
    return text_format("(%.2f, %.2f)", json_get_figure(gridlock, "x"),
                       json_get_figure(gridlock, "y"));
}

static Text traffic_verdict(const json_t *report) {
    const double gridlocks = metric_in(report, METRIC_GRIDLOCKS);
    const double red_lights = metric_in(report, METRIC_RED_LIGHTS_RUN);
    const json_t *first = json_array_get(json_object_get(report, "gridlocks"), 0);
    Text verdict = {""};
    if (gridlocks > 0)
        text_append(&verdict, "%s GRIDLOCK%s, %sof car%s %s around %s%s from %.10g s. ",
                    text_count(gridlocks).text, gridlocks == 1 ? "" : "S",
                    gridlocks == 1 ? "" : "first ",
                    text_plural(json_get_figure(first, "vehicle_count")), gridlock_cars(first).text,
                    gridlock_place(first).text,
                    is_of_city(report)
                        ? ""
                        : text_format(" in world %.0f", json_get_figure(first, "world")).text,
                    json_get_figure(first, "t_s"));
    if (red_lights > 0)
        text_append(&verdict, "%s RED LIGHT%s RUN. ", text_count(red_lights).text,
                    red_lights == 1 ? "" : "S");
    if (metric_in(report, METRIC_HELD_BACK) > 0)
        text_append(&verdict, "%s due to depart found no room. ",
                    text_format("%s car%s", text_count(metric_in(report, METRIC_HELD_BACK)).text,
                                text_plural(metric_in(report, METRIC_HELD_BACK)))
                        .text);
    if (gridlocks == 0)
        text_append(&verdict, "Longest wait %.1f s. ", metric_in(report, METRIC_MAX_WAIT));
    return verdict;
}

Text report_verdict(const json_t *report, bool notes_unscored) {
    const double gap_m = metric_in(report, METRIC_MIN_GAP);
    Text verdict = {""};
    if (!json_is_object(json_object_get(json_object_get(report, "run"), "config")))
        return text_format("%s of CPU in %s; peak memory %s.",
                           text_seconds(metric_in(report, METRIC_CPU_SECONDS)).text,
                           text_seconds(metric_in(report, METRIC_WALL)).text,
                           text_bytes(metric_in(report, METRIC_PEAK_MEMORY)).text);
    if (isnan(metric_in(report, METRIC_THROUGHPUT)) && isnan(metric_in(report, METRIC_COLLISIONS)))
        return text_format("No tick was reported.");
    const json_t *run = json_object_get(report, "run");
    const double scored = json_get_figure(run, "scored_ticks");
    const double off_route_m = metric_in(report, METRIC_MAX_CROSS_TRACK);
    if (notes_unscored && scored < json_get_figure(run, "ticks"))
        text_append(&verdict, "Results cover only the first %s of the %s ticks run. ",
                    text_count(scored).text, text_count(json_get_figure(run, "ticks")).text);
    text_append(&verdict, "%s%s", collisions_verdict(report).text, traffic_verdict(report).text);
    if (!isnan(gap_m))
        text_append(&verdict, "Least gap %.3f m. ", gap_m);
    if (off_route_m > OFF_ROUTE_M)
        text_append(&verdict, "Cars ran up to %.2f m OFF THE ROUTE. ", off_route_m);
    text_append(&verdict, "%s", clock_verdict(report).text);
    return verdict;
}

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
    if (is_of_city(report))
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
                      is_of_city(report) ? "Stages: grades"
                                         : "Stages: memory traffic, work-group use and grades",
                      stage_columns, COUNT_OF(stage_columns));
    section_print(report, stream, "vehicles",
                  is_of_city(report) ? "The cars of the first 100 trips"
                                     : "Cars by position, over all worlds (the first 100)",
                  vehicle_columns, COUNT_OF(vehicle_columns));
    section_print(report, stream, "contacts", "The earliest contacts", contact_columns,
                  COUNT_OF(contact_columns));
    gridlocks_print(report, stream);
}
