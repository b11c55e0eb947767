#include "sim/scripts/script_run.h"

#include <errno.h>
#include <math.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "sim/scripts/conductor.h"
#include "sim/scripts/staging.h"

typedef struct {
    Conductor conductor;
    double timeout_s;
} Conclusion;

static bool file_check(const char *path, const LaunchOptions *options, Error *error) {
    if (access(path, R_OK) != 0 || file_is_folder(path))
        return FAIL(error, STATUS_BAD_INPUT, "cannot read the script %s: %s", path,
                    strerror(file_is_folder(path) ? EISDIR : errno));
    const char *outputs[] = {options->record_path, options->trace_path};
    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        if (outputs[i] && file_is_same(path, outputs[i]))
            return FAIL(error, STATUS_BAD_INPUT, "%s is a script of this run; write elsewhere",
                        path);
    return true;
}

static bool files_check(const Scripts *scripts, const LaunchOptions *options, Error *error) {
    bool ok = !scripts->setup || file_check(scripts->setup, options, error);
    for (size_t i = 0; ok && i < scripts->file_count; i++)
        ok = file_check(scripts->files[i], options, error);
    return ok;
}

// With a car for each script and nothing placed, so that a mistake in the scenario is found before
// any script runs.
static bool trial_resolve(const Staging *staging, size_t cars, Scenario *trial, Error *error) {
    json_t *seats = json_array();
    for (size_t i = 0; i < cars; i++)
        json_array_append_new(seats, json_object());
    json_t *plan = json_pack("{so}", "cars", seats);
    const bool ok =
        staging_apply(staging, plan, &trial->settings, error) && scenario_resolve(trial, error);
    json_decref(plan);
    return ok;
}

// The few cars of such a run stop in every control step, so OpenCL would only add its launches.
static void backend_prefer_native(const Scenario *trial, Settings *settings) {
    if (!trial->job.controller_files && isnan(settings_number(settings, KEY_DEVICE)))
        settings_derive(settings, KEY_BACKEND, json_string("native"), "the default for scripts");
}

// On the fast clock the worker, the launcher and the conductor only ever take turns, and to wake
// another core costs more than a turn's work. The scripts have started, and keep every core.
static void core_share(const Scenario *scenario, const Conductor *conductor) {
    const int core = sched_getcpu();
    if (scenario->job.run.realtime || settings_given(&scenario->settings, KEY_WORKERS) || core < 0)
        return;
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(core, &cores);
    sched_setaffinity(0, sizeof cores, &cores);
    sched_setaffinity(conductor->pid, sizeof cores, &cores);
}

static json_t *brief_make(const Scripts *scripts, const Staging *staging,
                          const Settings *settings) {
    json_t *files = json_array();
    for (size_t i = 0; i < scripts->file_count; i++)
        json_append_text(files, scripts->files[i]);
    return json_pack("{so so si sI sI sb si}", "files", files, "setup", json_text(scripts->setup),
                     "pid", getpid(), "external_cars", (json_int_t)staging->external_count, "seed",
                     (json_int_t)settings_number(settings, KEY_SEED), "is_fast",
                     text_equal(settings_text(settings, KEY_CLOCK), "fast"), "car_type",
                     text_equal(settings_text(settings, KEY_MODEL), "qcar1") ? 1 : 2);
}

static bool conclude(void *context, Error *ending) {
    Conclusion *conclusion = context;
    return conductor_finish(&conclusion->conductor, conclusion->timeout_s, ending);
}

LaunchResult script_run(const Scripts *scripts, Scenario *scenario, LaunchOptions options) {
    Settings *settings = &scenario->settings;
    const Text name = text_format("%s", basename(scripts->files[0]));
    settings_derive(settings, KEY_NAME, json_text(name.text), "the first script");
    settings_derive(settings, KEY_DURATION, json_integer(0), "the default for scripts");
    Conclusion conclusion = {.timeout_s = settings_number(settings, KEY_PROGRAM_TIMEOUT)};
    options.conclude = conclude;
    options.conclude_context = &conclusion;

    LaunchResult result = {0};
    Error *error = &result.ending;
    if (!files_check(scripts, &options, error) ||
        !conductor_start(&conclusion.conductor, scripts->python, scripts->prints_to_errors, error))
        return result;

    Staging staging = staging_make(settings); // while Python starts
    Scenario trial = {.settings = settings_fork(settings)};
    json_t *brief = brief_make(scripts, &staging, settings);
    json_t *plan = NULL;
    if (trial_resolve(&staging, scripts->file_count, &trial, error)) {
        backend_prefer_native(&trial, settings);
        plan = conductor_await_plan(&conclusion.conductor, brief, error);
        if (!plan)
            result = launcher_report_unstarted(&trial, &options, error);
        else if (staging_apply(&staging, plan, settings, error) &&
                 scenario_resolve(scenario, error)) {
            core_share(scenario, &conclusion.conductor);
            result = launcher_run(scenario, &options);
        }
    }
    conductor_end(&conclusion.conductor);
    json_decref(plan);
    json_decref(brief);
    scenario_free(&trial);
    staging_free(&staging);
    return result;
}
