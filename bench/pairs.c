#include "bench/pairs.h"

#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "bench/pair_figures.h"
#include "monitor/compare/comparison.h"

enum { MOST_PAIRS = 200, FEWEST_PAIRS = 2, FEWEST_PAIRS_IN_DOUBT = 3, PAIRS_TO_A_RUN_ALONE = 5 };

// Runs briefer than this meet much the same noise one after the other.
#define BRIEF_S 0.1
#define BRIEF_TICKS_S 0.25
#define LATEST_END_S 58 // of a verdict that is in doubt at the end of the usual budget

typedef struct {
    const BenchOptions *options;
    Candidates *candidates;
    Text name; // tells this benchmark's reports from others in the same folder
    bool at_once;
    int count;
    double pair_s, alone_s; // how long the latest took
} Pairs;

static double run_seconds(const Run *run) {
    return run->report ? clock_seconds_between(run->timed.began_ns, run->timed.ended_ns) : NAN;
}

// A scenario's throughput comes from its ticks alone. Unless they take many turns, it shows which
// side happened to run them while the other was still starting or had ended.
static bool is_brief(const Run *run) {
    const double ticks_s = json_get_figure(json_object_get(run->report, "run"), "simulated_s") /
                           metric_in(run->report, METRIC_REALTIME_FACTOR);
    return run_seconds(run) < BRIEF_S || ticks_s < BRIEF_TICKS_S;
}

bool candidates_are_slow(const BenchOptions *options, const Candidates *candidates) {
    return options->workload.command && !options->runs &&
           run_seconds(&candidates->new_warm_up) > options->budget_s / 10;
}

// A profiler would take the pauses for waiting.
static bool can_run_at_once(const BenchOptions *options, const Candidates *candidates) {
    return !options->in_turns && !json_array_size(options->workload.profiles) &&
           !is_brief(&candidates->new_warm_up) && !is_brief(&candidates->base_warm_up);
}

// A side waits longer than it did alone if the two share a lock or a server, and less if it keeps
// to a timetable, or sleeps beside a thread that works, since both go on while it is paused. Either
// way its time would be wrong.
static bool waiting_has_changed(const Run *run, const Candidates *candidates) {
    const Run *alone =
        run->candidate == &candidates->new ? &candidates->new_warm_up : &candidates->base_warm_up;
    const double more_s = run->timed.waiting_s - alone->timed.waiting_s;
    const bool is_mostly_gone =
        run->timed.is_monitor && run->timed.waiting_s < alone->timed.waiting_s / 2;
    return alone->report &&
           fabs(more_s) > (is_mostly_gone ? fmax(0.04 * run_seconds(alone), BRIEF_S / 4)
                                          : fmax(0.2 * run_seconds(alone), BRIEF_S / 2));
}

static bool pair_keep(Pairs *pairs, Run runs[2], Error *error) {
    pair_figures_correct(runs, pairs->at_once);
    pairs->count++;
    for (const Run *run = runs; run < runs + 2; run++)
        json_object_set_new(json_object_get(run->report, "run"), "pair",
                            json_pack("{ss si ss sb so}", "benchmark", pairs->name.text, "number",
                                      pairs->count, "side",
                                      run->candidate == &pairs->candidates->new ? "new" : "base",
                                      "at_once", pairs->at_once, "threshold_percent",
                                      json_figure(pairs->options->threshold_percent)));
    return run_keep(&runs[0], error) && run_keep(&runs[1], error);
}

// The sides go first by turns, so that whatever comes of going first falls on both.
static bool pair_take(Pairs *pairs, Error *error) {
    Candidates *candidates = pairs->candidates;
    const uint64_t began_ns = clock_now_ns();
    Run runs[2] = {0};
    runs[pairs->count % 2].candidate = &candidates->base;
    runs[!(pairs->count % 2)].candidate = &candidates->new;
    bool ok = pairs->at_once ? runs_take(runs, 2, error)
                             : runs_take(&runs[0], 1, error) && runs_take(&runs[1], 1, error);
    if (!ok && pairs->at_once && error->status < STATUS_UNAVAILABLE) {
        const Error cause = *error;
        error_fill(error, cause.status,
                   "%s. Both sides were running. If they share a port, a lock or a file, or cannot "
                   "bear a pause, give --in-turns.",
                   cause.message);
    }
    if (ok && pairs->at_once && !pairs->count &&
        (waiting_has_changed(&runs[0], candidates) || waiting_has_changed(&runs[1], candidates))) {
        log_line("note: the sides wait for each other or keep to the clock, so they take turns");
        pairs->at_once = false;
        run_remove_files(&runs[0]);
        run_remove_files(&runs[1]);
    } else if (ok) {
        ok = pair_keep(pairs, runs, error);
    }
    run_free(&runs[0]);
    run_free(&runs[1]);
    pairs->pair_s = clock_seconds_between(began_ns, clock_now_ns());
    return ok;
}

// These give only the figures of the history, unless a baseline needs them too.
static bool run_alone_is_due(const Pairs *pairs) {
    const BenchOptions *options = pairs->options;
    const int period =
        options->runs || options->baseline || options->save_baseline ? 1 : PAIRS_TO_A_RUN_ALONE;
    return pairs->at_once &&
           (int)json_array_size(pairs->candidates->alone.reports) * period < pairs->count;
}

static bool run_alone_take(Pairs *pairs, Error *error) {
    Candidates *candidates = pairs->candidates;
    if (!json_array_size(candidates->alone.reports) &&
        candidates_are_slow(pairs->options, candidates)) {
        candidates->new_warm_up.candidate = &candidates->alone;
        return run_keep(&candidates->new_warm_up, error);
    }
    const uint64_t began_ns = clock_now_ns();
    const bool ok = candidate_run(&candidates->alone, error);
    pairs->alone_s = clock_seconds_between(began_ns, clock_now_ns());
    return ok;
}

static json_t *comparison_so_far(const Pairs *pairs) {
    RunSet base = run_set_of(pairs->candidates->base.folder.text, pairs->candidates->base.reports);
    RunSet new = run_set_of(pairs->candidates->new.folder.text, pairs->candidates->new.reports);
    json_t *comparison = comparison_make(&base, &new, pairs->options->threshold_percent);
    run_set_free(&base);
    run_set_free(&new);
    return comparison;
}

static bool another_is_wanted(const Pairs *pairs, const json_t *comparison) {
    const BenchOptions *options = pairs->options;
    Pairs next = *pairs;
    next.count++;
    const double ends_s = clock_seconds_between(pairs->candidates->began_ns, clock_now_ns()) +
                          pairs->pair_s + (run_alone_is_due(&next) ? pairs->alone_s : 0);
    const bool fits = ends_s <= options->budget_s || pairs->count < FEWEST_PAIRS;
    if (options->runs)
        return pairs->count < options->runs && fits;
    if (json_is_true(json_object_get(json_object_get(comparison, "pairs"), "clear")))
        return false;
    // Few long runs fit the usual budget, and a late verdict is worth more than none.
    const bool is_in_doubt =
        json_get_text(comparison, "advice")[0] && verdict_of(comparison) == STATUS_WARN;
    const bool may_overrun = ends_s < LATEST_END_S || pairs->count < FEWEST_PAIRS_IN_DOUBT;
    return fits ? pairs->count < MOST_PAIRS
                : !options->budget_is_given && is_in_doubt && may_overrun;
}

json_t *pairs_compare(const BenchOptions *options, Candidates *candidates, Error *error) {
    Pairs pairs = {.options = options,
                   .candidates = candidates,
                   .name = text_format("%.3f-%d", clock_unix_s(), getpid()),
                   .at_once = can_run_at_once(options, candidates),
                   .alone_s = run_seconds(&candidates->new_warm_up)};
    json_t *comparison = NULL;
    bool ok = true;
    while (ok && (!comparison || another_is_wanted(&pairs, comparison))) {
        json_decref(comparison);
        log_progress("pair %d", pairs.count + 1);
        ok = pair_take(&pairs, error) &&
             (!run_alone_is_due(&pairs) || run_alone_take(&pairs, error));
        comparison = ok && pairs.count ? comparison_so_far(&pairs) : NULL;
    }
    log_progress("%s", "");
    if (!pairs.at_once) {
        json_array_extend(candidates->alone.reports, candidates->new.reports);
        candidates->alone.folder = candidates->new.folder;
    }
    return comparison;
}
