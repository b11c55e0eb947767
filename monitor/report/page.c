#include "monitor/report/page.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/output.h"
#include "monitor/metrics/columns.h"
#include "monitor/report/report.h"
#include "monitor/report/report_verdict.h"

// From viewer/, cut where the document goes.
extern const char page_opening[], page_closing[];

json_t *page_begin(const char *view) {
    json_t *specs = json_object();
    for (const MetricSpec *spec = metric_specs; spec < metric_specs + METRIC_COUNT; spec++)
        json_object_set_new(specs, spec->name,
                            json_pack("{ss si ss}", "unit", unit_names[spec->unit], "better",
                                      spec->better, "label", metric_label(spec->name)));
    return json_pack("{ss so}", "view", view, "specs", specs);
}

// Without a '<', no text can end the script element that holds the JSON.
static int markup_escape(const char *text, size_t size, void *stream) {
    for (const char *bracket; (bracket = memchr(text, '<', size));) {
        fwrite(text, 1, (size_t)(bracket - text), stream);
        fputs("\\u003c", stream);
        size -= (size_t)(bracket + 1 - text);
        text = bracket + 1;
    }
    fwrite(text, 1, size, stream);
    return 0;
}

static void document_print(const json_t *document, FILE *stream) {
    json_dump_callback(document, markup_escape, stream, JSON_COMPACT | JSON_REAL_PRECISION(15));
}

void page_print(const json_t *document, FILE *stream) {
    fputs(page_opening, stream);
    document_print(document, stream);
    fputs(page_closing, stream);
}

bool page_may_replace(const char *path) {
    char opening[64];
    return !file_is_regular(path) || !file_read_small(path, opening, sizeof opening) ||
           strstr(opening, "class=\"qfleet\"");
}

// A copy without what can be of any size: a large scenario, and the timers past the first.
static json_t *report_thin(const json_t *report) {
    enum { MOST_CONFIG_BYTES = 100000, MOST_TIMERS = 200 };
    json_t *run = json_copy(json_object_get(report, "run"));
    if (json_dumpb(json_object_get(run, "config"), NULL, 0, JSON_COMPACT) > MOST_CONFIG_BYTES)
        json_object_set_new(run, "config", json_object());
    json_t *metrics = json_object();
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        json_set_figure(metrics, metric_specs[metric].name, metric_in(report, metric));
    json_t *timers = json_array();
    for (size_t i = 0; i < MOST_TIMERS; i++)
        json_array_append(timers, json_array_get(json_object_get(report, "timers"), i));
    json_t *thin = json_copy((json_t *)report);
    json_object_update_new(
        thin, json_pack("{so so so}", "run", run, "metrics", metrics, "timers", timers));
    return thin;
}

json_t *page_of_report(const json_t *whole, json_t *page_data) {
    json_t *report = report_thin(whole);
    const json_t *processes = json_object_get(report, "processes");
    json_t *labels = json_array();
    for (size_t i = 0; i < json_array_size(processes); i++)
        json_append_text(labels, process_label(json_array_get(processes, i)).text);
    json_t *page = page_begin("report");
    json_object_set_new(page, "report", report);
    json_object_set_new(page, "labels", labels);
    json_object_set_new(page, "on_network", json_boolean(report_is_of_network(whole)));
    // While a run goes its results are always a moment behind, which is no news.
    const char *status = json_get_text(json_object_get(report, "run"), "status");
    json_set_text(page, "verdict", report_verdict(report, !text_equal(status, "running")).text);
    json_set_text(page, "stability", report_stability(report).text);
    json_set_text(page, "checkpoints", report_checkpoints(report, true).text);
    json_set_figure(page, "first_tick", report_first_tick(report));
    json_object_set(page, "page_data", page_data ? page_data : json_null());
    return page;
}

bool page_save_report(const json_t *report, json_t *page_data, const char *stem, Error *error) {
    json_t *page = page_of_report(report, page_data);
    const bool ok = json_save_as(page, page_print, path_format("%s.html", stem).text, error);
    json_decref(page);
    return ok;
}

static bool is_same_run(const json_t *report, const json_t *other) {
    static const char *const keys[] = {"name", "started", "fingerprint"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (!json_equal(json_object_get(json_object_get(report, "run"), keys[i]),
                        json_object_get(json_object_get(other, "run"), keys[i])))
            return false;
    return true;
}

// The page keeps its own code, since only that is sure to understand its replay.
bool page_renew_metrics(const char *path, const json_t *report, Error *error) {
    static const char mark[] = "id=\"document\">";
    enum { MOST_PAGE_BYTES = 1 << 28 };
    size_t size = 0;
    char *page = file_read_text(path, MOST_PAGE_BYTES, &size, error);
    bool ok = page;
    char *start = page ? strstr(page, mark) : NULL;
    start = start ? start + strlen(mark) : NULL;
    const char *end = start ? strchr(start, '<') : NULL;
    json_t *document = end ? json_loadb(start, (size_t)(end - start), 0, NULL) : NULL;
    json_t *shown = json_object_get(document, "report");
    if (end && is_same_run(shown, report)) {
        json_object_set(shown, "own_metrics", json_object_get(report, "own_metrics"));
        char *middle = json_print_to_text(document, document_print);
        *start = '\0';
        char *renewed = text_join(page, middle, end);
        ok = output_save(path, renewed, strlen(renewed), error);
        free(renewed);
        free(middle);
    }
    json_decref(document);
    free(page);
    return ok;
}
