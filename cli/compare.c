// qfleet compare

#include <math.h>

#include "cli/command.h"
#include "monitor/compare/comparison.h"
#include "monitor/compare/pairing.h"
#include "monitor/report/page.h"

typedef struct {
    char **paths;
    int count;
    double threshold_percent;
    Style style;
    const char *html_path;
} Arguments;

enum { OPTION_THRESHOLD = 256, OPTION_HTML, OPTION_STYLE };

static const struct argp_option options[] = {
    {"threshold", OPTION_THRESHOLD, "PERCENT", 0,
     "The least change that counts (default: 5, or as benchmarked)", 0},
    {"html", OPTION_HTML, "FILE", 0, "Also write a page of every run, and of the changes", 0},
    {"json", OPTION_STYLE + STYLE_JSON, NULL, 0, "Print JSON", 0},
    {"markdown", OPTION_STYLE + STYLE_MARKDOWN, NULL, 0, "Print Markdown", 0},
    {"csv", OPTION_STYLE + STYLE_CSV, NULL, 0, "Print CSV, a row for each metric", 0},
    {0},
};

static error_t option_parse(int option, char *value, struct argp_state *state) {
    Arguments *arguments = state->input;
    if (option == OPTION_THRESHOLD) {
        arguments->threshold_percent =
            option_number(state, "--threshold", value, (Bounds){0, 1000, false});
    } else if (option == OPTION_HTML) {
        arguments->html_path = option_page_path(value);
    } else if (option > OPTION_STYLE && option <= OPTION_STYLE + STYLE_JSON) {
        if (arguments->style != STYLE_TEXT)
            argp_error(state, "choose one of --json, --markdown and --csv");
        arguments->style = (Style)(option - OPTION_STYLE);
    } else if (option == ARGP_KEY_ARGS) {
        arguments->paths = state->argv + state->next;
        arguments->count = state->argc - state->next;
    } else if (option == ARGP_KEY_SUCCESS && arguments->count < 2) {
        argp_error(state, "name at least two reports or folders");
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

// The page shows the runs that were compared.
static void page_extend(json_t *page, const RunSet *base, const RunSet *new, json_t *comparison,
                        bool is_first) {
    RunSet sides[2];
    run_sets_pair(base, new, &sides[0], &sides[1]);
    if (is_first)
        comparison_page_add(page, &sides[0], NULL);
    comparison_page_add(page, &sides[1], comparison);
    run_set_free(&sides[0]);
    run_set_free(&sides[1]);
}

int command_compare(int argc, char **argv) {
    const struct argp parser = {
        options, option_parse, "BASE NEW [MORE...]",
        .doc = "Compare runs: each argument is a JSON report or a folder of them, and each is set "
               "against the first.\vExits 0 for PASS, 1 for FAIL and 2 for WARN.\n"
               "Example: qfleet compare before/ after/"};
    Arguments arguments = {.threshold_percent = NAN};
    argp_parse(&parser, argc, argv, 0, NULL, &arguments);
    json_t *comparisons = json_array();
    RunSet base;
    Error error;
    bool ok = run_set_load(&base, arguments.paths[0], &error);
    json_t *page = comparison_page_begin();
    for (int i = 1; ok && i < arguments.count; i++) {
        RunSet new;
        ok = run_set_load(&new, arguments.paths[i], &error);
        if (ok) {
            json_t *comparison = comparison_make(&base, &new, arguments.threshold_percent);
            json_array_append_new(comparisons, comparison);
            page_extend(page, &base, &new, comparison, i == 1);
        }
        run_set_free(&new);
    }
    if (ok)
        comparisons_print(comparisons, arguments.style, stdout);
    ok =
        ok && (!arguments.html_path || json_save_as(page, page_print, arguments.html_path, &error));
    json_decref(page);
    const int status = ok ? (int)comparisons_verdict(comparisons) : command_fail(&error);
    run_set_free(&base);
    json_decref(comparisons);
    return status;
}
