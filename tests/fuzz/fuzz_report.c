// A JSON file, read as a report and as a baseline. The report is printed, and compared in every
// style. So that a side can have several runs, each item under "others" is laid over a copy of it.

#include <string.h>

#include "base/memory.h"
#include "bench/baseline.h"
#include "fuzz.h"
#include "monitor/compare/comparison.h"
#include "monitor/report/report.h"

#define SMALL                                                                                      \
    "{\"format\": 1, \"host\": {\"cores\": 2}, \"run\": {\"status\": \"completed\", \"notes\": "   \
    "[\"a\"], \"fingerprint\": \"1\", \"config\": {\"seed\": 1}, \"inputs\": {}}, \"metrics\": {}"

void target_write_seeds(void) {
    seed_add_file("tests/data/report-format-1.json");
    seed_end();
    seed_add_file("tests/data/baseline-format-1.json");
    seed_end();
    seed_add_text(SMALL ", \"baselines\": [{\"hardware\": {\"processor\": null, \"cores\": 2, "
                        "\"backend\": null, \"device\": null}, \"scenario\": {\"seed\": 1}, "
                        "\"throughput\": 5}]}");
    seed_end();
    seed_add_text(SMALL ", \"others\": [{\"run\": {\"fingerprint\": \"2\"}}, "
                        "{\"metrics\": {\"a\": 1}}, {\"run\": {\"command\": [\"ls\"]}}]}");
    seed_end();
    for (int seeds_differ = 0; seeds_differ < 2; seeds_differ++) {
        seed_add_text(SMALL ", \"others\": [");
        for (int run = 0; run < 10; run++)
            seed_add_text(text_format("%s{\"run\": {\"config\": {\"seed\": %d}}, \"metrics\": "
                                      "{\"%s\": %d, \"%s\": %d, \"timer.a.p50_ms\": 0.%d}}",
                                      run ? ", " : "", seeds_differ ? run / 2 : 1,
                                      metric_specs[METRIC_THROUGHPUT].name,
                                      100 + run % 2 * 50 + run, metric_specs[METRIC_MIN_GAP].name,
                                      1 + run % 2, run)
                              .text);
        seed_add_text("]}");
        seed_end();
    }
}

static char *printed;
static size_t printed_size;

static FILE *page_open(void) {
    return memory_required(open_memstream(&printed, &printed_size));
}

// The sanitizers let NULL pass for a string, which glibc prints as "(null)".
static void page_check(FILE *page, bool may_say_null) {
    fclose(page);
    REQUIRE(may_say_null || !strstr(printed, "(null)"));
    free(printed);
}

static void sides_compare(const json_t *report, FILE *page) {
    const json_t *others = json_object_get(report, "others");
    json_t *runs[2] = {json_array(), json_array()};
    for (size_t i = 0; i < json_array_size(others) && i < MAX_RUNS; i++) {
        json_t *run = json_deep_copy(report);
        json_object_update_recursive(run, json_array_get(others, i));
        json_array_append_new(runs[i % 2], run);
    }
    RunSet sides[3] = {run_set_of("even", runs[0]), run_set_of("odd", runs[1])};
    REQUIRE(run_set_load(&sides[2], "input.json", &(Error){0}));
    json_t *comparisons = json_array();
    const bool has_both = json_array_size(runs[1]);
    for (int side = has_both ? 1 : 2; side < 3; side++) { // the second makes it a trend
        json_array_append_new(comparisons, comparison_make(&sides[has_both ? 0 : 2], &sides[side],
                                                           USUAL_THRESHOLD_PERCENT));
        for (Style style = STYLE_TEXT; style <= STYLE_JSON; style++)
            comparisons_print(comparisons, style, page);
    }
    REQUIRE(comparisons_verdict(comparisons) <= STATUS_WARN);
    json_decref(comparisons);
    for (size_t i = 0; i < COUNT_OF(sides); i++)
        run_set_free(&sides[i]);
    json_decref(runs[0]);
    json_decref(runs[1]);
}

void target_run(Span input) {
    file_offer("input", input);
    Error error = {0};
    json_t *report = report_load("input.json", &error);
    if (report) {
        char *text = json_to_text(report);
        FILE *page = page_open();
        report_print(report, page);
        sides_compare(report, page);
        page_check(page, strstr(text, "(null"));
        free(text);
    } else {
        refusal_check(&error);
    }
    json_t *usual = json_loads(SMALL "}", 0, NULL);
    json_t *entry = baseline_find("input.json", usual, &error);
    if (!entry)
        refusal_check(&error);
    json_decref(entry);
    json_decref(usual);
    json_decref(report);
}
