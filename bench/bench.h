// One benchmark: timed runs of a binary or a command, judged against a baseline or against another
// if asked, and entered in the history.
#pragma once

#include "bench/runner.h"

#define USUAL_BUDGET_S 50

typedef struct {
    Workload workload;
    const char *scenario_name;
    int runs;        // 0 for as many pairs as the comparison needs
    double budget_s; // infinite for none
    bool budget_is_given;
    bool in_turns; // never both sides at once
    const char *out_folder;
    const char *against;                  // another binary, or another command; or NULL
    const char *baseline, *save_baseline; // paths, or NULL
    double warn_percent, fail_percent;    // of the baseline's throughput
    double threshold_percent;             // for the comparison
} BenchOptions;

Path bench_history_path(const BenchOptions *options);

// Finds, before any run, an output that cannot be written. Warns of a busy machine.
bool bench_prepare(const BenchOptions *options, Error *error);

// The result that docs/benchmarking.md describes, or NULL. Reports go to `folder`. `commit` is NULL
// to take the binary's own word.
json_t *bench_run(const BenchOptions *options, const char *binary, Path folder, const char *commit,
                  Error *error);

// A result without figures, such as "build_failed", entered in the history likewise.
json_t *bench_record_failure(const BenchOptions *options, const char *commit, const char *verdict,
                             const char *reason, Error *error);

// "min", "median", "p95" or "max"; NaN for a result without figures.
double bench_throughput(const json_t *result, const char *quantile);

// What a result gives of each of its metrics.
enum { QUANTILE_COUNT = 4 };
extern const struct Quantile {
    const char *name;
    double share;
} bench_quantiles[QUANTILE_COUNT];

JsonPrinter bench_print;
