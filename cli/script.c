// qfleet script

#include "base/installation.h"
#include "cli/launch_arguments.h"
#include "cli/scenario_arguments.h"
#include "sim/scripts/script_run.h"

typedef struct {
    ScenarioArguments scenario;
    LaunchArguments launch;
    Scripts scripts;
} Arguments;

enum { OPTION_SETUP = 256, OPTION_SCENARIO, OPTION_PYTHON };

static const struct argp_option options[] = {
    {"setup", OPTION_SETUP, "FILE.py", 0, "Run this to its end first, to place cars and walls", 0},
    {"scenario", OPTION_SCENARIO, "CONFIG", 0,
     "A scenario file or a named example (default: the empty Studio map)", 0},
    {"python", OPTION_PYTHON, "EXE", 0,
     "The Python that runs the scripts (default: that of qfleet's virtual environment, or python3)",
     0},
    {0},
};

static error_t option_parse(int option, char *value, struct argp_state *state) {
    Arguments *arguments = state->input;
    switch (option) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &arguments->scenario;
        state->child_inputs[1] = &arguments->launch;
        return 0;
    case OPTION_SETUP:
        if (arguments->scripts.setup)
            argp_error(state, "there can be only one --setup; let it import the others");
        arguments->scripts.setup = value;
        return 0;
    case OPTION_SCENARIO:
        arguments->scenario.config = value;
        return 0;
    case OPTION_PYTHON:
        arguments->scripts.python = value;
        return 0;
    case ARGP_KEY_ARGS:
        arguments->scripts.files = state->argv + state->next;
        arguments->scripts.file_count = (size_t)(state->argc - state->next);
        return 0;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "name a Python file for each car");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

// With no scenario that is the Studio map, unless --set has described a route.
static bool settings_load(ScenarioArguments *arguments, Settings *settings, Error *error) {
    if (!scenario_arguments_read(arguments, settings, error))
        return false;
    if (scenario_has_city(settings))
        return REFUSE(error, BLAME(settings, KEY_NETWORK_FILE),
                      "scripts cannot drive a city's cars; give them a map (network.map) or a "
                      "route, or use 'qfleet run' with a controller in network.equipped");
    bool has_road = arguments->config || scenario_has_network(settings);
    for (Key key = KEY_ROUTE_MAP; key <= KEY_VEHICLES; key++)
        has_road |= settings_given(settings, key);
    return has_road ||
           settings_override(settings, "the default for scripts", "network.map=sdcs", error);
}

// pip has put numpy and pyzmq in the program's own virtual environment, which need not be active.
static Path python_default(void) {
    Path path;
    return installation_find("../pyvenv.cfg", &path) && installation_find("python3", &path)
               ? path
               : path_format("python3");
}

int command_script(int argc, char **argv) {
    const struct argp parser = {
        options, option_parse, "FILE.py...",
        "Run scripts that were written for Quanser's QCar, each as the driver of one car.\v"
        "Example: qfleet script --setup initCars.py one.py two.py --fast --duration 60",
        .children = (struct argp_child[]){{.argp = &scenario_argp}, {.argp = &launch_argp}, {0}}};
    const Path python = python_default();
    Arguments arguments = {.scenario.is_optional = true, .scripts.python = python.text};
    argp_parse(&parser, argc, argv, 0, NULL, &arguments);
    const Rendezvous alone = {.size = 1};
    arguments.launch.options.rendezvous = &alone;
    arguments.scripts.prints_to_errors = arguments.launch.json;
    Scenario scenario = {0};
    LaunchResult result = {0};
    if (settings_load(&arguments.scenario, &scenario.settings, &result.ending))
        result = script_run(&arguments.scripts, &scenario, arguments.launch.options);
    const int status = launch_result_print(&result, arguments.launch.json);
    json_decref(result.report);
    scenario_free(&scenario);
    scenario_arguments_free(&arguments.scenario);
    return status;
}
