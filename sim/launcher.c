#include "sim/launcher.h"

#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/log.h"
#include "comms/child.h"
#include "monitor/collector.h"
#include "monitor/report.h"
#include "sim/placement.h"
#include "sim/recorder.h"
#include "sim/recording.h"
#include "sim/run_profiles.h"
#include "sim/supervisor.h"

typedef struct {
    Scenario *scenario;
    const LaunchOptions *options;
    uint64_t began_ns;
    Placement placement;
    Path folder; // private to the run
    Recorder *recorder;
    LaunchResult result;
} Launcher;

static bool outputs_differ(const LaunchOptions *options, Error *error) {
    const char *record = options->record_path;
    const char *trace = options->trace_path;
    const bool same = record && trace && text_equal(basename(record), basename(trace)) &&
                      (text_equal(record, trace) ||
                       file_is_same(path_folder(record).text, path_folder(trace).text));
    return !same || FAIL(error, STATUS_USAGE, "--record and --trace name the same file");
}

static json_t *report_for(const Scenario *scenario) {
    const Job *job = &scenario->job;
    json_t *report = report_begin(settings_text(&scenario->settings, KEY_NAME));
    json_t *run = json_object_get(report, "run");
    json_set_figure(run, "vehicles", job->plan.topology.vehicles);
    json_set_figure(run, "worlds", job->plan.worlds);
    json_set_figure(run, "ticks", 0);
    json_set_figure(run, "route_length_m", job->route.length_m);
    json_object_set_new(run, "config", settings_to_json(&scenario->settings));
    json_object_set(run, "inputs", scenario->inputs);
    json_object_set(run, "notes", scenario->notes);
    return report;
}

static json_t *buffers_to_json(const Job *job, const Placement *placement) {
    json_t *list = json_array();
    for (Buffer buffer = 0; buffer < BUFFER_COUNT; buffer++) {
        const double bytes = (double)placement->buffer_bytes[buffer];
        json_array_append_new(
            list, json_pack("{ss so so}", "name", buffer_names[buffer], "bytes", json_figure(bytes),
                            "bytes_per_car",
                            json_figure(bytes / job->plan.worlds / job->plan.topology.vehicles)));
    }
    return list;
}

static json_t *briefing_for(const Launcher *launcher, json_t *report) {
    const Job *job = &launcher->scenario->job;
    json_t *run = json_object_get(report, "run");
    json_set_text(run, "backend", backend_names[job->backend]);
    json_set_text(run, "device", launcher->placement.device_name.text);
    json_set_figure(run, "workers", job->plan.workers);
    json_object_set_new(run, "profiled", json_boolean(job_is_profiled(job)));
    json_object_set_new(run, "recorded", json_boolean(job->recording));
    json_set_figure(run, "predicted_memory_bytes", launcher->placement.memory_bytes);
    json_object_set_new(report, "buffers", buffers_to_json(job, &launcher->placement));
    json_t *kernels = json_array();
    for (int kernel = 0; kernel < KERNEL_COUNT; kernel++)
        json_array_append_new(kernels, json_string(kernel_names[kernel]));
    return json_pack("{sO si sI sf sb sf so sb}", "report", report, "planned_ticks", job->ticks,
                     "began_ns", (json_int_t)launcher->began_ns, "other_cpu_s",
                     process_children_cpu_s(), "realtime", job->realtime, "tick_s", job->tick_s,
                     "kernel_names", kernels, "monitoring", job->monitoring);
}

// For a run whose end no monitor has written down, or whose report has gained profiles.
static void report_end_here(LaunchResult *result) {
    Error error;
    report_end(result->report, result->ending.status, result->ending.message);
    if (!report_save(result->report, result->stem.text, &error) &&
        result->ending.status == STATUS_OK)
        result->ending = error;
}

static void fleet_run(Launcher *launcher) {
    LaunchResult *result = &launcher->result;
    const json_t *notes = launcher->scenario->notes;
    for (size_t i = 0; i < json_array_size(notes); i++)
        log_line("note: %s", json_string_value(json_array_get(notes, i)));
    result->report = report_for(launcher->scenario);
    json_t *briefing = briefing_for(launcher, result->report);
    const bool reported =
        report_save(result->report, result->stem.text, &result->ending) &&
        job_save(&launcher->scenario->job, path_join(launcher->folder.text, JOB_FILE).text,
                 &result->ending) &&
        file_replace(path_join(launcher->folder.text, STEM_FILE).text, result->stem.text,
                     strlen(result->stem.text), &result->ending) &&
        supervisor_run(&launcher->scenario->job, launcher->folder.text, briefing, &result->ending);
    json_decref(briefing);
    const Path rescued = path_join(launcher->folder.text, RESCUE_FILE);
    const bool unsaved = file_exists(rescued.text);
    json_t *written = report_load(
        unsaved ? rescued.text : path_format("%s.json", result->stem.text).text, &(Error){0});
    if (written) {
        json_decref(result->report);
        result->report = written;
    }
    if (!reported && result->ending.status == STATUS_OK)
        error_fill(&result->ending, STATUS_FAILED, "the monitor could not write the final report");
    const Job *job = &launcher->scenario->job;
    const bool profiled = job_is_profiled(job);
    const ProfilePlaces places = {launcher->folder.text, result->stem.text,
                                  launcher->options->trace_path, launcher->began_ns};
    Error error;
    if (profiled && !run_profiles_write(job, places, result->report, &error) &&
        !result->ending.message[0])
        result->ending = error;
    if (!reported || unsaved || profiled)
        report_end_here(result);
}

static void launch(Launcher *launcher) {
    Scenario *scenario = launcher->scenario;
    const LaunchOptions *options = launcher->options;
    LaunchResult *result = &launcher->result;
    Error *error = &result->ending;
    if (!placement_check(scenario, error) || !outputs_differ(options, error) ||
        !scenario_check_output(scenario, options->record_path, error) ||
        !scenario_check_output(scenario, options->trace_path, error) ||
        !folder_prepare(options->out_folder, error))
        return;

    Probe probe = {0};
    int device = 0;
    const int stop_signal = placement_wants_probe(scenario, &device)
                                ? probe_in_child(device, &scenario->job, &probe)
                                : 0;
    if (stop_signal) {
        if (!report_reserve(options->out_folder, &result->stem, error))
            return;
        *error = (Error){.status = status_of_signal(stop_signal)};
        result->report = report_for(scenario);
        report_end_here(result);
        return;
    }
    if (!placement_choose(scenario, &probe, &launcher->placement, error) ||
        !folder_make_private(&launcher->folder, error))
        return;
    if (options->record_path)
        launcher->recorder =
            recorder_start(&scenario->job, launcher->folder.text, options->record_path, error);
    if ((launcher->recorder || !options->record_path) &&
        report_reserve(options->out_folder, &result->stem, error))
        fleet_run(launcher);
}

LaunchResult launcher_run(Scenario *scenario, const LaunchOptions *options) {
    Launcher launcher = {.scenario = scenario, .options = options, .began_ns = clock_now_ns()};
    const char *monitoring = getenv("QFLEET_MONITORING");
    Job *job = &scenario->job;
    job->kernel_features = job->model.features | TRIAL_FEATURES;
    job->recording = options->record_path;
    if (job->recording)
        recording_choose_links(scenario);
    job->tracing = options->trace_path;
    job->profile_kernels = options->profile_kernels;
    job->profile_functions = options->profile_functions;
    job->profile_memory = options->profile_memory;
    job->monitoring = job_is_profiled(job) || !monitoring || !text_equal(monitoring, "off");
    if (!scenario->job.monitoring)
        scenario_note(scenario,
                      "QFLEET_MONITORING=off, so nothing is timed or sampled during the run");
    prctl(PR_SET_NAME, LAUNCHER_NAME);
    stop_signals_block();
    log_start();
    launch(&launcher);
    if (launcher.recorder)
        recorder_stop(launcher.recorder);
    if (launcher.folder.text[0])
        folder_remove(launcher.folder.text);
    log_stop();
    return launcher.result;
}
