#include "sim/sweep/sweep.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "sim/hosts/needs.h"
#include "sim/hosts/placement.h"
#include "sim/scenario/outputs.h"
#include "sim/sweep/sweep_page.h"
#include "sim/sweep/sweep_pool.h"
#include "sim/sweep/sweep_resume.h"
#include "sim/sweep/sweep_sample.h"

enum { MOST_NOTES = 5 };

typedef struct {
    const SweepPlan *plan;
    const Settings *base;
    SweepOptions options;
    SweepTable table;
    bool *is_checked; // for each point
    Scenario largest; // of those checked at the start; its job also says how every point is run
    size_t largest_bytes;
    uint32_t features; // of the points checked so far
    json_t *compiled;  // the texts of controller files that have been checked
    json_t *inputs;    // for each path that has been read, when it was last changed
    json_t *notes;     // those that have been shown
    // Points of this shard: all, those in the table at first, and those run since.
    int32_t wanted, kept, finished;
    int32_t next; // point to give out
    uint64_t began_ns;
} Sweep;

static void notes_show(Sweep *sweep, const Scenario *scenario) {
    for (size_t i = 0; i < json_array_size(scenario->notes); i++) {
        json_t *note = json_array_get(scenario->notes, i);
        if (json_array_size(sweep->notes) > MOST_NOTES || json_list_has(sweep->notes, note))
            continue;
        json_array_append(sweep->notes, note);
        log_line("note: %s", json_array_size(sweep->notes) > MOST_NOTES
                                 ? "there are more notes; 'qfleet check' shows those of any point"
                                 : json_string_value(note));
    }
}

static bool job_suits(const Scenario *scenario, Error *error) {
    const Settings *settings = &scenario->settings;
    if (scenario->job.has_external_cars)
        return REFUSE(error, BLAME(settings, KEY_CARS, KEY_CONTROLLER),
                      "a sweep cannot have external cars; use a controller file, or give "
                      "qfleet.sweep a Python function that calls qfleet.start");
    return settings_number(settings, KEY_DURATION) > 0 || scenario->job.city.ends_when_empty ||
           REFUSE(error, BLAME(settings, KEY_DURATION), "a sweep needs a duration above 0");
}

// Compiles each set of controller files that has not been seen.
static bool files_check(Sweep *sweep, Scenario *scenario, Error *error) {
    Job *job = &scenario->job;
    if (!job->controller_files || json_object_get(sweep->compiled, job->controller_files))
        return true;
    if (!placement_check(scenario, error))
        return false;
    json_object_set_new_nocheck(sweep->compiled, job->controller_files, json_null());
    job->run.kernel_features = job->model.features;
    Probe probe = {0};
    if (!placement_probe(scenario, &probe, error))
        return false;
    *error = probe.why_not;
    return probe.usable;
}

// A point that has no digest yet would not show that a file has changed under the sweep.
static bool inputs_check(Sweep *sweep, const Scenario *scenario, Error *error) {
    for (size_t i = 0; i < json_array_size(scenario->files); i++) {
        const char *path = json_string_value(json_array_get(scenario->files, i));
        struct stat status = {0};
        stat(path, &status);
        const json_int_t changed_ns = (json_int_t)clock_from_timespec(status.st_mtim);
        const json_t *known = json_object_get(sweep->inputs, path);
        if (known && json_integer_value(known) != changed_ns)
            return FAIL(error, STATUS_FAILED, "%s has changed since the sweep began", path);
        if (!known && !output_spares_inputs(sweep->options.csv_path, scenario, error))
            return false;
        json_object_set_new_nocheck(sweep->inputs, path, json_integer(changed_ns));
    }
    return true;
}

// Resolves a point, and checks it the first time. Free the scenario even on failure.
static bool point_resolve(Sweep *sweep, int32_t point, Scenario *scenario, Error *error) {
    const bool is_checked = sweep->is_checked[point];
    sweep->is_checked[point] = true;
    if (!sweep_plan_scenario(sweep->plan, sweep->base, point, scenario, error) ||
        !sweep_table_expect(&sweep->table, point, scenario, error))
        return false;
    if (is_checked)
        return true;
    // That check reads the system's limits, and what passes for a fleet passes for a smaller one.
    const size_t bytes = needs_least_bytes(&scenario->job);
    if (!job_suits(scenario, error) || !inputs_check(sweep, scenario, error) ||
        (bytes > sweep->largest_bytes && !placement_check(scenario, error) &&
         !sweep_plan_locate(sweep->plan, point, error)) ||
        !files_check(sweep, scenario, error))
        return false;
    if (sweep->features &&
        ((sweep->features ^ scenario->job.model.features) & (QF_FEATURE_NETWORK | QF_FEATURE_CITY)))
        return FAIL(error, STATUS_BAD_INPUT,
                    "a sweep's points must all have a route, all a map or all a city");
    notes_show(sweep, scenario);
    sweep->features |= scenario->job.model.features;
    sweep->largest_bytes = MAX(sweep->largest_bytes, bytes);
    return true;
}

static bool point_check(Sweep *sweep, int32_t point, Error *error) {
    const size_t earlier_bytes = sweep->largest_bytes;
    Scenario scenario;
    const bool ok = point_resolve(sweep, point, &scenario, error);
    if (sweep->largest_bytes > earlier_bytes) {
        const Scenario smaller = sweep->largest;
        sweep->largest = scenario;
        scenario = smaller;
    }
    scenario_free(&scenario);
    return ok;
}

// A whole new sweep checks every point. A shard or a resumed one checks a sample of those that it
// will run, and the rest as they come up.
static bool points_check(Sweep *sweep, Error *error) {
    const SweepPlan *plan = sweep->plan;
    const int32_t stride = sweep->options.shard_count;
    for (int32_t point = sweep->next; point < plan->point_count; point += stride) {
        sweep->wanted++;
        sweep->kept += sweep->table.rows[point] != NULL;
    }
    const int32_t missing = sweep->wanted - sweep->kept;
    SweepSample sample = sweep_sample_make(plan, missing);
    bool ok = true;
    for (int32_t point = sweep->next; ok && point < plan->point_count; point += stride) {
        if (sweep->table.rows[point] ||
            (missing < plan->point_count && !sweep_sample_takes(&sample, point)))
            continue;
        if (point % 100 == 99)
            log_progress("checking point %d of %d", point + 1, plan->point_count);
        ok = point_check(sweep, point, error);
    }
    sweep_sample_free(&sample);
    return ok;
}

// The file stays locked until the table is freed.
static bool table_open(Sweep *sweep, Error *error) {
    const char *path = sweep->options.csv_path;
    Scenario first;
    const bool ok = sweep_plan_scenario(sweep->plan, sweep->base, 0, &first, error) &&
                    job_suits(&first, error) && output_suits(path, &first, error);
    scenario_free(&first);
    Output *output = &sweep->table.output;
    return ok && (!path || output_open(output, path, OUTPUT_LOCK | OUTPUT_AWAIT_READER, error)) &&
           (!output->is_file || sweep_resume(&sweep->table, error));
}

static bool workers_choose(Sweep *sweep, int32_t asked, Error *error) {
    Scenario *largest = &sweep->largest;
    Probe probe = {0};
    Placement placement;
    largest->job.run.kernel_features = sweep->features | TRIAL_FEATURES;
    if (!placement_probe(largest, &probe, error))
        return false;
    json_array_clear(largest->notes);
    json_array_clear(sweep->notes);
    const bool ok = placement_choose(largest, &probe, &placement, error) &&
                    placement_choose_sweepers(largest, &probe, &placement, asked,
                                              sweep->wanted - sweep->kept, error);
    notes_show(sweep, largest);
    return ok;
}

static void progress_show(const Sweep *sweep) {
    static const char full[] = "##############################";
    const int width = sizeof full - 1;
    const int32_t done = sweep->kept + sweep->finished;
    const double left_s = clock_seconds_between(sweep->began_ns, clock_now_ns()) / sweep->finished *
                          (sweep->wanted - done);
    log_progress("[%-*.*s] %d of %d points%s", width, (int)((int64_t)width * done / sweep->wanted),
                 full, done, sweep->wanted,
                 sweep->finished ? text_format(", %s left", text_seconds(left_s).text).text : "");
}

static bool point_give(Sweep *sweep, Pool *pool, int32_t worker, Error *error) {
    while (sweep->next < sweep->plan->point_count && sweep->table.rows[sweep->next])
        sweep->next += sweep->options.shard_count;
    if (sweep->next >= sweep->plan->point_count)
        return true;
    Scenario scenario;
    bool ok = point_resolve(sweep, sweep->next, &scenario, error);
    scenario.job.run.engine = sweep->largest.job.run.engine;
    scenario.job.run.kernel_features = sweep->features | TRIAL_FEATURES;
    ok = ok && pool_give(pool, worker, sweep->next, &scenario, error);
    scenario_free(&scenario);
    sweep->next += sweep->options.shard_count;
    return ok;
}

static bool point_collect(Sweep *sweep, Sweeper *sweeper, Error *error) {
    const int32_t point = sweeper->point;
    sweeper->point = NO_POINT;
    if (sweeper->failure.status != STATUS_OK) {
        *error = sweeper->failure;
        return sweep_plan_locate(sweep->plan, point, error);
    }
    sweep->finished++;
    return sweep_table_add(&sweep->table, point, &sweeper->totals, error);
}

static bool points_run(Sweep *sweep, Pool *pool, Error *error) {
    sweep->began_ns = clock_now_ns();
    for (;;) {
        int32_t first_open = sweep->plan->point_count;
        for (int32_t worker = 0; worker < pool->count; worker++) {
            Sweeper *sweeper = &pool->sweepers[worker];
            if ((sweeper->point != NO_POINT && sweeper->is_done &&
                 !point_collect(sweep, sweeper, error)) ||
                (sweeper->point == NO_POINT && !point_give(sweep, pool, worker, error)))
                return false;
            first_open = sweeper->point == NO_POINT ? first_open : MIN(first_open, sweeper->point);
        }
        if (first_open == sweep->plan->point_count)
            return true;
        if (sweep->options.csv_path || !isatty(STDOUT_FILENO)) // there the rows show the progress
            progress_show(sweep);
        if (!sweep_table_release(&sweep->table, first_open, error) || !pool_wait(pool, error))
            return false;
    }
}

static bool missing_points_run(Sweep *sweep, int32_t asked_workers, Error *error) {
    if (sweep->kept == sweep->wanted)
        return true;
    stop_signals_block();
    if (!workers_choose(sweep, asked_workers, error))
        return false;
    Pool pool;
    const bool ok =
        pool_open(&pool, sweep->largest.job.plan.workers, error) && points_run(sweep, &pool, error);
    pool_close(&pool);
    return ok;
}

static void outcome_show(const Sweep *sweep) {
    const Job *job = &sweep->largest.job;
    Text line = text_format("%d of %d point%s", sweep->kept + sweep->finished, sweep->wanted,
                            text_plural(sweep->wanted));
    if (sweep->table.output.is_file)
        text_append(&line, " in %s", sweep->options.csv_path);
    if (sweep->kept)
        text_append(&line, "; %d from before", sweep->kept);
    if (sweep->finished)
        text_append(&line, "; %d run in %s on %d %s worker%s", sweep->finished,
                    text_seconds(clock_seconds_between(sweep->began_ns, clock_now_ns())).text,
                    job->plan.workers, backend_names[job->run.engine.backend],
                    text_plural(job->plan.workers));
    if (sweep->table.output.is_file && sweep->kept + sweep->finished < sweep->wanted)
        text_append(&line, ". The same command goes on from there");
    log_line("%s.", line.text);
}

bool sweep_run(const SweepPlan *plan, Settings *base, SweepOptions options, Error *error) {
    // A number of workers is the sweep's own; each point is run by one.
    const int32_t asked_workers = (int32_t)fmax(settings_number(base, KEY_WORKERS), 0);
    if (!settings_override(base, "a sweep", "run.workers=1", error))
        return false;
    prctl(PR_SET_NAME, LAUNCHER_NAME);
    Sweep sweep = {plan,
                   base,
                   options,
                   sweep_table_make(plan, base),
                   .is_checked = memory_allocate((size_t)plan->point_count, sizeof(bool)),
                   .inputs = json_object(),
                   .compiled = json_object(),
                   .notes = json_array(),
                   .next = options.shard};
    bool ok = table_open(&sweep, error) && points_check(&sweep, error) &&
              sweep_table_begin(&sweep.table, error);
    if (ok) {
        ok = missing_points_run(&sweep, asked_workers, error);
        log_progress("%s", "");
        ok &= sweep_table_finish(&sweep.table, ok ? error : &(Error){0});
        if (options.html_path)
            ok &= sweep_page_save(&sweep.table, options.source, options.html_path,
                                  ok ? error : &(Error){0});
        outcome_show(&sweep);
        sweep_replay_print(&sweep.table, options.source);
    }
    scenario_free(&sweep.largest);
    sweep_table_free(&sweep.table);
    free(sweep.is_checked);
    json_decref(sweep.inputs);
    json_decref(sweep.notes);
    json_decref(sweep.compiled);
    return ok;
}
