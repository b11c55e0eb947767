// A benchmark's result as text.

#include "base/memory.h"
#include "bench/bench.h"
#include "monitor/compare/comparison.h"
#include "monitor/metrics/columns.h"

static void statistics_print(const json_t *result, FILE *stream) {
    TextColumn columns[1 + QUANTILE_COUNT] = {{"metric", "metric", UNIT_ID, true}};
    json_t *rows = json_array();
    const char *metric = NULL;
    const json_t *figures = NULL;
    json_object_foreach (json_object_get(result, "metrics"), metric, figures) {
        json_t *row = json_pack("{ss}", "metric", metric);
        for (size_t q = 0; q < QUANTILE_COUNT; q++) {
            const char *name = bench_quantiles[q].name;
            columns[1 + q] = (TextColumn){name, name, UNIT_ID, false};
            json_set_text(
                row, name,
                unit_format(metric_find(metric).unit, json_get_figure(figures, name)).text);
        }
        json_array_append_new(rows, row);
    }
    columns_print(stream, columns, COUNT_OF(columns), rows);
    json_decref(rows);
}

static void scenario_print(const json_t *result, FILE *stream) {
    const json_t *baseline = json_object_get(result, "baseline");
    const double runs = json_get_figure(result, "runs");
    const double workers = json_get_figure(result, "workers");
    if (runs > 0) {
        fprintf(stream, "%s: %.0f run%s of %s %s for %s ticks; %s on %s, %.0f worker%s\n",
                text_printable(json_get_text(result, "scenario")).text, runs, text_plural(runs),
                text_count(json_get_figure(result, "cars")).text,
                json_object_get(result, "trips") ? "trips" : "cars",
                text_count(json_get_figure(result, "ticks")).text, json_get_text(result, "backend"),
                json_get_text(result, "device"), workers, text_plural(workers));
        statistics_print(result, stream);
        fprintf(stream, "Fingerprint %s, commit %s. Reports are in %s.\n",
                json_get_text(result, "fingerprint"),
                json_get_text(result, "commit")[0] ? json_get_text(result, "commit") : "unknown",
                json_get_text(result, "reports"));
    }
    if (baseline)
        fprintf(stream,
                "Throughput is %.1f%% of the baseline's %s (%s, %s build, workers: %.0f).\n",
                json_get_figure(baseline, "percent"),
                unit_format(UNIT_RATE, json_get_figure(baseline, "throughput")).text,
                text_printable(json_get_text(baseline, "saved")).text,
                text_printable(json_get_text(baseline, "build_type")).text,
                json_get_figure(baseline, "workers"));
}

static void command_print(const json_t *result, FILE *stream) {
    const json_t *baseline = json_object_get(result, "baseline");
    const double runs = json_get_figure(result, "runs");
    fprintf(stream, "%s: %.0f run%s\n", text_printable(json_get_text(result, "command")).text, runs,
            text_plural(runs));
    statistics_print(result, stream);
    fprintf(stream, "Reports are in %s.\n", json_get_text(result, "reports"));
    if (baseline)
        fprintf(stream, "Speed is %.1f%% of the baseline's, which took %s (%s).\n",
                json_get_figure(baseline, "percent"),
                text_seconds(1 / json_get_figure(baseline, "throughput")).text,
                text_printable(json_get_text(baseline, "saved")).text);
}

void bench_print(const json_t *result, FILE *stream) {
    const json_t *baseline = json_object_get(result, "baseline");
    json_t *comparison = json_object_get(result, "comparison");
    (json_object_get(result, "command") ? command_print : scenario_print)(result, stream);
    if (json_object_get(result, "saved_baseline"))
        fprintf(stream, "Saved as a baseline in %s.\n", json_get_text(result, "saved_baseline"));
    if (comparison) {
        json_t *list = json_pack("[O]", comparison);
        fputc('\n', stream);
        comparisons_print(list, STYLE_TEXT, stream);
        json_decref(list);
    }
    if (!comparison || baseline || verdict_of(comparison) != verdict_of(result))
        paragraph_print(stream, 0, verdict_describe(result).text);
}
