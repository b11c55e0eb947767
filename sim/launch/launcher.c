#include "sim/launch/launcher.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/log.h"
#include "base/output.h"
#include "monitor/report/page.h"
#include "monitor/report/report.h"
#include "monitor/service/collector.h"
#include "monitor/service/server.h"
#include "sim/launch/remedies.h"
#include "sim/launch/run_info.h"
#include "sim/launch/run_profiles.h"
#include "sim/launch/supervisor.h"
#include "sim/recording/city_scene.h"
#include "sim/recording/recorder.h"
#include "sim/recording/recording.h"
#include "sim/recording/replay_capture.h"
#include "sim/recording/trip_table.h"
#include "sim/recording/wall_scene.h"
#include "sim/scenario/outputs.h"

typedef struct {
    Scenario *scenario;
    const LaunchOptions *options;
    uint64_t began_ns;
    Rendezvous rendezvous; // of the ranks that are left
    RunContext run_context;
    Coordinator *coordinator; // NULL on one host
    HostResources here, *host_resources;
    Placement placement;
    Recorder *recorder;
    int listener; // with --serve, or -1
    int port;     // of that
    CheckpointCollector collector;
    Recoveries recoveries;
    LaunchResult result;
} Launcher;

static bool outputs_differ(const LaunchOptions *options, Error *error) {
    const char *record = options->record_path;
    const char *trace = options->trace_path;
    const char *page = options->html_path;
    const char *trips = options->trips_path;
    if (trips && ((record && path_is_same(trips, record)) ||
                  (trace && path_is_same(trips, trace)) || (page && path_is_same(trips, page))))
        return FAIL(error, STATUS_USAGE,
                    "--trips names the same file as --record, --trace or --html");
    if (page && ((record && path_is_same(page, record)) || (trace && path_is_same(page, trace))))
        return FAIL(error, STATUS_USAGE, "--html names the same file as --record or --trace");
    return !record || !trace || !path_is_same(record, trace) ||
           FAIL(error, STATUS_USAGE, "--record and --trace name the same file");
}

// A report that is not to be left passes from the monitor to the launcher in the run's own folder.
static const char *report_folder(const Launcher *launcher) {
    const char *chosen = launcher->options->out_folder;
    return chosen ? chosen : launcher->run_context.folder.path.text;
}

// What has happened to checkpoints is known only here, so it is added at the start and at the end.
static void report_add_checkpoints(Launcher *launcher) {
    json_t *run = json_object_get(launcher->result.report, "run");
    const json_t *notes = launcher->scenario->notes;
    checkpoint_collector_report(&launcher->collector, run);
    recoveries_report(&launcher->recoveries, run);
    for (size_t i = 0; i < json_array_size(notes); i++)
        if (!json_list_has(json_object_get(run, "notes"), json_array_get(notes, i)))
            json_array_append(json_object_get(run, "notes"), json_array_get(notes, i));
}

// After a recovery it takes the place of the earlier one.
static void report_start(Launcher *launcher) {
    LaunchResult *result = &launcher->result;
    json_t *earlier = result->report;
    result->report = run_info_report(launcher->scenario);
    json_t *run = json_object_get(result->report, "run");
    if (earlier)
        json_object_set(run, "started",
                        json_object_get(json_object_get(earlier, "run"), "started"));
    json_decref(earlier);
    if (launcher->options->out_folder)
        json_set_text(run, "file", path_format("%s.json", result->stem.text).text);
    report_add_checkpoints(launcher);
}

static bool stem_reserve(Launcher *launcher, Error *error) {
    return (launcher->options->out_folder && launcher->result.stem.text[0]) ||
           report_reserve(report_folder(launcher), &launcher->result.stem, error);
}

// For a run whose end no monitor has written down, or whose report has gained profiles.
static void report_end_here(Launcher *launcher) {
    LaunchResult *result = &launcher->result;
    Error error;
    report_end(result->report, result->ending.status, result->ending.message);
    if (!report_save(result->report, result->stem.text, &error)) {
        if (result->ending.status == STATUS_OK)
            result->ending = error;
        return;
    }
    const char *folder = launcher->run_context.folder.path.text;
    json_t *page_data =
        folder[0] ? json_load_file(path_join(folder, PAGE_DATA_FILE).text, 0, NULL) : NULL;
    if (!page_save_report(result->report, page_data, result->stem.text, &error))
        log_line("%s", error.message);
    json_decref(page_data);
}

static void report_unstarted(Launcher *launcher) {
    LaunchResult *result = &launcher->result;
    const char *folder = launcher->options->out_folder;
    if (folder && !stem_reserve(launcher, &(Error){0}))
        return;
    report_start(launcher);
    if (folder)
        report_end_here(launcher);
    else
        report_end(result->report, result->ending.status, result->ending.message);
}

// A run whose monitor has left no page gets one without the replay.
static bool page_copy(const LaunchResult *result, const char *path, Error *error) {
    size_t size = 0;
    char *text =
        file_read_text(path_format("%s.html", result->stem.text).text, INT32_MAX, &size, error);
    json_t *page = text ? NULL : page_of_report(result->report, NULL);
    const bool ok =
        text ? output_save(path, text, size, error) : json_save_as(page, page_print, path, error);
    json_decref(page);
    free(text);
    return ok;
}

static bool final_file_write(const Launcher *launcher, Error *error) {
    Output output;
    const Path path = path_join(launcher->run_context.folder.path.text, FINAL_FILE);
    char *text = json_print_to_text(launcher->result.report, json_print_line);
    const bool ok = output_open(&output, path.text, 0, error) &&
                    output_append(&output, text, strlen(text), error);
    output_close(&output);
    free(text);
    return ok;
}

static void results_hand_over(Launcher *launcher) {
    LaunchResult *result = &launcher->result;
    const LaunchOptions *options = launcher->options;
    Error error;
    bool ok = !options->html_path || page_copy(result, options->html_path, &error);
    if (!options->out_folder && job_has_programs(&launcher->scenario->job))
        ok &= final_file_write(launcher, &error);
    if (!ok && result->ending.status == STATUS_OK)
        result->ending = error;
}

// Keeps room for the final report, should the disk fill up. The file has no name, so it cannot be
// left behind. Not every file system can do this.
static int disk_space_reserve(const char *folder) {
    enum { RESERVE_BYTES = 1 << 20 };
    const int file = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    if (file >= 0)
        fallocate(file, 0, 0, RESERVE_BYTES);
    return file;
}

static Outcome fleet_supervise(Launcher *launcher, json_t *profiles) {
    LaunchResult *result = &launcher->result;
    const Job *job = &launcher->scenario->job;
    const char *folder = launcher->run_context.folder.path.text;
    json_t *setup = run_info_monitor_setup(
        job, &launcher->placement, launcher->host_resources,
        launcher->coordinator ? coordinator_rank_table(launcher->coordinator) : NULL,
        result->report, launcher->began_ns);
    wall_scene_add(json_object_get(setup, "scene"), &launcher->scenario->walls);
    city_scene_add_ids(json_object_get(setup, "scene"), job, launcher->scenario->edge_ids);
    json_set_figure(setup, "listener", launcher->listener);
    json_object_set_new(setup, "is_amended",
                        json_boolean(job_is_profiled(job) || launcher->options->conclude ||
                                     job->run.checkpoint_ticks));
    json_set_figure(setup, "remedies", remedies_open(launcher->scenario, launcher->host_resources));
    // After a recovery the disk may be full, and that is no reason to give up.
    const bool ok = (report_save(result->report, result->stem.text, &result->ending) ||
                     launcher->recoveries.list) &&
                    job_save(job, path_join(folder, JOB_FILE).text, &result->ending) &&
                    output_save(path_join(folder, STEM_FILE).text, result->stem.text,
                                strlen(result->stem.text), &result->ending) &&
                    (launcher->options->out_folder ||
                     output_save(path_join(folder, FINAL_FILE).text, "", 0, &result->ending));
    if (ok && launcher->coordinator)
        coordinator_assign(launcher->coordinator, job);
    const int reserve = disk_space_reserve(report_folder(launcher));
    const SupervisedRun run = {job,
                               &launcher->run_context,
                               launcher->coordinator,
                               setup,
                               profiles,
                               reserve,
                               launcher->listener,
                               scenario_hang_hint(launcher->scenario),
                               launcher->options->conclude != NULL,
                               &launcher->collector,
                               &launcher->recoveries};
    const Outcome outcome = ok ? supervisor_run(run, &result->ending) : RUN_UNREPORTED;
    if (reserve >= 0)
        close(reserve);
    json_decref(setup);
    return outcome;
}

// Returns whether that has changed how the run ended.
static bool recording_end(Launcher *launcher) {
    Error *ending = &launcher->result.ending;
    Recorder *recorder = launcher->recorder;
    const bool has_completed = ending->status == STATUS_OK;
    Error error;
    launcher->recorder = NULL;
    if (!recorder || recorder_stop(recorder, has_completed, &error))
        return false;
    if (has_completed)
        *ending = error;
    else
        log_line("%s", error.message);
    return has_completed;
}

// Returns whether the run is to go back to a checkpoint.
static bool fleet_run(Launcher *launcher) {
    LaunchResult *result = &launcher->result;
    const char *folder = launcher->run_context.folder.path.text;
    const int sampler = run_profiles_begin(launcher->scenario, folder);
    scenario_notes_log(launcher->scenario);
    report_start(launcher);
    if (launcher->listener >= 0)
        run_info_add_port(result->report, launcher->port);
    json_t *profiles = json_array();
    const Outcome outcome = fleet_supervise(launcher, profiles);
    const bool reported = outcome == RUN_REPORTED;
    if (outcome == RUN_GOES_BACK) {
        recording_end(launcher);
        json_decref(profiles);
        return true;
    }
    scenario_notes_log(launcher->scenario);
    const Path rescued = path_join(folder, RESCUE_FILE);
    const bool unsaved = file_exists(rescued.text);
    json_t *written = report_load(
        unsaved ? rescued.text : path_format("%s.json", result->stem.text).text, &(Error){0});
    if (written) {
        json_decref(result->report);
        result->report = written;
    }
    if (!reported && result->ending.status == STATUS_OK)
        error_fill(&result->ending, STATUS_FAILED, "the monitor could not write the final report");
    const bool unrecorded = recording_end(launcher);
    const Job *job = &launcher->scenario->job;
    const bool profiled = job_is_profiled(job);
    const ProfilePlaces places = {result->stem.text, launcher->options->trace_path,
                                  launcher->began_ns, folder, sampler};
    Error error;
    if (profiled && !run_profiles_write(job, profiles, places, result->report, &error) &&
        !result->ending.message[0])
        result->ending = error;
    const LaunchOptions *options = launcher->options;
    const bool amended =
        options->conclude && options->conclude(options->conclude_context, &result->ending);
    report_add_checkpoints(launcher);
    if (!reported || unsaved || unrecorded || profiled || amended || job->run.checkpoint_ticks)
        report_end_here(launcher);
    results_hand_over(launcher);
    json_decref(profiles);
    return false;
}

// Finds out what the hosts have. That can take long, so an end here leaves a report.
static bool hosts_survey(Launcher *launcher, Error *error) {
    const Scenario *scenario = launcher->scenario;
    if (launcher->coordinator) {
        launcher->host_resources = coordinator_resources(launcher->coordinator);
        return coordinator_survey(launcher->coordinator, scenario, error);
    }
    if (launcher->host_resources == &launcher->here) // as before a recovery
        return true;
    launcher->here = host_resources_here();
    launcher->host_resources = &launcher->here;
    return placement_probe(scenario, &launcher->here.probe, error);
}

static bool serving_prepare(Launcher *launcher, Error *error) {
    int port = launcher->options->serve_port;
    if (port < 0)
        return true;
    launcher->listener = server_listen(&port, error);
    launcher->port = port;
    if (launcher->listener >= 0)
        log_line("Watch at %s", server_url(port).text);
    return launcher->listener >= 0;
}

static bool launch_check(Launcher *launcher, Error *error) {
    Scenario *scenario = launcher->scenario;
    const LaunchOptions *options = launcher->options;
    return placement_check(scenario, error) && outputs_differ(options, error) &&
           (!options->record_path || recording_prepare(scenario, options->record_path, error)) &&
           (!options->trips_path || trip_table_check(scenario, error)) &&
           output_suits(options->record_path, scenario, error) &&
           output_suits(options->trips_path, scenario, error) &&
           output_suits(options->trace_path, scenario, error) &&
           (!options->out_folder || folder_prepare(options->out_folder, error)) &&
           serving_prepare(launcher, error);
}

static bool recording_start(Launcher *launcher, Error *error) {
    static const KeptPart nothing[RECORDED_COUNT];
    const LaunchOptions *options = launcher->options;
    if (!options->record_path && !options->trips_path)
        return true;
    launcher->recorder = recorder_start(
        launcher->scenario, launcher->run_context.folder.path.text, options->record_path,
        options->trips_path, options->checkpointing ? options->checkpointing->start.kept : nothing,
        error);
    return launcher->recorder;
}

// A rank that dies as the rest meet again is one fault more.
static bool survey_failure_is_undone(Launcher *launcher) {
    Error *cause = &launcher->result.ending;
    Fault fault = {*cause, launcher->scenario->job.run.first_tick};
    const bool is_undone =
        launcher->recoveries.list && launcher->coordinator &&
        (cause->status == STATUS_FAILED || cause->status == STATUS_UNAVAILABLE) &&
        recoveries_admit(&launcher->recoveries, &launcher->collector, &fault);
    *cause = fault.cause;
    return is_undone;
}

// From the job's first tick, on the ranks that there are. Returns whether the run is to go back to
// a checkpoint.
static bool launch(Launcher *launcher) {
    Scenario *scenario = launcher->scenario;
    const Job *job = &scenario->job;
    RunContext *run_context = &launcher->run_context;
    Error *error = &launcher->result.ending;
    bool ok = job->run.hosts == 1 ||
              run_context_open(run_context, 0, (Spread){MAX_WORKERS, job->run.hosts}, error);
    if (ok && job->run.hosts > 1)
        launcher->coordinator = coordinator_make(&launcher->rendezvous, run_context);
    bool is_surveyed = !ok || hosts_survey(launcher, error);
    ok = ok && is_surveyed &&
         placement_spread(scenario, launcher->host_resources, &launcher->placement, error) &&
         (job->run.hosts > 1 || run_context_open(run_context, 0, job_spread(job), error));
    if (ok && launcher->coordinator)
        is_surveyed =
            coordinator_weigh(launcher->coordinator, scenario, &launcher->placement, error);
    if (ok && is_surveyed && recording_start(launcher, error) && stem_reserve(launcher, error))
        return fleet_run(launcher);
    if (!is_surveyed && survey_failure_is_undone(launcher))
        return true;
    if (!is_surveyed || launcher->recoveries.list)
        report_unstarted(launcher);
    return false;
}

// Every process but the launchers starts anew, in a new folder, so nothing of before is in flight.
static bool going_back_prepare(Launcher *launcher) {
    Checkpointing *checkpointing = launcher->options->checkpointing;
    Job *job = &launcher->scenario->job;
    job->run.hosts = launcher->rendezvous.size = coordinator_regroup(launcher->coordinator);
    launcher->coordinator = NULL;
    launcher->rendezvous.wait_s = fmin(launcher->rendezvous.wait_s, REGROUP_WAIT_S);
    if (launcher->run_context.signals.received) // for the next context to answer
        kill(getpid(), launcher->run_context.signals.received);
    run_context_close(&launcher->run_context);
    if (!checkpointing_go_back(checkpointing, launcher->scenario, &launcher->result.ending)) {
        report_unstarted(launcher);
        return false;
    }
    job->run.first_tick = checkpointing->start.checkpoint.tick;
    recoveries_add(&launcher->recoveries, launcher->scenario);
    return true;
}

LaunchResult launcher_report_unstarted(Scenario *scenario, const LaunchOptions *options,
                                       const Error *ending) {
    Launcher launcher = {.scenario = scenario, .options = options, .result.ending = *ending};
    if (!options->out_folder || folder_prepare(options->out_folder, &(Error){0}))
        report_unstarted(&launcher);
    return launcher.result;
}

LaunchResult launcher_run(Scenario *scenario, const LaunchOptions *options) {
    Launcher launcher = {.scenario = scenario,
                         .options = options,
                         .began_ns = clock_now_ns() - scenario->reading_ns,
                         .rendezvous = *options->rendezvous,
                         .collector = {options->checkpointing, .scenario = scenario},
                         .listener = -1};
    const char *monitoring = getenv("QFLEET_MONITORING");
    Job *job = &scenario->job;
    job->run.kernel_features = job->model.features | TRIAL_FEATURES;
    job->run.hosts = options->rendezvous->size;
    job->run.first_tick = options->checkpointing ? options->checkpointing->origin_tick : 0;
    job->run.recording = options->record_path;
    job->run.lists_trips = options->trips_path;
    job->run.tracing = options->trace_path;
    job->run.profile_kernels = options->profile.kernels;
    job->run.profile_functions = options->profile.functions;
    job->run.profile_memory = options->profile.memory;
    job->run.monitoring = job_is_profiled(job) || options->serve_port >= 0 || !monitoring ||
                          !text_equal(monitoring, "off");
    job->run.replayed_cars = job->run.monitoring ? replay_capture_car_count(job) : 0;
    if (!job->run.monitoring)
        scenario_note(scenario,
                      "QFLEET_MONITORING=off, so nothing is timed or sampled during the run");
    run_context_enter(options->rendezvous->is_launched);
    log_start();
    if (launch_check(&launcher, &launcher.result.ending))
        while (launch(&launcher) && going_back_prepare(&launcher))
            continue;
    recording_end(&launcher); // of a run that never began
    if (launcher.listener >= 0)
        close(launcher.listener);
    coordinator_finish(launcher.coordinator, &launcher.result.ending);
    run_context_close(&launcher.run_context);
    checkpoint_collector_free(&launcher.collector);
    json_decref(launcher.recoveries.list);
    log_stop();
    return launcher.result;
}
