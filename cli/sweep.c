// qfleet sweep

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "cli/command.h"
#include "cli/scenario_arguments.h"
#include "sim/sweep/sweep.h"
#include "sim/sweep/sweep_page.h"

typedef struct {
    ScenarioArguments scenario;
    SweepPlan plan;
    SweepOptions sweep;
} Arguments;

enum { OPTION_VARY = 256, OPTION_SEEDS, OPTION_CSV, OPTION_HTML, OPTION_SHARD };

static const struct argp_option options[] = {
    {"vary", OPTION_VARY, "KEY=VALUES", 0, "A,B,C or FROM:TO:COUNT; repeat it for a grid", 0},
    {"seeds", OPTION_SEEDS, "N", 0, "Worlds at each point (default: the scenario's)", 0},
    {"csv", OPTION_CSV, "FILE", 0, "Write the table here, and resume it (default: standard output)",
     0},
    {"html", OPTION_HTML, "FILE", 0, "Also write a page: curves for one key, a heat map for two",
     0},
    {"shard", OPTION_SHARD, "I/N", 0, "Run only part I of N; count from 0 or from 1", 0},
    {0},
};

static void shard_parse(SweepOptions *sweep, const char *text, struct argp_state *state) {
    const int length = (int)strcspn(text, "/");
    if (!text[length])
        argp_error(state, "--shard is I/N, such as 3/10");
    const double count = option_number(state, "N of --shard", text + length + 1,
                                       (Bounds){1, MAX_SWEEP_POINTS, true});
    const double index = option_number(
        state, "I of --shard", text_format("%.*s", length, text).text, (Bounds){0, count, true});
    sweep->shard_count = (int32_t)count;
    sweep->shard = (int32_t)index % sweep->shard_count;
}

static error_t option_parse(int option, char *value, struct argp_state *state) {
    Arguments *arguments = state->input;
    Error error;
    switch (option) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &arguments->scenario;
        return 0;
    case OPTION_VARY:
        if (!sweep_plan_add(&arguments->plan, value, &error))
            exit(command_fail(&error));
        return 0;
    case OPTION_SEEDS:
        scenario_arguments_add_flag(&arguments->scenario, "--seeds", key_specs[KEY_WORLDS].path,
                                    value);
        return 0;
    case OPTION_CSV:
        arguments->sweep.csv_path = value;
        return 0;
    case OPTION_HTML:
        arguments->sweep.html_path = option_page_path(value);
        return 0;
    case OPTION_SHARD:
        shard_parse(&arguments->sweep, value, state);
        return 0;
    case ARGP_KEY_END:
        if (!arguments->plan.axis_count)
            argp_error(state, "name a key to vary, such as --vary v2v.loss=0,0.1,0.2");
        if (arguments->sweep.html_path && arguments->plan.point_count > MAX_PAGE_POINTS)
            argp_error(state, "--html shows at most %d points, and this sweep has %d",
                       MAX_PAGE_POINTS, arguments->plan.point_count);
        if (arguments->sweep.html_path && arguments->sweep.csv_path &&
            path_is_same(arguments->sweep.html_path, arguments->sweep.csv_path))
            argp_error(state, "--csv and --html name the same file");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

int command_sweep(int argc, char **argv) {
    const struct argp parser = {
        options, option_parse, "CONFIG",
        "Run a scenario at every point of a grid, and write a CSV row of exact results for each.\v"
        "Example: qfleet sweep emergency-braking --vary v2v.loss=0:0.9:10 --seeds 100 --csv "
        "loss.csv",
        .children = (struct argp_child[]){{.argp = &scenario_argp}, {0}}};
    Arguments arguments = {.sweep.shard_count = 1};
    argp_parse(&parser, argc, argv, 0, NULL, &arguments);
    if (getenv("QFLEET_OWNER_PID")) // the Python package, whose thread waits for the table
        prctl(PR_SET_PDEATHSIG, SIGTERM);
    json_t *assignments = scenario_arguments_list(&arguments.scenario);
    arguments.sweep.source = (SweepSource){arguments.scenario.config, assignments};
    Settings base;
    Error error;
    const bool ok = scenario_arguments_read(&arguments.scenario, &base, &error) &&
                    sweep_run(&arguments.plan, &base, arguments.sweep, &error);
    const int status = ok ? STATUS_OK : error.message[0] ? command_fail(&error) : (int)error.status;
    json_decref(assignments);
    settings_free(&base);
    sweep_plan_free(&arguments.plan);
    scenario_arguments_free(&arguments.scenario);
    return status;
}
