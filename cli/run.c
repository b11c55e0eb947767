// qfleet run

#include "cli/cluster_arguments.h"
#include "cli/launch_arguments.h"
#include "sim/launch/listening.h"
#include "sim/launch/remote_launcher.h"

typedef struct {
    ScenarioArguments scenario;
    ClusterArguments cluster;
    LaunchArguments launch;
    const char *listened_cars;
    bool needs_programs, has_one_world;
} Arguments;

enum { OPTION_NEED_PROGRAMS = 256, OPTION_WORLD, OPTION_LISTEN };

static const struct argp_option options[] = {
    {"world", OPTION_WORLD, "K", 0, "Run only world K, exactly as it goes in a batch or a sweep",
     0},
    {"need-programs", OPTION_NEED_PROGRAMS, NULL, 0,
     "Wait for a program; refuse a route that has no external car", 0},
    {"n", .flags = OPTION_ALIAS | OPTION_HIDDEN}, // released, and --no-report would spoil it
    {"listen", OPTION_LISTEN, "CARS", 0,
     "Wait for a program that listens for these built-in cars, such as 1,2 or all", 0},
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

static bool scenario_load(Arguments *arguments, Scenario *scenario, Error *error) {
    Job *job = &scenario->job;
    if (!scenario_arguments_load(&arguments->scenario, scenario, error))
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

int command_run(int argc, char **argv) {
    const struct argp parser = {
        options, option_parse, "CONFIG",
        "Launch a fleet from a scenario file or a named example, and write its report.\v"
        "Example: qfleet run studio --fast --set v2v.loss=0.2 --record cars.csv",
        .children = (struct argp_child[]){{.argp = &scenario_argp},
                                          {.argp = &launch_argp},
                                          {&cluster_argp, 0, "Over many hosts:", 1},
                                          {0}}};
    Arguments arguments = {0};
    argp_parse(&parser, argc, argv, 0, NULL, &arguments);
    Rendezvous rendezvous;
    Scenario scenario = {0};
    LaunchResult result = {0};
    arguments.launch.options.rendezvous = &rendezvous;
    const bool ok = cluster_arguments_resolve(&arguments.cluster, &rendezvous, &result.ending);
    if (ok && rendezvous.rank > 0)
        result.ending = remote_launcher_run(&rendezvous);
    else if (ok && scenario_load(&arguments, &scenario, &result.ending))
        result = launcher_run(&scenario, &arguments.launch.options);
    const int status = launch_result_print(&result, arguments.launch.json);
    json_decref(result.report);
    scenario_free(&scenario);
    scenario_arguments_free(&arguments.scenario);
    return status;
}
