#include "bench/bench.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/output.h"
#include "bench/baseline.h"
#include "bench/history.h"
#include "bench/pairs.h"
#include "monitor/compare/comparison.h"
#include "monitor/platform/host.h"
#include "monitor/platform/system.h"

enum { BUSY_PERCENT = 25 };

static const Metric of_scenarios[] = {METRIC_THROUGHPUT,  METRIC_TICK_P50,    METRIC_TICK_P99,
                                      METRIC_CPU_SECONDS, METRIC_PEAK_MEMORY, METRIC_STARTUP};
static const Metric of_commands[] = {METRIC_WALL, METRIC_CPU_SECONDS, METRIC_PEAK_MEMORY};

const struct Quantile bench_quantiles[] = {{"min", 0}, {"median", 0.5}, {"p95", 0.95}, {"max", 1}};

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
    if (ok && json_array_size(options->workload.profiles) &&
        (options->baseline || options->save_baseline))
        log_line(
            "warning: profiling slows the runs, so they are unlike a baseline made without it");
    return ok;
}

static bool warm_up(Run *run, Error *error) {
    if (!run_warm_up(run, error))
        return false;
    const char *build = json_get_text(json_object_get(run->report, "host"), "build_type");
    const json_t *notes = json_object_get(json_object_get(run->report, "run"), "notes");
    if (!text_equal(build, "Release") && !run->candidate->workload.command)
        log_line("warning: %s is a %s build; time only a Release build", run->candidate->binary,
                 build);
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

static json_t *statistics_of(const RunSet *side, const Metric *metrics, size_t count) {
    json_t *statistics = json_object();
    for (size_t i = 0; i < count; i++) {
        const Values values = run_set_values(side, metric_specs[metrics[i]].name);
        json_t *row = json_object();
        for (size_t q = 0; q < QUANTILE_COUNT; q++)
            json_set_figure(row, bench_quantiles[q].name,
                            values_quantile(values, bench_quantiles[q].share));
        json_object_set_new(statistics, metric_specs[metrics[i]].name, row);
        free(values.of);
    }
    return statistics;
}

static json_t *command_result_of(const BenchOptions *options, const RunSet *side,
                                 const char *commit) {
    json_t *result = result_begin(options, commit);
    json_set_text(result, "command", options->workload.command);
    json_object_set_new(result, "metrics", statistics_of(side, of_commands, COUNT_OF(of_commands)));
    return result;
}

static json_t *scenario_result_of(const BenchOptions *options, const RunSet *side,
                                  const char *commit) {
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
    if (json_object_get(run, "trips"))
        json_object_set(result, "trips", json_object_get(run, "trips"));
    json_object_set_new(result, "metrics",
                        statistics_of(side, of_scenarios, COUNT_OF(of_scenarios)));
    json_t *facts = run_set_facts(side, result_facts);
    if (json_array_size(json_object_get(facts, "fingerprint")) > 1)
        verdict_lower(result, STATUS_FAILED, text_format("the runs gave different fingerprints"));
    json_decref(facts);
    return result;
}

static double quantile_in(const json_t *result, Metric metric, const char *quantile) {
    return json_get_figure(
        json_object_get(json_object_get(result, "metrics"), metric_specs[metric].name), quantile);
}

double bench_throughput(const json_t *result, const char *quantile) {
    return quantile_in(result, METRIC_THROUGHPUT, quantile);
}

// What a baseline keeps.
static double median_rate(const json_t *result) {
    return json_object_get(result, "command") ? 1 / quantile_in(result, METRIC_WALL, "median")
                                              : bench_throughput(result, "median");
}

static void baseline_judge(const BenchOptions *options, json_t *baseline, json_t *result) {
    const double percent = 100 * median_rate(result) / json_get_figure(baseline, "throughput");
    const bool failed = percent < options->fail_percent;
    json_set_figure(baseline, "percent", percent);
    json_object_set(result, "baseline", baseline);
    if (failed || percent < options->warn_percent)
        verdict_lower(result, failed ? STATUS_FAILED : STATUS_WARN,
                      text_format("%s is below %g%% of the baseline's",
                                  options->workload.command ? "speed" : "throughput",
                                  failed ? options->fail_percent : options->warn_percent));
    if (!text_equal(json_get_text(baseline, "fingerprint"), json_get_text(result, "fingerprint")))
        verdict_lower(
            result, STATUS_WARN,
            text_format("the fingerprint is not the baseline's, so the cars drove differently"));
}

static void comparison_adopt(json_t *comparison, json_t *result) {
    const json_t *reasons = json_object_get(comparison, "reasons");
    for (size_t i = 0; i < json_array_size(reasons); i++)
        verdict_lower(result, verdict_of(comparison),
                      text_format("%s", json_string_value(json_array_get(reasons, i))));
    json_object_set(result, "comparison", comparison);
}

// Frees the result if it fails.
static json_t *result_record(const BenchOptions *options, json_t *result, Error *error) {
    json_t *row = json_copy(result);
    for (const struct Quantile *q = bench_quantiles; q < bench_quantiles + QUANTILE_COUNT; q++) {
        json_set_figure(row, text_format("throughput_%s", q->name).text,
                        round(bench_throughput(result, q->name)));
        json_set_figure(row, text_format("wall_s_%s", q->name).text,
                        quantile_in(result, METRIC_WALL, q->name));
    }
    json_set_figure(row, "cpu_s_median", quantile_in(result, METRIC_CPU_SECONDS, "median"));
    json_set_figure(row, "memory_bytes_median", quantile_in(result, METRIC_PEAK_MEMORY, "median"));
    const bool ok = history_append(bench_history_path(options).text, row, error);
    json_decref(row);
    if (!ok)
        json_decref(result);
    return ok ? result : NULL;
}

static json_t *result_of(const BenchOptions *options, const Candidates *candidates,
                         const char *commit) {
    RunSet side = run_set_of(candidates->alone.folder.text, candidates->alone.reports);
    json_t *result = (options->workload.command ? command_result_of
                                                : scenario_result_of)(options, &side, commit);
    json_set_figure(result, "runs", (double)json_array_size(side.reports));
    json_set_text(result, "reports", side.label);
    run_set_free(&side);
    return result;
}

// Frees the result if it fails.
static json_t *result_keep(const BenchOptions *options, const json_t *reports, json_t *result,
                           Error *error) {
    // A regression must not become the new normal.
    if (options->save_baseline && verdict_of(result) == STATUS_FAILED) {
        log_line("the baseline was not saved, since the verdict is FAIL");
    } else if (options->save_baseline) {
        json_set_text(result, "saved_baseline", options->save_baseline);
        if (!baseline_save(options->save_baseline, json_array_get(reports, 0), median_rate(result),
                           (int)json_array_size(reports), error)) {
            json_decref(result);
            return NULL;
        }
    }
    return result_record(options, result, error);
}

// Ends early if another run as long as the last would pass the budget.
static bool runs_repeat(const BenchOptions *options, Candidates *candidates, Error *error) {
    bool ok = true;
    double ends_s = 0;
    for (int run = 0; ok && run < options->runs && ends_s <= options->budget_s; run++) {
        const uint64_t began_ns = clock_now_ns();
        log_progress("run %d of %d", run + 1, options->runs);
        ok = candidate_run(&candidates->alone, error);
        ends_s = clock_seconds_between(candidates->began_ns, 2 * clock_now_ns() - began_ns);
    }
    log_progress("%s", "");
    return ok;
}

static void candidates_begin(Candidates *candidates, const BenchOptions *options,
                             const char *binary, Path folder) {
    const bool is_command = options->workload.command;
    Workload theirs = options->workload;
    theirs.command = is_command ? options->against : NULL;
    *candidates = (Candidates){
        .new = candidate_of(binary, options->workload, path_join(folder.text, "new")),
        .base = candidate_of(is_command ? binary : options->against, theirs,
                             path_join(folder.text, "base")),
        .alone = candidate_of(binary, options->workload,
                              options->against ? path_join(folder.text, "alone") : folder),
        .new_warm_up.candidate = &candidates->new,
        .base_warm_up.candidate = &candidates->base,
        .began_ns = clock_now_ns()};
}

static void candidates_free(Candidates *candidates) {
    run_free(&candidates->new_warm_up);
    run_free(&candidates->base_warm_up);
    candidate_free(&candidates->new);
    candidate_free(&candidates->base);
    candidate_free(&candidates->alone);
}

json_t *bench_run(const BenchOptions *options, const char *binary, Path folder, const char *commit,
                  Error *error) {
    Candidates candidates;
    candidates_begin(&candidates, options, binary, folder);
    bool ok = warm_up(&candidates.new_warm_up, error) &&
              (!options->against || candidates_are_slow(options, &candidates) ||
               warm_up(&candidates.base_warm_up, error));
    json_t *baseline = ok && options->baseline
                           ? baseline_find(options->baseline, candidates.new_warm_up.report, error)
                           : NULL;
    ok = ok && (baseline || !options->baseline);
    json_t *comparison = ok && options->against ? pairs_compare(options, &candidates, error) : NULL;
    ok = ok && (options->against ? comparison != NULL : runs_repeat(options, &candidates, error));
    json_t *result = ok ? result_of(options, &candidates, commit) : NULL;
    if (ok && baseline)
        baseline_judge(options, baseline, result);
    if (ok && comparison)
        comparison_adopt(comparison, result);
    result = ok ? result_keep(options, candidates.alone.reports, result, error) : NULL;
    json_decref(comparison);
    json_decref(baseline);
    candidates_free(&candidates);
    return result;
}

json_t *bench_record_failure(const BenchOptions *options, const char *commit, const char *verdict,
                             const char *reason, Error *error) {
    json_t *result = result_begin(options, commit);
    json_set_text(result, "verdict", verdict);
    json_append_text(json_object_get(result, "reasons"), reason);
    return result_record(options, result, error);
}
