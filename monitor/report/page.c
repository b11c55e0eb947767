#include "monitor/report/page.h"

#include <string.h>

#include "monitor/metrics/columns.h"
#include "monitor/report/report.h"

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

void page_print(const json_t *document, FILE *stream) {
    fputs(page_opening, stream);
    json_dump_callback(document, markup_escape, stream, JSON_COMPACT | JSON_REAL_PRECISION(15));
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
    json_object_set(page, "page_data", page_data ? page_data : json_null());
    return page;
}

bool page_save_report(const json_t *report, json_t *page_data, const char *stem, Error *error) {
    json_t *page = page_of_report(report, page_data);
    const bool ok = json_save_as(page, page_print, path_format("%s.html", stem).text, error);
    json_decref(page);
    return ok;
}
