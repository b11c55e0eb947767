// qfleet report

#include <math.h>
#include <string.h>

#include "cli/command.h"
#include "monitor/metrics/own_metrics.h"
#include "monitor/report/amendment.h"
#include "monitor/report/page.h"
#include "monitor/report/report.h"

typedef struct {
    const char *path, *html_path;
    char *metric;
    const char *better;
    bool replaces, json;
} Arguments;

enum { OPTION_METRIC = 256, OPTION_BETTER, OPTION_REPLACE, OPTION_JSON, OPTION_HTML };

static const struct argp_option options[] = {
    {"metric", OPTION_METRIC, "NAME=VALUE", 0, "Add a metric of your own to its files", 0},
    {"better", OPTION_BETTER, "WAY", 0, "Of that metric: lower or higher", 0},
    {"replace", OPTION_REPLACE, NULL, 0, "Let it replace a metric of the same name", 0},
    {"json", OPTION_JSON, NULL, 0, "Print the JSON report in place of the text", 0},
    {"html", OPTION_HTML, "FILE", 0, "Also write it as a page, without the replay", 0},
    {0},
};

static void arguments_check(const Arguments *arguments, struct argp_state *state) {
    if (arguments->metric && (!strchr(arguments->metric, '=') || !arguments->better))
        argp_error(state, "give a metric as --metric NAME=VALUE --better lower, or higher");
    const int stem = (int)strlen(arguments->path) - (int)strlen(".json");
    if (arguments->html_path && text_ends_with(arguments->path, ".json") &&
        file_is_same(arguments->html_path, path_format("%.*s.html", stem, arguments->path).text))
        argp_error(state,
                   "--html would replace the run's own page and its replay; give it a new name");
    if (!arguments->metric && (arguments->better || arguments->replaces))
        argp_error(state, "--better and --replace need --metric NAME=VALUE");
}

static error_t option_parse(int option, char *value, struct argp_state *state) {
    Arguments *arguments = state->input;
    if (option == OPTION_METRIC && arguments->metric)
        argp_error(state, "add one metric at a time");
    else if (option == OPTION_METRIC)
        arguments->metric = value;
    else if (option == OPTION_BETTER)
        arguments->better = value;
    else if (option == OPTION_REPLACE)
        arguments->replaces = true;
    else if (option == OPTION_JSON)
        arguments->json = true;
    else if (option == OPTION_HTML)
        arguments->html_path = option_page_path(value);
    else if (option == ARGP_KEY_ARG && !arguments->path)
        arguments->path = value;
    else if (option == ARGP_KEY_END && !arguments->path)
        argp_error(state, "name a report's .json file");
    else if (option == ARGP_KEY_END)
        arguments_check(arguments, state);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static json_t *metric_add(const Arguments *arguments, Error *error) {
    const char *equals = strrchr(arguments->metric, '=');
    const Text name = text_format("%.*s", (int)(equals - arguments->metric), arguments->metric);
    double value = NAN;
    const bool is_number = text_to_number(equals + 1, &value);
    json_t *metric = own_metric_make(name.text, is_number ? value : NAN, arguments->better, error);
    json_t *report =
        metric ? report_amend(arguments->path, metric, arguments->replaces, error) : NULL;
    json_decref(metric);
    return report;
}

int command_report(int argc, char **argv) {
    const struct argp parser = {
        options, option_parse, "REPORT.json",
        .doc = "Print a saved report, or add a metric of your own to it for 'qfleet compare' to "
               "judge.\v"
               "Example: qfleet report run.json --metric energy_wh=1.7 --better lower"};
    Arguments arguments = {0};
    argp_parse(&parser, argc, argv, 0, NULL, &arguments);
    Error error;
    json_t *report =
        arguments.metric ? metric_add(&arguments, &error) : report_load(arguments.path, &error);
    if (!report)
        return command_fail(&error);
    (arguments.json ? json_print : report_print)(report, stdout);
    json_t *page = arguments.html_path ? page_of_report(report, NULL) : NULL;
    const bool ok = !page || json_save_as(page, page_print, arguments.html_path, &error);
    json_decref(page);
    json_decref(report);
    return ok ? STATUS_OK : command_fail(&error);
}
