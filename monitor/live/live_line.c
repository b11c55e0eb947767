#include "monitor/live/live_line.h"

#include <math.h>

#include "base/clock.h"
#include "base/memory.h"
#include "monitor/metrics/columns.h"
#include "monitor/report/report.h"

enum { STALE_S = 3 };
enum { MOST_FINDINGS_WIDTH = 200 }; // so that all of them fit in a line's Text

double live_pid(const json_t *sample) {
    return json_get_figure(json_object_get(sample, "run"), "pid");
}

Text live_progress(const json_t *sample) {
    const json_t *run = json_object_get(sample, "run");
    const double duration_s = json_get_figure(run, "duration");
    if (!(report_timed_ticks(sample) > 0))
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
    const double trips = json_get_figure(json_object_get(sample, "run"), "trips");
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
    text_append(&line, "%s on the road, %s%s arrived, mean speed %s, longest wait %s",
                text_count(departed - arrived).text, text_count(arrived).text,
                isnan(trips) ? "" : text_format(" of %s", text_count(trips).text).text,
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

Text live_ticks(const json_t *sample) {
    const double work_ms = metric_in(sample, METRIC_TICK_WORK_P50);
    Text line = {""};
    if (isnan(work_ms))
        return line;
    text_append(&line, "median tick: work %s", unit_format(UNIT_MS, work_ms).text);
    if (text_equal(json_get_text(json_object_get(sample, "run"), "clock"), "realtime"))
        text_append(&line, ", %s %s", metric_label(metric_specs[METRIC_TICK_P50].name),
                    unit_format(UNIT_MS, metric_in(sample, METRIC_TICK_P50)).text);
    return line;
}

Text live_address(const json_t *sample) {
    const char *url = json_get_text(json_object_get(sample, "run"), "serve_url");
    return text_printable(url[0] ? text_format("page at %s", url).text : "");
}

Text live_findings(const json_t *sample, size_t first, int width) {
    const json_t *findings = json_object_get(sample, "bottlenecks");
    json_t *kinds = json_object(); // which keeps their order
    for (size_t i = first; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        json_array_append(json_ensure_list(kinds, json_get_text(finding, "kind")),
                          json_object_get(finding, "pid"));
    }
    Text line = {""};
    Text brief = {""};
    const char *kind = NULL;
    json_t *pids = NULL;
    json_object_foreach (kinds, kind, pids) {
        const char *separator = line.text[0] ? ", " : "";
        text_append(&brief, "%s%s", separator, kind);
        text_append(&line, "%s%s (pid%s %s)", separator, kind,
                    text_plural((double)json_array_size(pids)), numbers_describe(pids).text);
    }
    json_decref(kinds);
    return text_printable(text_width(line.text) > width ? brief.text : line.text);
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
    const Text findings = live_findings(sample, 0, MOST_FINDINGS_WIDTH);
    if (findings.text[0])
        text_append(&line, ", bottleneck %s", findings.text);
    const Text details[] = {live_traffic(sample), live_address(sample), live_ticks(sample),
                            live_hosts(sample), live_timers(sample)};
    for (size_t i = 0; i < COUNT_OF(details); i++)
        if (details[i].text[0])
            text_append(&line, "; %s", details[i].text);
    text_make_printable(line.text);
    return line;
}
