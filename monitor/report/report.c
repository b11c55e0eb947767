#include "monitor/report/report.h"

#include <math.h>

#include "base/build.h"
#include "monitor/collect/programs.h"
#include "monitor/metrics/results.h"
#include "monitor/platform/host.h"

json_t *report_begin(const char *name) {
    json_t *run = json_object();
    json_set_text(run, "name", name);
    json_set_text(run, "status", "running");
    json_set_text(run, "error", NULL);
    json_set_text(run, "started", text_utc_now().text);
    json_set_text(run, "version", build_version);
    json_set_text(run, "commit", build_commit[0] ? build_commit : NULL);
    static const char *const of_fleets[] = {
        "backend",       "device",       "workers",     "vehicles",       "worlds",
        "ticks",         "scored_ticks", "simulated_s", "route_length_m", "fingerprint",
        "string_stable", "config",       "serve_port",  "serve_url",      "first_world"};
    for (size_t i = 0; i < COUNT_OF(of_fleets); i++)
        json_object_set_new(run, of_fleets[i], json_null());
    json_object_set_new(run, "notes", json_array());
    json_set_text(run, "file", NULL);
    json_object_set_new(run, "files", json_array());
    json_t *metrics = json_object();
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        json_object_set_new(metrics, metric_specs[metric].name, json_null());
    return json_pack("{si so so so s[] s[] s[] s[] s[] s[] s[] s[] s[] s[] s[]}", "format",
                     REPORT_FORMAT, "run", run, "host", host_describe(), "metrics", metrics,
                     "own_metrics", "hosts", "processes", "vehicles", "contacts", "collided_worlds",
                     "phases", "kernels", "timers", "bottlenecks", "series");
}

void report_end(json_t *report, Status status, const char *error) {
    json_t *run = json_object_get(report, "run");
    const bool interrupted = status == STATUS_INTERRUPTED || status == STATUS_TERMINATED;
    json_set_text(run, "status",
                  interrupted           ? "interrupted"
                  : status == STATUS_OK ? "completed"
                                        : "failed");
    json_set_text(run, "error", error && error[0] ? error : NULL);
}

void report_add_note(json_t *report, const char *note) {
    json_append_text(json_object_get(json_object_get(report, "run"), "notes"), note);
}

double report_first_tick(const json_t *report) {
    const json_t *run = json_object_get(report, "run");
    const json_t *recoveries = json_object_get(run, "recoveries");
    const json_t *last = json_array_get(recoveries, json_array_size(recoveries) - 1);
    return fmax(json_get_figure(last ? last : run, "resumed_from_tick"), 0);
}

double report_timed_ticks(const json_t *report) {
    return json_get_figure(json_object_get(report, "run"), "ticks") - report_first_tick(report);
}

// To the nanosecond.
static double quantile_in(const Histogram *histogram, double share, double unit_ns) {
    return round(histogram_quantile(histogram, share)) / unit_ns;
}

static const Histogram *work_of(const Telemetry *told, const Observation *observation) {
    return observation->realtime ? &told->tick_work : &told->tick;
}

static void fleet_measure(const Observation *observation, double *values) {
    const Telemetry *fleet = observation->fleet;
    const double running_s = clock_seconds_between(fleet->first_tick_ns, fleet->last_tick_ns);
    double device_s = NAN;
    for (int kernel = 0; kernel < MAX_KERNELS; kernel++)
        if (fleet->kernels[kernel].count)
            device_s = fmax(device_s, 0) + (double)fleet->kernels[kernel].sum / 1e9;
    values[METRIC_THROUGHPUT] = round((double)fleet->car_steps / running_s);
    values[METRIC_REALTIME_FACTOR] =
        ((double)fleet->ticks - observation->first_tick) * observation->tick_s / running_s;
    values[METRIC_STARTUP] = clock_seconds_between(observation->began_ns, fleet->first_tick_ns);
    values[METRIC_TICK_P50] = quantile_in(&fleet->tick, 0.5, 1e6);
    values[METRIC_TICK_P99] = quantile_in(&fleet->tick, 0.99, 1e6);
    values[METRIC_TICK_MAX] = quantile_in(&fleet->tick, 1, 1e6);
    values[METRIC_TICK_WORK_P50] = quantile_in(work_of(fleet, observation), 0.5, 1e6);
    values[METRIC_TICK_WORK_P99] = quantile_in(work_of(fleet, observation), 0.99, 1e6);
    values[METRIC_TICK_WORK_MAX] = quantile_in(work_of(fleet, observation), 1, 1e6);
    values[METRIC_TICK_MISSED] = observation->latest.missed;
    values[METRIC_DEVICE_BUSY] = 100 * device_s / running_s / observation->workers;
    values[METRIC_LAUNCH_P50] = quantile_in(&fleet->launch_latency, 0.5, 1e6);
    values[METRIC_LAUNCH_P99] = quantile_in(&fleet->launch_latency, 0.99, 1e6);
    values[METRIC_BATCHES] = (double)fleet->batches;
    values[METRIC_CONTACT_BATCHES] = (double)fleet->contact_batches;
    values[METRIC_BYTES] = (double)fleet->bytes;
    values[METRIC_LOST] = (double)fleet->lost;
    values[METRIC_LATENCY_P50] = quantile_in(&fleet->latency, 0.5, 1e6);
    values[METRIC_LATENCY_P99] = quantile_in(&fleet->latency, 0.99, 1e6);
    values[METRIC_QUEUE_MAX_DEPTH] = (double)fleet->queue_max_depth;
}

static json_t *metrics_to_json(const Observation *observation) {
    double values[METRIC_COUNT];
    metrics_clear(values);
    values[METRIC_WALL] = observation->latest.t_s;
    values[METRIC_CPU_SECONDS] = observation->cpu_s;
    values[METRIC_CPU_PERCENT] = 100 * observation->cpu_s / observation->latest.t_s;
    values[METRIC_PEAK_THREADS] = observation->peak_threads;
    values[METRIC_PEAK_MEMORY] = observation->peak_memory_bytes;
    values[METRIC_PEAK_HEAP] = observation->peak_heap_bytes;
    const Telemetry *fleet = observation->fleet;
    if (fleet && (double)fleet->ticks > observation->first_tick)
        fleet_measure(observation, values);
    if (fleet && fleet->ticks && fleet->totals.all.cars)
        results_measure(&fleet->totals, values);
    json_t *metrics = json_object();
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        json_set_figure(metrics, metric_specs[metric].name, values[metric]);
    return metrics;
}

static json_t *member_to_json(const Member *member, const Observation *observation,
                              const char *host) {
    static Telemetry silence;
    const Process *process = &member->process;
    const Telemetry *told = member->telemetry ? member->telemetry : &silence;
    const bool is_worker = member->role == ROLE_WORKER;
    // Adding one of these leaves a figure as it is, or makes it null.
    const double if_ticking = is_worker && told->first_tick_ns ? 0 : NAN;
    const double if_jemalloc = told->heap.allocated ? 0 : NAN;
    json_t *row = json_object();
    json_set_text(row, "role", role_names[member->role]);
    json_set_figure(row, "index", is_worker ? (double)member->index : NAN);
    json_set_figure(row, "pid", process->pid ? (double)process->pid : NAN);
    json_set_text(row, "name", process->name[0] ? process->name : NULL);
    json_set_text(row, "host", member->host ? member->host : host);
    json_set_figure(row, "rank", member->rank);
    json_set_text(row, "state",
                  !member->alive          ? "ended"
                  : process->state == 'T' ? "stopped"
                                          : "running");
    json_set_figure(row, "cars", member->cars || member->has_region ? (double)member->cars : NAN);
    json_set_figure(row, "peak_cars", member->has_region ? (double)member->peak_cars : NAN);
    program_fill_row(member, row);
    json_set_figure(row, "device", member->device < 0 ? NAN : (double)member->device);
    json_set_figure(row, "cpu_seconds", member_cpu_s(member));
    json_set_figure(row, "cpu_percent", 100 * member_cpu_s(member) / observation->latest.t_s);
    json_set_figure(row, "run_queue_seconds", process->run_queue_s);
    json_set_figure(row, "threads", process->threads ? (double)process->threads : NAN);
    json_set_figure(row, "rss_bytes", process->rss_bytes);
    json_set_figure(row, "peak_rss_bytes", process->peak_rss_bytes);
    json_set_figure(row, "pss_bytes", process->pss_bytes);
    json_set_figure(row, "heap_allocated_bytes", (double)told->heap.allocated + if_jemalloc);
    json_set_figure(row, "heap_active_bytes", (double)told->heap.active + if_jemalloc);
    json_set_figure(row, "heap_resident_bytes", (double)told->heap.resident + if_jemalloc);
    json_set_figure(row, "heap_mapped_bytes", (double)told->heap.mapped + if_jemalloc);
    json_set_figure(row, "ticks", (double)told->ticks + if_ticking);
    json_set_figure(row, "ticks_missed", member->missed);
    json_set_figure(row, "tick_p50_ms", quantile_in(&told->tick, 0.5, 1e6));
    json_set_figure(row, "tick_p99_ms", quantile_in(&told->tick, 0.99, 1e6));
    json_set_figure(row, "tick_work_p50_ms", quantile_in(work_of(told, observation), 0.5, 1e6));
    json_set_figure(row, "tick_work_p99_ms", quantile_in(work_of(told, observation), 0.99, 1e6));
    json_set_figure(row, "queue_depth", (double)told->queue_depth + if_ticking);
    json_set_figure(row, "queue_max_depth", (double)told->queue_max_depth + if_ticking);
    json_set_figure(row, "latency_p50_ms", quantile_in(&told->latency, 0.5, 1e6));
    json_set_figure(row, "latency_p99_ms", quantile_in(&told->latency, 0.99, 1e6));
    return row;
}

// A row for each histogram that has any times, with its share of them all.
static json_t *times_to_json(const Histogram *times, const char *const *names, size_t count) {
    double total_ns = 0;
    for (size_t i = 0; i < count; i++)
        total_ns += (double)times[i].sum;
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        if (!times[i].count)
            continue;
        json_t *row = json_object();
        json_set_text(row, "name", names[i]);
        json_set_figure(row, "calls", (double)times[i].count);
        json_set_figure(row, "total_s", (double)times[i].sum / 1e9);
        json_set_figure(row, "share_percent", 100 * (double)times[i].sum / total_ns);
        json_set_figure(row, "min_us", quantile_in(&times[i], 0, 1e3));
        json_set_figure(row, "p50_us", quantile_in(&times[i], 0.5, 1e3));
        json_set_figure(row, "p95_us", quantile_in(&times[i], 0.95, 1e3));
        json_set_figure(row, "p99_us", quantile_in(&times[i], 0.99, 1e3));
        json_set_figure(row, "max_us", quantile_in(&times[i], 1, 1e3));
        json_array_append_new(list, row);
    }
    return list;
}

// A fingerprint means something only if every worker's share ends at the same tick.
static bool totals_are_level(const Observation *observation) {
    for (size_t i = 0; i < observation->member_count; i++) {
        const Member *member = &observation->members[i];
        if (member->role == ROLE_WORKER &&
            member->telemetry->totals.ticks != observation->fleet->ticks)
            return false;
    }
    return observation->fleet->ticks > 0;
}

static void fleet_update(json_t *report, const Observation *observation,
                         const json_t *kernel_names) {
    const Telemetry *fleet = observation->fleet;
    json_t *run = json_object_get(report, "run");
    json_set_figure(run, "ticks", (double)fleet->ticks);
    json_set_figure(run, "scored_ticks", (double)fleet->totals.ticks);
    json_set_figure(run, "simulated_s", (double)fleet->ticks * observation->tick_s);
    json_set_text(run, "fingerprint",
                  totals_are_level(observation) ? text_hex(fleet->totals.fingerprint).text : NULL);
    const char *names[MAX_KERNELS];
    for (size_t kernel = 0; kernel < MAX_KERNELS; kernel++)
        names[kernel] = json_string_value(json_array_get(kernel_names, kernel));
    results_report(&fleet->totals, report);
    json_object_set_new(report, "phases", times_to_json(fleet->phases, phase_names, PHASE_COUNT));
    json_object_set_new(report, "kernels", times_to_json(fleet->kernels, names, MAX_KERNELS));
}

// Adds up each host's processes.
static void hosts_update(json_t *hosts, const json_t *processes, const Observation *observation) {
    static const char *const summed[] = {"cars", "cpu_seconds", "cpu_percent", "pss_bytes"};
    for (size_t rank = 0; rank < json_array_size(hosts); rank++)
        for (size_t k = 0; k < COUNT_OF(summed); k++)
            json_set_figure(json_array_get(hosts, rank), summed[k], NAN);
    for (size_t i = 0; i < observation->member_count; i++) {
        const Member *member = &observation->members[i];
        json_t *host = json_array_get(hosts, (size_t)member->rank);
        for (size_t k = member->role != ROLE_WORKER; host && k < COUNT_OF(summed); k++) {
            const double figure = json_get_figure(json_array_get(processes, i), summed[k]);
            if (!isnan(figure))
                json_add_figure(host, summed[k], figure);
        }
        json_set_figure(host, "round_trip_ms", member->remote.round_trip_ms);
    }
}

void report_update(json_t *report, const Observation *observation, const json_t *kernel_names) {
    const char *host = json_get_text(json_object_get(report, "host"), "name");
    json_t *processes = json_array();
    for (size_t i = 0; i < observation->member_count; i++)
        json_array_append_new(processes,
                              member_to_json(&observation->members[i], observation, host));
    json_object_set_new(report, "processes", processes);
    hosts_update(json_object_get(report, "hosts"), processes, observation);
    json_object_set_new(report, "metrics", metrics_to_json(observation));
    json_object_set_new(report, "series", series_to_json(&observation->series));
    if (observation->fleet)
        fleet_update(report, observation, kernel_names);
}

json_t *report_live_sample(const json_t *report, const Observation *observation) {
    json_t *run = json_copy(json_object_get(report, "run"));
    const json_t *config = json_object_get(run, "config");
    json_set_figure(run, "duration", json_get_figure(config, "duration"));
    json_set_text(run, "clock", observation->realtime ? "realtime" : "fast");
    json_object_del(run, "config");
    json_t *metrics = json_copy(json_object_get(report, "metrics"));
    json_set_figure(metrics, metric_specs[METRIC_CPU_PERCENT].name,
                    observation->latest.cpu_percent);
    json_t *processes = json_deep_copy(json_object_get(report, "processes"));
    for (size_t i = 0; i < observation->member_count; i++)
        json_set_figure(json_array_get(processes, i), "cpu_percent",
                        observation->members[i].cpu_percent);
    json_t *hosts = json_deep_copy(json_object_get(report, "hosts"));
    hosts_update(hosts, processes, observation);
    return json_pack("{sf so so so so sO sO}", "time", clock_unix_s(), "run", run, "metrics",
                     metrics, "hosts", hosts, "processes", processes, "phases",
                     json_object_get(report, "phases"), "timers",
                     json_object_get(report, "timers"));
}

bool report_is_of_network(const json_t *report) {
    return json_object_get(json_object_get(json_object_get(report, "run"), "config"), "network");
}

bool report_is_of_city(const json_t *report) {
    return json_object_get(json_object_get(report, "run"), "trips");
}

const json_t *report_process(const json_t *report, int pid) {
    const json_t *processes = json_object_get(report, "processes");
    for (size_t i = 0; i < json_array_size(processes); i++) {
        const json_t *row = json_array_get(processes, i);
        if (json_get_figure(row, "pid") == pid && !(json_get_figure(row, "rank") > 0))
            return row;
    }
    return NULL;
}
