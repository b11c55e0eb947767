// qfleet run

#include "cli/cluster_arguments.h"
#include "cli/launch_arguments.h"
#include "sim/launch/remote_launcher.h"

typedef struct {
    ScenarioArguments scenario;
    ClusterArguments cluster;
    LaunchArguments launch;
    bool needs_programs;
} Arguments;

enum { OPTION_NEED_PROGRAMS = 256 };

static const struct argp_option options[] = {
    {"need-programs", OPTION_NEED_PROGRAMS, NULL, 0,
     "Wait for a program; refuse a route that has no external car", 0},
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
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static bool scenario_load(Arguments *arguments, Scenario *scenario, Error *error) {
    Job *job = &scenario->job;
    if (!scenario_arguments_load(&arguments->scenario, scenario, error))
        return false;
    job->run.is_managed = arguments->needs_programs && !job->has_external_cars;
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
