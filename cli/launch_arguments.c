#include "cli/launch_arguments.h"

#include "monitor/report/report.h"

enum {
    OPTION_OUT = 3000,
    OPTION_RECORD,
    OPTION_JSON,
    OPTION_PROFILE,
    OPTION_TRACE,
    OPTION_SERVE,
    OPTION_NO_REPORT,
    OPTION_HTML,
    OPTION_TRIPS
};

static const struct argp_option options[] = {
    {"out", OPTION_OUT, "DIR", 0, "Where reports go (default: logs)", 0},
    {"no-report", OPTION_NO_REPORT, NULL, 0, "Print the result, and leave no report's files", 0},
    {"html", OPTION_HTML, "FILE", 0, "Also write the run's page here", 0},
    {"record", OPTION_RECORD, "FILE", 0,
     "Write every car of the first world at every tick: as CSV, or if FILE ends in .mcap, with "
     "scans and the map for Foxglove",
     0},
    {"r",
     .flags = OPTION_ALIAS | OPTION_HIDDEN}, // a released abbreviation, which --rank would spoil
    {"trips", OPTION_TRIPS, "FILE.csv", 0, "Write a row for each trip that ends in a city", 0},
    {"profile", OPTION_PROFILE, "WHAT", 0, "kernels, functions, memory or all; repeatable", 0},
    {"trace", OPTION_TRACE, "FILE.json", 0, "Write a timeline of all processes, for Perfetto", 0},
    {"t",
     .flags = OPTION_ALIAS | OPTION_HIDDEN}, // these two are released, and --trips would spoil them
    {"tr", .flags = OPTION_ALIAS | OPTION_HIDDEN},
    {"serve", OPTION_SERVE, "PORT", 0, "Serve a live page and /metrics on loopback; 0 picks a port",
     0},
    {"json", OPTION_JSON, NULL, 0, "Print the JSON report, and nothing else", 0},
    {0},
};

void profile_choose(ProfileChoice *profile, const char *what, struct argp_state *state) {
    const bool all = text_equal(what, "all");
    const bool kernels = all || text_equal(what, "kernels");
    const bool functions = all || text_equal(what, "functions");
    const bool memory = all || text_equal(what, "memory");
    if (!kernels && !functions && !memory)
        argp_error(state, "--profile cannot be '%s'; choose kernels, functions, memory or all",
                   what);
    profile->kernels |= kernels;
    profile->functions |= functions;
    profile->memory |= memory;
}

static void out_folder_settle(LaunchArguments *arguments, struct argp_state *state) {
    LaunchOptions *given = &arguments->options;
    if (arguments->saves_no_report && given->out_folder)
        argp_error(state, "--no-report writes nothing into --out; leave out one of them");
    if (arguments->saves_no_report && (given->profile.functions || given->profile.memory))
        argp_error(state, "--profile puts its files beside the report, so leave out --no-report");
    if (!arguments->saves_no_report && !given->out_folder)
        given->out_folder = "logs";
}

static error_t option_parse(int option, char *value, struct argp_state *state) {
    LaunchArguments *arguments = state->input;
    switch (option) {
    case ARGP_KEY_INIT:
        *arguments = (LaunchArguments){.options = {.serve_port = -1}};
        return 0;
    case OPTION_OUT:
        arguments->options.out_folder = value;
        return 0;
    case OPTION_NO_REPORT:
        arguments->saves_no_report = true;
        return 0;
    case OPTION_HTML:
        arguments->options.html_path = option_page_path(value);
        return 0;
    case ARGP_KEY_END:
        out_folder_settle(arguments, state);
        return 0;
    case OPTION_RECORD:
        arguments->options.record_path = value;
        return 0;
    case OPTION_TRIPS:
        arguments->options.trips_path = value;
        return 0;
    case OPTION_PROFILE:
        profile_choose(&arguments->options.profile, value, state);
        return 0;
    case OPTION_TRACE:
        arguments->options.trace_path = value;
        return 0;
    case OPTION_SERVE:
        arguments->options.serve_port =
            (int)option_number(state, "--serve", value, (Bounds){0, UINT16_MAX, true});
        return 0;
    case OPTION_JSON:
        arguments->json = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp launch_argp = {.options = options, .parser = option_parse};

int launch_result_print(const LaunchResult *result, bool json) {
    if (result->report && json) {
        json_print(result->report, stdout);
    } else if (result->report) {
        report_print_summary(result->report, stdout);
        const json_t *files = json_object_get(json_object_get(result->report, "run"), "files");
        const bool is_saved =
            json_is_string(json_object_get(json_object_get(result->report, "run"), "file"));
        if (is_saved && file_exists(path_format("%s.txt", result->stem.text).text))
            printf("  report       %s.txt and .json\n", path_printable(result->stem.text).text);
        if (is_saved && file_exists(path_format("%s.html", result->stem.text).text))
            printf("  replay       %s.html\n", path_printable(result->stem.text).text);
        for (size_t i = 0; i < json_array_size(files); i++)
            printf("  profile      %s\n",
                   path_printable(json_string_value(json_array_get(files, i))).text);
    }
    fflush(stdout);
    return result->ending.message[0] ? command_fail(&result->ending) : (int)result->ending.status;
}
