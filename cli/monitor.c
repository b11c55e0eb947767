// qfleet monitor

#include <math.h>
#include <sys/param.h>

#include "cli/command.h"
#include "cli/monitor_exec.h"
#include "monitor/live/dashboard.h"
#include "monitor/live/discovery.h"
#include "monitor/live/live_line.h"
#include "monitor/metrics/columns.h"
#include "monitor/platform/system.h"
#include "monitor/report/report.h"

typedef enum { MODE_SNAPSHOT, MODE_REALTIME, MODE_QCAR, MODE_EXEC } Mode;

typedef struct {
    Mode mode;
    bool json;
    double seconds, interval_s; // NaN unless given
    const char *out_folder;
    ProfileChoice profile;
    char **command;
} Arguments;

enum { OPTION_JSON = 256, OPTION_INTERVAL, OPTION_OUT, OPTION_PROFILE };

static const struct argp_option options[] = {
    {"json", OPTION_JSON, NULL, 0, "Print JSON; for realtime, a line for each fleet and sample", 0},
    {"interval", OPTION_INTERVAL, "SECONDS", 0, "realtime: between samples (default: 1)", 0},
    {"out", OPTION_OUT, "DIR", 0, "exec: where the report goes (default: logs)", 0},
    {"profile", OPTION_PROFILE, "WHAT", 0,
     "exec: of Python, its functions, memory or all; repeatable", 0},
    {0},
};

static void word_parse(Arguments *arguments, const char *word, struct argp_state *state) {
    static const char *const modes[] = {"", "realtime", "qcar", "exec"};
    if (state->arg_num == 0) {
        for (Mode mode = MODE_REALTIME; mode <= MODE_EXEC; mode++)
            arguments->mode = text_equal(word, modes[mode]) ? mode : arguments->mode;
        if (arguments->mode == MODE_SNAPSHOT)
            argp_error(state, "unknown mode '%s'; choose realtime, qcar or exec", word);
    } else if (arguments->mode == MODE_EXEC) { // the rest is the command's
        arguments->command = &state->argv[state->next - 1];
        state->next = state->argc;
    } else if (arguments->mode == MODE_REALTIME && state->arg_num == 1) {
        arguments->seconds = option_number(state, "SECONDS", word, (Bounds){0, 1e9, false});
    } else {
        argp_error(state, "unexpected argument '%s'", word);
    }
}

static error_t option_parse(int option, char *value, struct argp_state *state) {
    Arguments *arguments = state->input;
    const bool is_exec = arguments->mode == MODE_EXEC;
    if (option == OPTION_JSON)
        arguments->json = true;
    else if (option == OPTION_INTERVAL)
        arguments->interval_s =
            option_number(state, "--interval", value, (Bounds){0.01, 3600, false});
    else if (option == OPTION_OUT)
        arguments->out_folder = value;
    else if (option == OPTION_PROFILE &&
             text_index((const char *[]){"functions", "memory", "all", NULL}, value) < 0)
        argp_error(state, "--profile cannot be '%s'; choose functions, memory or all", value);
    else if (option == OPTION_PROFILE)
        profile_choose(&arguments->profile, value, state);
    else if (option == ARGP_KEY_ARG)
        word_parse(arguments, value, state);
    else if (option != ARGP_KEY_END)
        return ARGP_ERR_UNKNOWN;
    else if (is_exec && !arguments->command)
        argp_error(state, "name the command to follow, after '--'");
    else if (is_exec && arguments->json)
        argp_error(state,
                   "exec leaves standard output to the command; read its JSON report instead");
    else if (arguments->out_folder && !is_exec)
        argp_error(state, "--out goes with exec");
    else if ((arguments->profile.functions || arguments->profile.memory) && !is_exec)
        argp_error(state, "--profile goes with exec, or with the command that starts a run");
    else if (!isnan(arguments->interval_s) && arguments->mode != MODE_REALTIME)
        argp_error(state, "--interval goes with realtime");
    return 0;
}

static int snapshot_show(bool json) {
    json_t *system = system_snapshot();
    json_t *fleets = discovery_fleets();
    json_t *snapshot =
        json_pack("{sf so so}", "time", clock_unix_s(), "system", system, "fleets", fleets);
    if (json)
        json_print(snapshot, stdout);
    else
        system_print(system, stdout);
    if (!json && !json_array_size(fleets))
        printf("\nNo fleet is running.\n");
    for (size_t i = 0; !json && i < json_array_size(fleets); i++) {
        const json_t *fleet = json_array_get(fleets, i);
        printf("\nRun %.0f\n", live_pid(fleet));
        paragraph_print(stdout, 2, live_line(fleet).text);
        columns_print(stdout, live_columns, LIVE_COLUMN_COUNT, json_object_get(fleet, "processes"));
        hosts_print(fleet, stdout);
        timers_print(fleet, stdout);
        bottlenecks_print(json_object_get(fleet, "bottlenecks"), stdout);
    }
    json_decref(snapshot);
    return STATUS_OK;
}

static void samples_print(bool json) {
    json_t *fleets = discovery_fleets();
    const Text now = text_time(time(NULL), "%T");
    if (json && !json_array_size(fleets))
        json_array_append_new(fleets, json_pack("{sf sn s{} s[] s[] s[] s[] s[]}", "time",
                                                clock_unix_s(), "run", "metrics", "hosts",
                                                "processes", "phases", "timers", "bottlenecks"));
    else if (!json_array_size(fleets))
        printf("%s no fleet is running\n", now.text);
    for (size_t i = 0; i < json_array_size(fleets); i++) {
        const json_t *fleet = json_array_get(fleets, i);
        if (json)
            json_print_line(fleet, stdout);
        else
            printf("%s run %.0f %s\n", now.text, live_pid(fleet), live_line(fleet).text);
    }
    json_decref(fleets);
}

static int realtime_show(const Arguments *arguments) {
    const uint64_t began_ns = clock_now_ns();
    const double seconds = isnan(arguments->seconds) ? 30 : arguments->seconds;
    const DashboardOptions dashboard = {
        isnan(arguments->interval_s) ? NS_PER_S : (uint64_t)(arguments->interval_s * 1e9),
        seconds > 0 ? began_ns + (uint64_t)(seconds * 1e9) : CLOCK_NEVER};
    int signal_number = 0;
    if (!arguments->json && dashboard_run(dashboard, &signal_number))
        return signal_number ? 128 + signal_number : STATUS_OK;
    for (uint64_t due_ns = began_ns; due_ns < dashboard.end_ns && !ferror(stdout);) {
        samples_print(arguments->json);
        fflush(stdout);
        due_ns = MAX(due_ns + dashboard.interval_ns, clock_now_ns());
        const struct timespec wake = clock_to_timespec(MIN(due_ns, dashboard.end_ns));
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &wake, NULL);
    }
    return STATUS_OK;
}

static int qcar_show(bool json) {
    static const TextColumn columns[] = {
        {"run", "run", UNIT_ID, false},        {"scenario", "run_name", UNIT_ID, true},
        {"role", NULL, UNIT_ID, true},         {"pid", "pid", UNIT_ID, false},
        {"CPU", "cpu_seconds", UNIT_S, false}, {"RSS", "rss_bytes", UNIT_BYTES, false},
        {"name", "name", UNIT_ID, true},       {"drives", "car_numbers", UNIT_ID, true},
        {"page", "serve_url", UNIT_ID, true}};
    json_t *processes = discovery_qcar_processes();
    if (json)
        json_print(processes, stdout);
    else if (json_array_size(processes))
        columns_print(stdout, columns, COUNT_OF(columns), processes);
    else
        printf("No QCar processes are running.\n");
    json_decref(processes);
    return STATUS_OK;
}

int command_monitor(int argc, char **argv) {
    const struct argp parser = {
        options, option_parse, "\nrealtime [SECONDS]\nqcar\nexec -- COMMAND...",
        .doc = "Alone: one snapshot of the system and of each running fleet.\n"
               "realtime: watch fleets for SECONDS (default: 30; 0 until you press q).\n"
               "qcar: list qfleet's processes and other QCar programs.\n"
               "exec: run any command, and report on its process tree.\v"
               "Example: qfleet monitor realtime 30"};
    Arguments arguments = {.seconds = NAN, .interval_s = NAN};
    argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &arguments);
    switch (arguments.mode) {
    case MODE_REALTIME:
        return realtime_show(&arguments);
    case MODE_QCAR:
        return qcar_show(arguments.json);
    case MODE_EXEC:
        return monitor_exec(arguments.command, arguments.out_folder ? arguments.out_folder : "logs",
                            arguments.profile);
    default:
        return snapshot_show(arguments.json);
    }
}
