#include "monitor/live/live_line.h"

#include <math.h>

#include "base/clock.h"
#include "base/memory.h"
#include "monitor/metrics/metrics.h"

enum { STALE_S = 3 };

double live_pid(const json_t *sample) {
    return json_get_figure(json_object_get(sample, "run"), "pid");
}

Text live_progress(const json_t *sample) {
    const json_t *run = json_object_get(sample, "run");
    const double duration_s = json_get_figure(run, "duration");
    if (!(json_get_figure(run, "ticks") > 0))
        return text_format("starting");
    const double age_s = clock_unix_s() - json_get_figure(sample, "time");
    Text progress = text_format("%.1f", json_get_figure(run, "simulated_s"));
    if (duration_s > 0)
        text_append(&progress, " of %.10g", duration_s);
    text_append(&progress, " s");
    if (age_s > STALE_S)
        text_append(&progress, " (no news for %.0f s)", age_s);
    return progress;
}

double live_memory_bytes(const json_t *sample) {
    const json_t *processes = json_object_get(sample, "processes");
    double bytes = 0;
    for (size_t i = 0; i < json_array_size(processes); i++)
        bytes += fmax(json_get_figure(json_array_get(processes, i), "pss_bytes"), 0);
    return bytes;
}

Text live_timers(const json_t *sample) {
    const json_t *timers = json_object_get(sample, "timers");
    Text line = {""};
    for (size_t i = 0; i < json_array_size(timers); i++)
        text_append(
            &line, "%s%s %s",
            i ? ", " : "median times: ", json_get_text(json_array_get(timers, i), "name"),
            unit_format(UNIT_US, json_get_figure(json_array_get(timers, i), "p50_us")).text);
    return text_printable(line.text);
}

Text live_traffic(const json_t *sample) {
    const double departed = metric_in(sample, METRIC_DEPARTED);
    const double arrived = metric_in(sample, METRIC_ARRIVED);
    const double gridlocks = metric_in(sample, METRIC_GRIDLOCKS);
    const double red_lights = metric_in(sample, METRIC_RED_LIGHTS_RUN);
    Text line = {""};
    if (isnan(departed))
        return line;
    if (gridlocks > 0)
        text_append(&line, "%s GRIDLOCK%s, ", text_count(gridlocks).text, gridlocks > 1 ? "S" : "");
    if (red_lights > 0)
        text_append(&line, "%s RED LIGHT%s RUN, ", text_count(red_lights).text,
                    red_lights > 1 ? "S" : "");
    text_append(&line, "%s on the road, %s arrived, mean speed %s, longest wait %s",
                text_count(departed - arrived).text, text_count(arrived).text,
                unit_format(UNIT_MPS, metric_in(sample, METRIC_MEAN_SPEED)).text,
                unit_format(UNIT_S, metric_in(sample, METRIC_MAX_WAIT)).text);
    return line;
}

Text live_hosts(const json_t *sample) {
    const json_t *hosts = json_object_get(sample, "hosts");
    Text line = {""};
    for (size_t rank = 0; json_array_size(hosts) > 1 && rank < json_array_size(hosts); rank++) {
        const json_t *host = json_array_get(hosts, rank);
        text_append(&line, "%s@%zu %s %s", rank ? ", " : "CPU by host: ", rank,
                    json_get_text(host, "name"),
                    unit_format(UNIT_PERCENT, json_get_figure(host, "cpu_percent")).text);
    }
    return text_printable(line.text);
}

Text live_line(const json_t *sample) {
    static const struct {
        const char *label;
        Metric metric;
    } shown[] = {{"collisions", METRIC_COLLISIONS},   {"missed", METRIC_TICK_MISSED},
                 {"CPU", METRIC_CPU_PERCENT},         {"peak queue", METRIC_QUEUE_MAX_DEPTH},
                 {"p99 latency", METRIC_LATENCY_P99}, {"steps", METRIC_THROUGHPUT}};
    const char *name = json_get_text(json_object_get(sample, "run"), "name");
    Text line = text_format("%.*s: %s, memory %s", text_fit(name, 60), name,
                            live_progress(sample).text, text_bytes(live_memory_bytes(sample)).text);
    for (size_t i = 0; i < COUNT_OF(shown); i++) {
        const MetricSpec *spec = &metric_specs[shown[i].metric];
        const double value = metric_in(sample, shown[i].metric);
        if (!isnan(value))
            text_append(&line, ", %s %s", shown[i].label, unit_format(spec->unit, value).text);
    }
    const json_t *worst = json_array_get(json_object_get(sample, "bottlenecks"), 0);
    if (worst)
        text_append(&line, ", bottleneck %s (pid %.0f)", json_get_text(worst, "kind"),
                    json_get_figure(worst, "pid"));
    if (live_traffic(sample).text[0])
        text_append(&line, "; %s", live_traffic(sample).text);
    if (live_hosts(sample).text[0])
        text_append(&line, "; %s", live_hosts(sample).text);
    if (live_timers(sample).text[0])
        text_append(&line, "; %s", live_timers(sample).text);
    text_make_printable(line.text);
    return line;
}
