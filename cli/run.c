// qfleet run

#include "cli/cluster_arguments.h"
#include "cli/command.h"
#include "monitor/report/report.h"
#include "sim/launch/launcher.h"
#include "sim/launch/remote_launcher.h"

typedef struct {
    ScenarioArguments scenario;
    ClusterArguments cluster;
    LaunchOptions launch;
    bool json, needs_programs;
} Arguments;

enum {
    OPTION_OUT = 256,
    OPTION_RECORD,
    OPTION_JSON,
    OPTION_PROFILE,
    OPTION_TRACE,
    OPTION_SERVE,
    OPTION_NEED_PROGRAMS
};

static const struct argp_option options[] = {
    {"out", OPTION_OUT, "DIR", 0, "Where reports go (default: logs)", 0},
    {"record", OPTION_RECORD, "FILE.csv", 0, "Write every car of world 0 at every tick", 0},
    {"r",
     .flags = OPTION_ALIAS | OPTION_HIDDEN}, // a released abbreviation, which --rank would spoil
    {"profile", OPTION_PROFILE, "WHAT", 0, "kernels, functions, memory or all; repeatable", 0},
    {"trace", OPTION_TRACE, "FILE.json", 0, "Write a timeline of all processes, for Perfetto", 0},
    {"serve", OPTION_SERVE, "PORT", 0, "Serve a live page and /metrics on loopback; 0 picks a port",
     0},
    {"json", OPTION_JSON, NULL, 0, "Print the JSON report, and nothing else", 0},
    {"need-programs", OPTION_NEED_PROGRAMS, NULL, 0,
     "Wait for a program; refuse a route that has no external car", 0},
    {0},
};

static void profile_choose(LaunchOptions *launch, const char *what, struct argp_state *state) {
    const bool all = text_equal(what, "all");
    const bool kernels = all || text_equal(what, "kernels");
    const bool functions = all || text_equal(what, "functions");
    const bool memory = all || text_equal(what, "memory");
    if (!kernels && !functions && !memory)
        argp_error(state, "--profile cannot be '%s'; choose kernels, functions, memory or all",
                   what);
    launch->profile_kernels |= kernels;
    launch->profile_functions |= functions;
    launch->profile_memory |= memory;
}

static error_t option_parse(int option, char *value, struct argp_state *state) {
    Arguments *arguments = state->input;
    switch (option) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &arguments->scenario;
        state->child_inputs[1] = &arguments->cluster;
        return 0;
    case OPTION_OUT:
        arguments->launch.out_folder = value;
        return 0;
    case OPTION_RECORD:
        arguments->launch.record_path = value;
        return 0;
    case OPTION_PROFILE:
        profile_choose(&arguments->launch, value, state);
        return 0;
    case OPTION_TRACE:
        arguments->launch.trace_path = value;
        return 0;
    case OPTION_SERVE:
        arguments->launch.serve_port =
            (int)option_number(state, "--serve", value, (Bounds){0, UINT16_MAX, true});
        return 0;
    case OPTION_NEED_PROGRAMS:
        arguments->needs_programs = true;
        return 0;
    case OPTION_JSON:
        arguments->json = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static int result_print(const LaunchResult *result, bool json) {
    if (result->report && json) {
        json_print(result->report, stdout);
    } else if (result->report) {
        report_print_summary(result->report, stdout);
        const json_t *files = json_object_get(json_object_get(result->report, "run"), "files");
        if (file_exists(path_format("%s.txt", result->stem.text).text))
            printf("  report       %s.txt and .json\n", path_printable(result->stem.text).text);
        if (file_exists(path_format("%s.html", result->stem.text).text))
            printf("  replay       %s.html\n", path_printable(result->stem.text).text);
        for (size_t i = 0; i < json_array_size(files); i++)
            printf("  profile      %s\n",
                   path_printable(json_string_value(json_array_get(files, i))).text);
    }
    fflush(stdout);
    return result->ending.message[0] ? command_fail(&result->ending) : (int)result->ending.status;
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
        .children = (struct argp_child[]){
            {.argp = &scenario_argp}, {&cluster_argp, 0, "Over many hosts:", 1}, {0}}};
    Arguments arguments = {.launch = {.out_folder = "logs", .serve_port = -1}};
    argp_parse(&parser, argc, argv, 0, NULL, &arguments);
    Rendezvous rendezvous;
    Scenario scenario = {0};
    LaunchResult result = {0};
    arguments.launch.rendezvous = &rendezvous;
    const bool ok = cluster_arguments_resolve(&arguments.cluster, &rendezvous, &result.ending);
    if (ok && rendezvous.rank > 0)
        result.ending = remote_launcher_run(&rendezvous);
    else if (ok && scenario_load(&arguments, &scenario, &result.ending))
        result = launcher_run(&scenario, &arguments.launch);
    const int status = result_print(&result, arguments.json);
    json_decref(result.report);
    scenario_free(&scenario);
    scenario_arguments_free(&arguments.scenario);
    return status;
}
