#include "bench/bench.h"

#include <math.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/output.h"
#include "bench/baseline.h"
#include "bench/history.h"
#include "monitor/compare/comparison.h"
#include "monitor/metrics/columns.h"
#include "monitor/platform/host.h"
#include "monitor/platform/system.h"

enum { BUSY_PERCENT = 25 };

static const Metric summarised[] = {METRIC_THROUGHPUT,  METRIC_TICK_P50,    METRIC_TICK_P99,
                                    METRIC_CPU_SECONDS, METRIC_PEAK_MEMORY, METRIC_STARTUP};

static const struct {
    const char *name;
    double share;
} quantiles[] = {{"min", 0}, {"median", 0.5}, {"p95", 0.95}, {"max", 1}};

Path bench_history_path(const BenchOptions *options) {
    return path_join(options->out_folder, "history.csv");
}

bool bench_prepare(const BenchOptions *options, Error *error) {
    json_t *history = folder_prepare(options->out_folder, error) &&
                              output_check(bench_history_path(options).text, error)
                          ? history_read(bench_history_path(options).text, error)
                          : NULL;
    const bool ok =
        history && (!options->save_baseline || baseline_can_save(options->save_baseline, error));
    json_decref(history);
    const double busy_percent = ok ? system_cpu_percent() : 0;
    if (busy_percent > BUSY_PERCENT)
        log_line("warning: this machine is already %.0f%% busy, so the timings will be noisy",
                 busy_percent);
    return ok;
}

static bool warm_up(Candidate *candidate, Error *error) {
    if (!candidate_warm_up(candidate, error))
        return false;
    const char *build = json_get_text(json_object_get(candidate->warm_up, "host"), "build_type");
    const json_t *notes = json_object_get(json_object_get(candidate->warm_up, "run"), "notes");
    if (!text_equal(build, "Release"))
        log_line("warning: %s is a %s build; time only a Release build", candidate->binary, build);
    for (size_t i = 0; i < json_array_size(notes); i++)
        log_line("note: %s", json_string_value(json_array_get(notes, i)));
    return true;
}

static json_t *result_begin(const BenchOptions *options, const char *commit) {
    json_t *host = host_describe();
    json_t *result =
        json_pack("{ss s[] so so sO so}", "verdict", verdict_name(STATUS_OK), "reasons", "time",
                  json_text(text_utc_now().text), "commit", json_text(commit), "host",
                  json_object_get(host, "name"), "scenario", json_text(options->scenario_name));
    json_decref(host);
    return result;
}

static json_t *statistics_of(const RunSet *side) {
    json_t *statistics = json_object();
    for (size_t i = 0; i < COUNT_OF(summarised); i++) {
        const Values values = run_set_values(side, metric_specs[summarised[i]].name);
        json_t *row = json_object();
        for (size_t q = 0; q < COUNT_OF(quantiles); q++)
            json_set_figure(row, quantiles[q].name, values_quantile(values, quantiles[q].share));
        json_object_set_new(statistics, metric_specs[summarised[i]].name, row);
        free(values.of);
    }
    return statistics;
}

static json_t *result_of(const BenchOptions *options, const RunSet *side, const char *commit) {
    static const char *const copied[] = {"backend", "device", "workers", "ticks", "fingerprint"};
    const json_t *report = json_array_get(side->reports, 0);
    const json_t *run = json_object_get(report, "run");
    json_t *result =
        result_begin(options, commit ? commit : json_string_value(json_object_get(run, "commit")));
    for (size_t i = 0; i < COUNT_OF(copied); i++)
        json_object_set(result, copied[i], json_object_get(run, copied[i]));
    json_set_text(result, "build_type",
                  json_get_text(json_object_get(report, "host"), "build_type"));
    json_set_figure(result, "cars",
                    json_get_figure(run, "vehicles") * json_get_figure(run, "worlds"));
    json_set_figure(result, "runs", (double)json_array_size(side->reports));
    json_set_text(result, "reports", side->label);
    json_object_set_new(result, "metrics", statistics_of(side));
    json_t *facts = run_set_facts(side, result_facts);
    if (json_array_size(json_object_get(facts, "fingerprint")) > 1)
        verdict_lower(result, STATUS_FAILED, text_format("the runs gave different fingerprints"));
    json_decref(facts);
    return result;
}

double bench_throughput(const json_t *result, const char *quantile) {
    return json_get_figure(
        json_object_get(json_object_get(result, "metrics"), metric_specs[METRIC_THROUGHPUT].name),
        quantile);
}

static void baseline_judge(const BenchOptions *options, json_t *baseline, json_t *result) {
    const double percent =
        100 * bench_throughput(result, "median") / json_get_figure(baseline, "throughput");
    const bool failed = percent < options->fail_percent;
    json_set_figure(baseline, "percent", percent);
    json_object_set(result, "baseline", baseline);
    if (failed || percent < options->warn_percent)
        verdict_lower(result, failed ? STATUS_FAILED : STATUS_WARN,
                      text_format("throughput is below %g%% of the baseline's",
                                  failed ? options->fail_percent : options->warn_percent));
    if (!text_equal(json_get_text(baseline, "fingerprint"), json_get_text(result, "fingerprint")))
        verdict_lower(
            result, STATUS_WARN,
            text_format("the fingerprint is not the baseline's, so the cars drove differently"));
}

static void base_judge(const BenchOptions *options, const Candidate *base, const RunSet *ours,
                       json_t *result) {
    RunSet theirs = run_set_of(base->folder.text, base->reports);
    json_t *comparison = comparison_make(&theirs, ours, options->threshold_percent);
    const json_t *reasons = json_object_get(comparison, "reasons");
    for (size_t i = 0; i < json_array_size(reasons); i++)
        verdict_lower(result, verdict_of(comparison),
                      text_format("%s", json_string_value(json_array_get(reasons, i))));
    json_object_set_new(result, "comparison", comparison);
    run_set_free(&theirs);
}

// Frees the result if it fails.
static json_t *result_record(const BenchOptions *options, json_t *result, Error *error) {
    json_t *row = json_copy(result);
    for (size_t q = 0; q < COUNT_OF(quantiles); q++)
        json_set_figure(row, text_format("throughput_%s", quantiles[q].name).text,
                        round(bench_throughput(result, quantiles[q].name)));
    const bool ok = history_append(bench_history_path(options).text, row, error);
    json_decref(row);
    if (!ok)
        json_decref(result);
    return ok ? result : NULL;
}

static json_t *runs_judge(const BenchOptions *options, const Candidate *candidates,
                          json_t *baseline, const char *commit, Error *error) {
    RunSet side = run_set_of(candidates[0].folder.text, candidates[0].reports);
    json_t *result = result_of(options, &side, commit);
    if (baseline)
        baseline_judge(options, baseline, result);
    if (options->against)
        base_judge(options, &candidates[1], &side, result);
    run_set_free(&side);
    // A regression must not become the new normal.
    if (options->save_baseline && verdict_of(result) == STATUS_FAILED) {
        log_line("the baseline was not saved, since the verdict is FAIL");
    } else if (options->save_baseline) {
        json_set_text(result, "saved_baseline", options->save_baseline);
        if (!baseline_save(options->save_baseline, json_array_get(candidates[0].reports, 0),
                           bench_throughput(result, "median"), options->runs, error)) {
            json_decref(result);
            return NULL;
        }
    }
    return result_record(options, result, error);
}

json_t *bench_run(const BenchOptions *options, const char *binary, Path folder, const char *commit,
                  Error *error) {
    Candidate candidates[] = {
        candidate_of(binary, options->workload,
                     options->against ? path_join(folder.text, "new") : folder),
        candidate_of(options->against, options->workload, path_join(folder.text, "base"))};
    bool ok =
        (!options->against || warm_up(&candidates[1], error)) && warm_up(&candidates[0], error);
    json_t *baseline = ok && options->baseline
                           ? baseline_find(options->baseline, candidates[0].warm_up, error)
                           : NULL;
    ok = ok && (baseline || !options->baseline) &&
         candidates_run_interleaved(candidates, options->against ? 2 : 1, options->runs, error);
    json_t *result = ok ? runs_judge(options, candidates, baseline, commit, error) : NULL;
    json_decref(baseline);
    candidate_free(&candidates[0]);
    candidate_free(&candidates[1]);
    return result;
}

json_t *bench_record_failure(const BenchOptions *options, const char *commit, const char *verdict,
                             const char *reason, Error *error) {
    json_t *result = result_begin(options, commit);
    json_set_text(result, "verdict", verdict);
    json_append_text(json_object_get(result, "reasons"), reason);
    return result_record(options, result, error);
}

static void statistics_print(const json_t *result, FILE *stream) {
    TextColumn columns[1 + COUNT_OF(quantiles)] = {{"metric", "metric", UNIT_ID, true}};
    json_t *rows = json_array();
    for (size_t i = 0; i < COUNT_OF(summarised); i++) {
        const MetricSpec *spec = &metric_specs[summarised[i]];
        const json_t *figures = json_object_get(json_object_get(result, "metrics"), spec->name);
        json_t *row = json_pack("{ss}", "metric", spec->name);
        for (size_t q = 0; q < COUNT_OF(quantiles); q++) {
            columns[1 + q] = (TextColumn){quantiles[q].name, quantiles[q].name, UNIT_ID, false};
            json_set_text(
                row, quantiles[q].name,
                unit_format(spec->unit, json_get_figure(figures, quantiles[q].name)).text);
        }
        json_array_append_new(rows, row);
    }
    columns_print(stream, columns, COUNT_OF(columns), rows);
    json_decref(rows);
}

void bench_print(const json_t *result, FILE *stream) {
    const json_t *baseline = json_object_get(result, "baseline");
    json_t *comparison = json_object_get(result, "comparison");
    const double runs = json_get_figure(result, "runs");
    const double workers = json_get_figure(result, "workers");
    if (runs > 0) {
        fprintf(stream, "%s: %.0f run%s of %s cars for %s ticks; %s on %s, %.0f worker%s\n",
                text_printable(json_get_text(result, "scenario")).text, runs, text_plural(runs),
                text_count(json_get_figure(result, "cars")).text,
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
