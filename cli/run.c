// qfleet run

#include "cli/command.h"
#include "monitor/report.h"
#include "sim/launcher.h"

typedef struct {
    ScenarioArguments scenario;
    LaunchOptions launch;
    bool json;
} Arguments;

enum { OPTION_OUT = 256, OPTION_RECORD, OPTION_JSON };

static const struct argp_option options[] = {
    {"out", OPTION_OUT, "DIR", 0, "Where reports go (default: logs)", 0},
    {"record", OPTION_RECORD, "FILE.csv", 0, "Write every car of world 0 at every tick", 0},
    {"json", OPTION_JSON, NULL, 0, "Print the JSON report, and nothing else", 0},
    {0},
};

static error_t option_parse(int option, char *value, struct argp_state *state) {
    Arguments *arguments = state->input;
    switch (option) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &arguments->scenario;
        return 0;
    case OPTION_OUT:
        arguments->launch.out_folder = value;
        return 0;
    case OPTION_RECORD:
        arguments->launch.record_path = value;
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
        printf("  report       %s.txt and .json\n", result->stem.text);
    }
    fflush(stdout);
    return result->ending.message[0] ? command_fail(&result->ending) : (int)result->ending.status;
}

int command_run(int argc, char **argv) {
    const struct argp parser = {
        options, option_parse, "CONFIG",
        "Launch a fleet from a scenario file or a named example, and write its report.\v"
        "Example: qfleet run studio --fast --set v2v.loss=0.2 --record cars.csv",
        .children = (struct argp_child[]){{.argp = &scenario_argp}, {0}}};
    Arguments arguments = {.launch.out_folder = "logs"};
    argp_parse(&parser, argc, argv, 0, NULL, &arguments);
    Scenario scenario;
    LaunchResult result = {0};
    if (scenario_arguments_load(&arguments.scenario, &scenario, &result.ending))
        result = launcher_run(&scenario, &arguments.launch);
    const int status = result_print(&result, arguments.json);
    json_decref(result.report);
    scenario_free(&scenario);
    scenario_arguments_free(&arguments.scenario);
    return status;
}
