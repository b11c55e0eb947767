// qfleet bench

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "bench/baseline.h"
#include "bench/revisions.h"
#include "bench/scaling.h"
#include "cli/command.h"
#include "cli/scenario_arguments.h"
#include "comms/process/stop_signals.h"
#include "monitor/compare/comparison.h"
#include "sim/hosts/placement.h"

// X(identifier, flag, argument, help)
#define BENCH_OPTIONS(X)                                                                           \
    X(EXEC, "exec", "COMMAND", "Time a shell's command line, in place of a scenario")              \
    X(RUNS, "runs", "N",                                                                           \
      "Timed runs, after one to warm up (default: 10; 3 with --scaling; in a comparison, until "   \
      "it is clear)")                                                                              \
    X(BUDGET, "budget", "SECONDS",                                                                 \
      "Start no run that would end later (default: 50 in a comparison)")                           \
    X(PROFILE, "profile", "WHAT", "functions, memory, all or, of a scenario, kernels; repeatable") \
    X(WORLDS, "worlds", "N", "Replace the scenario's worlds; with --scaling, the most to try")     \
    X(STEPS, "steps", "N", "Control steps in each run, in place of the scenario's duration")       \
    X(OUT, "out", "DIR", "Where reports and history.csv go (default: logs)")                       \
    X(JSON, "json", NULL, "Print JSON")                                                            \
    X(SAVE_BASELINE, "save-baseline", "NAME",                                                      \
      "Keep the throughput for this hardware and scenario")                                        \
    X(BASELINE, "baseline", "NAME", "Judge the throughput against a saved one")                    \
    X(BASELINES, "baselines", "DIR", "Where baselines are kept (default: baselines)")              \
    X(WARN_BELOW, "warn-below", "PERCENT", "Of the baseline's throughput (default: 95)")           \
    X(FAIL_BELOW, "fail-below", "PERCENT", "Of the baseline's throughput (default: 90)")           \
    X(AGAINST, "against", "OTHER_QFLEET", "Run in pairs with another binary, and compare with it") \
    X(AGAINST_EXEC, "against-exec", "COMMAND", "With --exec, likewise with another command")       \
    X(IN_TURNS, "in-turns", NULL, "Never run both at once, as when they share a port or a file")   \
    X(THRESHOLD, "threshold", "PERCENT",                                                           \
      "In a comparison, the least change that counts (default: 5)")                                \
    X(COMMIT, "commit", "REV", "Build that revision of qfleet, and benchmark it")                  \
    X(NIGHTLY, "nightly", NULL, "Likewise for each commit that is not yet in the history")         \
    X(SINCE, "since", "REV", "With --nightly, only the commits after this one")                    \
    X(SCALING, "scaling", NULL, "From 16 to a million cars, on each backend and device")

enum { FIRST_OPTION = 256 };
#define OPTION_ENUMERATOR(ID, ...) OPTION_##ID,
#define OPTION_ROW(ID, flag, argument, help)                                                       \
    {flag, FIRST_OPTION + OPTION_##ID, argument, 0, help, 0},
typedef enum { BENCH_OPTIONS(OPTION_ENUMERATOR) OPTION_COUNT } Option;

// Released abbreviations, which --against-exec would spoil.
#define ABBREVIATIONS(X) X("a") X("ag") X("aga") X("agai") X("again") X("agains")
#define AGAINST_ROW(flag)                                                                          \
    {flag, FIRST_OPTION + OPTION_AGAINST, "OTHER_QFLEET", OPTION_HIDDEN, NULL, 0},
static const struct argp_option options[] = {BENCH_OPTIONS(OPTION_ROW)
                                                 ABBREVIATIONS(AGAINST_ROW){0}};

typedef struct {
    ScenarioArguments scenario;
    const char *given[OPTION_COUNT]; // NULL where not
    BenchOptions bench;
    Path against;
    double worlds, steps; // 0 where not given
} Arguments;

static void combinations_check(const char *const *given, struct argp_state *state) {
    static const Option needs[][2] = {{OPTION_WARN_BELOW, OPTION_BASELINE},
                                      {OPTION_FAIL_BELOW, OPTION_BASELINE},
                                      {OPTION_AGAINST_EXEC, OPTION_EXEC},
                                      {OPTION_SINCE, OPTION_NIGHTLY}};
    static const Option clashes[][2] = {{OPTION_NIGHTLY, OPTION_COMMIT},
                                        {OPTION_NIGHTLY, OPTION_SAVE_BASELINE},
                                        {OPTION_SCALING, OPTION_COMMIT},
                                        {OPTION_SCALING, OPTION_NIGHTLY},
                                        {OPTION_SCALING, OPTION_AGAINST},
                                        {OPTION_SCALING, OPTION_BASELINE},
                                        {OPTION_SCALING, OPTION_SAVE_BASELINE},
                                        {OPTION_SCALING, OPTION_BUDGET},
                                        {OPTION_SCALING, OPTION_PROFILE},
                                        {OPTION_WORLDS, OPTION_EXEC},
                                        {OPTION_STEPS, OPTION_EXEC},
                                        {OPTION_AGAINST, OPTION_EXEC},
                                        {OPTION_COMMIT, OPTION_EXEC},
                                        {OPTION_NIGHTLY, OPTION_EXEC},
                                        {OPTION_SCALING, OPTION_EXEC}};
    static const Option of_comparisons[] = {OPTION_THRESHOLD, OPTION_IN_TURNS};
    const Option against = given[OPTION_EXEC] ? OPTION_AGAINST_EXEC : OPTION_AGAINST;
    for (size_t i = 0; i < COUNT_OF(needs); i++)
        if (given[needs[i][0]] && !given[needs[i][1]])
            argp_error(state, "--%s needs --%s", options[needs[i][0]].name,
                       options[needs[i][1]].name);
    for (size_t i = 0; i < COUNT_OF(clashes); i++)
        if (given[clashes[i][0]] && given[clashes[i][1]])
            argp_error(state, "--%s does not go with --%s", options[clashes[i][0]].name,
                       options[clashes[i][1]].name);
    for (size_t i = 0; i < COUNT_OF(of_comparisons); i++)
        if (given[of_comparisons[i]] && !given[against])
            argp_error(state, "--%s needs --%s", options[of_comparisons[i]].name,
                       options[against].name);
}

static void exec_check(const Arguments *arguments, struct argp_state *state) {
    const ScenarioArguments *scenario = &arguments->scenario;
    if (scenario->config_given)
        argp_error(state,
                   "'%s' does not go with --exec, which takes the whole command line in quotes",
                   scenario->config);
    if (scenario->count)
        argp_error(state, "%s does not go with --exec", scenario->overrides[0].source);
    for (const Option *option = (const Option[]){OPTION_EXEC, OPTION_AGAINST_EXEC, OPTION_COUNT};
         *option != OPTION_COUNT; option++) {
        const char *line = arguments->given[*option];
        if (line && !line[strspn(line, " \t\n")])
            argp_error(state, "--%s needs a command", options[*option].name);
    }
}

static void profiles_check(const Arguments *arguments, struct argp_state *state) {
    static const char *const kinds[] = {"kernels", "functions", "memory", "all", NULL};
    const char *const *allowed = arguments->given[OPTION_EXEC] ? kinds + 1 : kinds;
    const json_t *profiles = arguments->bench.workload.profiles;
    for (size_t i = 0; i < json_array_size(profiles); i++) {
        const char *what = json_string_value(json_array_get(profiles, i));
        if (text_index(allowed, what) < 0)
            argp_error(state, "--profile cannot be '%s'; choose from %s", what,
                       text_list(allowed).text);
    }
}

static double number_of(struct argp_state *state, Option option, Bounds bounds, double usual) {
    const char *text = ((const Arguments *)state->input)->given[option];
    return text ? option_number(state, text_format("--%s", options[option].name).text, text, bounds)
                : usual;
}

static void numbers_read(Arguments *arguments, struct argp_state *state) {
    const char *const *given = arguments->given;
    const Bounds percent = {0, 1000, false};
    BenchOptions *bench = &arguments->bench;
    bench->against = given[given[OPTION_EXEC] ? OPTION_AGAINST_EXEC : OPTION_AGAINST];
    bench->in_turns = given[OPTION_IN_TURNS];
    bench->runs = (int)number_of(state, OPTION_RUNS, (Bounds){1, MAX_RUNS, true},
                                 bench->against          ? 0
                                 : given[OPTION_SCALING] ? 3
                                                         : 10);
    bench->budget_is_given = given[OPTION_BUDGET];
    bench->budget_s = number_of(state, OPTION_BUDGET, (Bounds){0, 1e9, false},
                                bench->runs ? INFINITY : USUAL_BUDGET_S);
    bench->threshold_percent = number_of(state, OPTION_THRESHOLD, percent, USUAL_THRESHOLD_PERCENT);
    bench->warn_percent = number_of(state, OPTION_WARN_BELOW, percent, 95);
    bench->fail_percent =
        number_of(state, OPTION_FAIL_BELOW, percent, fmin(90, bench->warn_percent));
    bench->out_folder = given[OPTION_OUT] ? given[OPTION_OUT] : "logs";
    if (given[OPTION_AGAINST] && !strchr(bench->against, '/') && file_is_regular(bench->against)) {
        arguments->against = path_format("./%s", bench->against); // or it would be sought in PATH
        bench->against = arguments->against.text;
    }
    arguments->worlds =
        number_of(state, OPTION_WORLDS, (Bounds){given[OPTION_SCALING] ? 2 : 1, MAX_CARS, true}, 0);
    arguments->steps = number_of(state, OPTION_STEPS, (Bounds){1, 1e9, true}, 0);
}

static error_t option_parse(int option, char *value, struct argp_state *state) {
    Arguments *arguments = state->input;
    if (option == ARGP_KEY_INIT) {
        state->child_inputs[0] = &arguments->scenario;
    } else if (option >= FIRST_OPTION && option < FIRST_OPTION + OPTION_COUNT) {
        arguments->given[option - FIRST_OPTION] = value ? value : "";
        if (option == FIRST_OPTION + OPTION_PROFILE)
            json_append_text(arguments->bench.workload.profiles, value);
    } else if (option == ARGP_KEY_END) {
        combinations_check(arguments->given, state);
        if (arguments->given[OPTION_EXEC])
            exec_check(arguments, state);
        profiles_check(arguments, state);
        numbers_read(arguments, state);
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

// An option may replace what the file says, but not what the same command line does.
static bool key_is_free(const Scenario *scenario, Key key, const char *option, Error *error) {
    const Origin origin = scenario->settings.of[key].origin;
    return !settings_given(&scenario->settings, key) || origin.line ||
           FAIL(error, STATUS_USAGE, "%s does not go with %s, which sets %s itself", origin.source,
                option, key_specs[key].path);
}

// Steps become a duration by way of the control rate, so the scenario is read again with that.
static bool scenario_prepare(Arguments *arguments, Scenario *scenario, Error *error) {
    ScenarioArguments *given = &arguments->scenario;
    if (arguments->worlds > 0 && !arguments->given[OPTION_SCALING])
        scenario_arguments_add_flag(given, "--worlds", "worlds", arguments->given[OPTION_WORLDS]);
    const bool scaling = arguments->given[OPTION_SCALING];
    bool ok = scenario_arguments_load(given, scenario, error) &&
              (arguments->steps == 0 || key_is_free(scenario, KEY_DURATION, "--steps", error)) &&
              (!scaling || (key_is_free(scenario, KEY_DURATION, "--scaling", error) &&
                            key_is_free(scenario, KEY_VEHICLES, "--scaling", error) &&
                            key_is_free(scenario, KEY_WORLDS, "--scaling", error)));
    if (ok && scaling && qf_in_city(&scenario->job.model))
        return FAIL(error, STATUS_USAGE,
                    "--scaling multiplies worlds, and a city is one world; leave it out, and "
                    "compare --backend or --workers over several benchmarks");
    if (ok && arguments->steps > 0) {
        const double duration_s =
            arguments->steps / settings_number(&scenario->settings, KEY_CONTROL_RATE);
        scenario_free(scenario);
        scenario_arguments_add_flag(given, "--steps", "duration",
                                    text_format("%.15g", duration_s).text);
        ok = scenario_arguments_load(given, scenario, error);
    }
    if (ok && settings_number(&scenario->settings, KEY_DURATION) == 0 && !scaling &&
        !scenario->job.city.ends_when_empty)
        return REFUSE(error, BLAME(&scenario->settings, KEY_DURATION),
                      "a benchmark must end; give --steps or a duration");
    return ok && placement_check(scenario, error);
}

static bool baseline_locate(const Arguments *arguments, Option option, Path *path,
                            const char **located, Error *error) {
    const char *folder =
        arguments->given[OPTION_BASELINES] ? arguments->given[OPTION_BASELINES] : "baselines";
    *located = arguments->given[option] ? path->text : NULL;
    return !*located || baseline_path(folder, arguments->given[option], path, error);
}

static json_t *mode_run(const Arguments *arguments, const Scenario *scenario, JsonPrinter **print,
                        Error *error) {
    const BenchOptions *bench = &arguments->bench;
    const char *const *given = arguments->given;
    char self[PATH_MAX];
    const char *binary = realpath("/proc/self/exe", self) ? self : "/proc/self/exe";
    Path repository;
    *print = given[OPTION_SCALING]   ? scaling_print
             : given[OPTION_NIGHTLY] ? nightly_print
                                     : bench_print;
    if (given[OPTION_SCALING])
        return scaling_run(bench, binary, scenario,
                           arguments->worlds > 0 ? (int)arguments->worlds : SCALING_MOST_WORLDS,
                           arguments->steps, error);
    if (!given[OPTION_COMMIT] && !given[OPTION_NIGHTLY])
        return bench_run(bench, binary, path_format("%s", bench->out_folder),
                         given[OPTION_EXEC] ? working_commit().text : NULL, error);
    if (!repository_find(&repository, error))
        return NULL;
    return given[OPTION_COMMIT]
               ? revision_bench(bench, repository.text, given[OPTION_COMMIT], error)
               : nightly_bench(bench, repository.text, given[OPTION_SINCE], error);
}

int command_bench(int argc, char **argv) {
    const struct argp parser = {
        options, option_parse, "[CONFIG]",
        "Time a scenario (default: bench-10k) on the fast clock, or any command, in fresh "
        "processes.\v"
        "Exits 0 for PASS, 1 for FAIL and 2 for WARN.\n"
        "Example: qfleet bench --against ./qfleet-before\n"
        "Example: qfleet bench --exec 'python3 new.py' --against-exec 'python3 old.py'",
        .children = (struct argp_child[]){{.argp = &scenario_argp}, {0}}};
    Arguments arguments = {.scenario.config = "bench-10k", .bench.workload.profiles = json_array()};
    argp_parse(&parser, argc, argv, 0, NULL, &arguments);
    BenchOptions *bench = &arguments.bench;
    const char *command = arguments.given[OPTION_EXEC];
    Scenario scenario;
    Path baselines[2];
    Error error;
    json_t *result = NULL;
    JsonPrinter *print = NULL;
    if ((command || scenario_prepare(&arguments, &scenario, &error)) &&
        baseline_locate(&arguments, OPTION_BASELINE, &baselines[0], &bench->baseline, &error) &&
        baseline_locate(&arguments, OPTION_SAVE_BASELINE, &baselines[1], &bench->save_baseline,
                        &error) &&
        bench_prepare(bench, &error)) {
        stop_signals_block(); // they are taken between steps, so that worktrees are removed
        bench->scenario_name = command ? command : settings_text(&scenario.settings, KEY_NAME);
        bench->workload =
            (Workload){arguments.scenario.path.text, scenario_arguments_list(&arguments.scenario),
                       command, bench->workload.profiles};
        result = mode_run(&arguments, &scenario, &print, &error);
    }
    if (result)
        (arguments.given[OPTION_JSON] ? json_print : print)(result, stdout);
    const int status = result ? (int)verdict_of(result) : command_fail(&error);
    json_decref(result);
    json_decref(bench->workload.settings);
    json_decref(bench->workload.profiles);
    if (!command)
        scenario_free(&scenario);
    scenario_arguments_free(&arguments.scenario);
    return status;
}
