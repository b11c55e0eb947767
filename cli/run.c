// qfleet run, and qfleet resume

#include <errno.h>

#include "base/memory.h"
#include "cli/cluster_arguments.h"
#include "cli/launch_arguments.h"
#include "cli/scenario_arguments.h"
#include "sim/launch/listening.h"
#include "sim/launch/remote_launcher.h"

typedef struct {
    ScenarioArguments scenario;
    ClusterArguments cluster;
    LaunchArguments launch;
    const char *listened_cars;
    bool needs_programs, has_one_world, resumes;
    CheckpointRequest checkpoints;
} Arguments;

enum { OPTION_NEED_PROGRAMS = 256, OPTION_WORLD, OPTION_LISTEN, OPTION_CHECKPOINT, OPTION_EVERY };

static const struct argp_option options[] = {
    {"world", OPTION_WORLD, "K", 0, "Run only world K, exactly as it goes in a batch or a sweep",
     0},
    {"need-programs", OPTION_NEED_PROGRAMS, NULL, 0,
     "Wait for a program; refuse a route that has no external car", 0},
    {"n", .flags = OPTION_ALIAS | OPTION_HIDDEN}, // released, and --no-report would spoil it
    {"listen", OPTION_LISTEN, "CARS", 0,
     "Wait for a program that listens for these built-in cars, such as 1,2 or all", 0},
    {"checkpoint", OPTION_CHECKPOINT, "DIR", 0,
     "Save the run there as it goes and when it ends, and recover from faults", 0},
    {"checkpoint-every", OPTION_EVERY, "SECONDS", 0,
     "Of simulated time (default: 60, or as before)", 0},
    {0},
};

static error_t option_parse(int option, char *value, struct argp_state *state) {
    Arguments *arguments = state->input;
    switch (option) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &arguments->scenario;
        state->child_inputs[1] = &arguments->launch;
        state->child_inputs[2] = &arguments->cluster;
        return 0;
    case OPTION_NEED_PROGRAMS:
        arguments->needs_programs = true;
        return 0;
    case OPTION_WORLD:
        arguments->has_one_world = true;
        scenario_arguments_add_flag(&arguments->scenario, "--world", key_specs[KEY_WORLDS].path,
                                    "1");
        scenario_arguments_add_flag(&arguments->scenario, "--world",
                                    key_specs[KEY_FIRST_WORLD].path, value);
        return 0;
    case OPTION_LISTEN:
        if (arguments->listened_cars)
            argp_error(state, "give --listen once, with commas between the cars");
        arguments->listened_cars = value;
        return 0;
    case OPTION_CHECKPOINT:
        arguments->checkpoints.folder = value;
        return 0;
    case OPTION_EVERY:
        arguments->checkpoints.every_s =
            option_number(state, "--checkpoint-every", value, (Bounds){1e-6, 1e8, false});
        return 0;
    case ARGP_KEY_NO_ARGS:
        if (arguments->resumes && !arguments->scenario.config)
            argp_error(state, "name the folder of a run's checkpoints");
        return 0;
    case ARGP_KEY_END:
        if (arguments->checkpoints.every_s > 0 && !arguments->checkpoints.folder &&
            !arguments->resumes)
            argp_error(state, "--checkpoint-every needs --checkpoint DIR");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

// The batch's workers may be too many for one of its worlds.
static void workers_fit(Scenario *scenario) {
    const int32_t cars = scenario->job.model.vehicles;
    if (!(settings_number(&scenario->settings, KEY_WORKERS) > cars))
        return;
    settings_complete(&scenario->settings, KEY_WORKERS, json_integer(cars));
    scenario_note(scenario, "one world has fewer cars than run.workers, so each gets a worker");
}

static bool checkpoints_load(Arguments *arguments, Scenario *scenario, Error *error) {
    CheckpointRequest *request = &arguments->checkpoints;
    ScenarioArguments *given = &arguments->scenario;
    LaunchOptions *launch = &arguments->launch.options;
    if (arguments->listened_cars || arguments->needs_programs)
        return FAIL(error, STATUS_BAD_INPUT,
                    "a run with %s cannot have checkpoints, since its program cannot be taken back "
                    "in time",
                    arguments->listened_cars ? "--listen" : "--need-programs");
    if (!arguments->resumes && !scenario_find(given->config, &given->path, error))
        return false;
    *(arguments->resumes ? &request->resumed : &request->scenario) =
        arguments->resumes ? given->config : given->path.text;
    request->overrides = given->overrides;
    request->override_count = given->count;
    request->recorded[RECORDED_CARS] = launch->record_path;
    request->recorded[RECORDED_TRIPS] = launch->trips_path;
    const bool ok = checkpointing_load(launch->checkpointing, request, scenario, error);
    const Path *recorded = launch->checkpointing->recorded;
    launch->record_path = recorded[RECORDED_CARS].text[0] ? recorded[RECORDED_CARS].text : NULL;
    launch->trips_path = recorded[RECORDED_TRIPS].text[0] ? recorded[RECORDED_TRIPS].text : NULL;
    return ok;
}

static bool scenario_load(Arguments *arguments, Scenario *scenario, Error *error) {
    Job *job = &scenario->job;
    if (!(arguments->launch.options.checkpointing
              ? checkpoints_load(arguments, scenario, error)
              : scenario_arguments_load(&arguments->scenario, scenario, error)))
        return false;
    if (qf_in_city(&job->model))
        return !(arguments->listened_cars || arguments->needs_programs) ||
               FAIL(error, STATUS_BAD_INPUT,
                    "programs cannot drive or listen to a city's cars; give network.equipped a "
                    "controller");
    if (arguments->has_one_world)
        workers_fit(scenario);
    if (arguments->listened_cars && !listening_choose(scenario, arguments->listened_cars, error))
        return false;
    job->run.is_managed = arguments->needs_programs && !job_has_programs(job);
    return !job->run.is_managed || qf_on_network(&job->model) ||
           FAIL(error, STATUS_BAD_INPUT, "%s has no external car for a program to drive",
                arguments->scenario.path.text);
}

static int launch(int argc, char **argv, bool resumes, const char *help) {
    const struct argp parser = {options, option_parse, resumes ? "DIR" : "CONFIG", help,
                                .children =
                                    (struct argp_child[]){{.argp = &scenario_argp},
                                                          {.argp = &launch_argp},
                                                          {&cluster_argp, 0, "Over many hosts:", 1},
                                                          {0}}};
    static Checkpointing checkpointing;
    Arguments arguments = {.resumes = resumes};
    if (argp_parse(&parser, argc, argv, 0, NULL, &arguments) == ENOMEM)
        memory_required(NULL);
    Rendezvous rendezvous;
    Scenario scenario = {0};
    LaunchResult result = {0};
    arguments.launch.options.rendezvous = &rendezvous;
    if (resumes || arguments.checkpoints.folder)
        arguments.launch.options.checkpointing = &checkpointing;
    const bool ok = cluster_arguments_resolve(&arguments.cluster, &rendezvous, &result.ending);
    if (ok && rendezvous.rank > 0)
        result.ending = remote_launcher_run(&rendezvous);
    else if (ok && scenario_load(&arguments, &scenario, &result.ending))
        result = launcher_run(&scenario, &arguments.launch.options);
    const int status = launch_result_print(&result, arguments.launch.json);
    json_decref(result.report);
    scenario_free(&scenario);
    checkpointing_free(&checkpointing);
    scenario_arguments_free(&arguments.scenario);
    return status;
}

int command_run(int argc, char **argv) {
    return launch(argc, argv, false,
                  "Launch a fleet from a scenario file or a named example, and write its report.\v"
                  "Example: qfleet run studio --fast --set v2v.loss=0.2 --record cars.csv");
}

int command_resume(int argc, char **argv) {
    return launch(argc, argv, true,
                  "Go on with a run from its newest checkpoint, on any workers, hosts and backend. "
                  "DIR may also be one checkpoint's file. With --set, fork a what-if from there.\v"
                  "Example: qfleet resume saved --workers 4");
}
