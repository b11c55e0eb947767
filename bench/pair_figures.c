#include "bench/pair_figures.h"

#include <math.h>
#include <unistd.h>

#include "base/memory.h"
#include "monitor/compare/pairing.h"
#include "monitor/metrics/metrics.h"
#include "monitor/report/report.h"

static const json_t *monitor_of(const Run *run) {
    return json_object_get(json_object_get(run->report, "run"), "monitor");
}

// The binary may be an old one, whose report gives times only from its launcher's beginning.
static void ticks_correct(const Run *run) {
    static const char *const timed[] = {"phases", "kernels", "timers"};
    json_t *report = run->report;
    const uint64_t began_ns = run->timed.launcher_ns ? run->timed.launcher_ns : run->timed.began_ns;
    const double startup_s = metric_in(report, METRIC_STARTUP);
    const double factor = metric_in(report, METRIC_REALTIME_FACTOR);
    const double running_s =
        json_get_figure(json_object_get(report, "run"), "simulated_s") / factor;
    if (!(startup_s >= 0 && running_s > 0))
        return;
    const double share =
        timed_run_own_s(&run->timed, began_ns + (uint64_t)(startup_s * 1e9), running_s) / running_s;
    metric_set(report, METRIC_STARTUP, timed_run_own_s(&run->timed, began_ns, startup_s));
    metric_set(report, METRIC_THROUGHPUT, round(metric_in(report, METRIC_THROUGHPUT) / share));
    metric_set(report, METRIC_REALTIME_FACTOR, factor / share);
    for (size_t k = 0; k < COUNT_OF(timed); k++) {
        for (size_t i = 0; i < json_array_size(json_object_get(report, timed[k])); i++) {
            json_t *row = json_array_get(json_object_get(report, timed[k]), i);
            json_set_figure(row, "total_s", share * json_get_figure(row, "total_s"));
        }
    }
}

static void totals_correct(const Run *run) {
    const TimedRun *timed = &run->timed;
    double cpu_s = metric_in(run->report, METRIC_CPU_SECONDS);
    double wall_s = clock_seconds_between(timed->began_ns, timed->ended_ns);
    uint64_t began_ns = timed->began_ns;
    if (timed->is_monitor) {
        began_ns = (uint64_t)json_integer_value(json_object_get(monitor_of(run), "began_ns"));
        wall_s = metric_in(run->report, METRIC_WALL);
    } else {
        cpu_s = fmax(cpu_s, timed->cpu_s);
    }
    wall_s = timed_run_own_s(timed, began_ns, wall_s);
    metric_set(run->report, METRIC_WALL, wall_s);
    metric_set(run->report, METRIC_CPU_SECONDS, cpu_s);
    metric_set(run->report, METRIC_CPU_PERCENT, 100 * cpu_s / wall_s);
}

// PSS divides a library's pages between the sides, and so leaps in one when the other ends. This
// does not: the largest process, or else the memory of all that no file backs.
static void memory_correct(const Run *run) {
    const json_t *processes = json_object_get(run->report, "processes");
    const json_t *series = json_object_get(run->report, "series");
    double bytes = json_get_figure(monitor_of(run), "largest_rss_bytes");
    for (size_t i = 0; i < json_array_size(processes); i++)
        bytes = fmax(bytes, json_get_figure(json_array_get(processes, i), "peak_rss_bytes"));
    for (size_t i = 0; i < json_array_size(series); i++)
        bytes = fmax(bytes, fmin(json_get_figure(json_array_get(series, i), "memory_bytes"),
                                 json_get_figure(json_array_get(series, i), "anonymous_bytes")));
    metric_set(run->report, METRIC_PEAK_MEMORY, bytes);
}

// Other jobs stretch work but not sleep, so in the wall time an added sleep shrinks and is lost in
// their noise. They also keep threads ready that would be done in a moment, which makes a count of
// busy cores rough. So both sides take one count, and lost parallelism is left to the wall time.
static void uncontended_add(Run runs[2]) {
    const double cores = fmax((runs[0].timed.demand_s + runs[1].timed.demand_s) /
                                  (runs[0].timed.working_s + runs[1].timed.working_s),
                              1);
    for (const Run *run = runs; run < runs + 2; run++)
        json_set_figure(
            json_object_get(run->report, "metrics"), UNCONTENDED_TIME,
            1e3 * (run->timed.waiting_s + metric_in(run->report, METRIC_CPU_SECONDS) / cores));
}

void pair_figures_correct(Run runs[2], bool at_once) {
    for (const Run *run = runs; run < runs + 2; run++) {
        totals_correct(run);
        if (!at_once)
            continue;
        if (!run->timed.is_monitor)
            ticks_correct(run);
        memory_correct(run);
        report_add_note(run->report,
                        "this run was paused in turns with another; its wall time, throughput and "
                        "totals leave the pauses out, but its other times do not");
        if (run->stem.text[0]) // the page has the figures as they were
            unlink(path_format("%s.html", run->stem.text).text);
    }
    if (at_once)
        uncontended_add(runs);
}
