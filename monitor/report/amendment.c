#include "monitor/report/amendment.h"

#include <stdlib.h>
#include <string.h>

#include "base/output.h"
#include "monitor/metrics/own_metrics.h"
#include "monitor/report/page.h"
#include "monitor/report/report.h"

static bool report_accepts(const json_t *report, const char *path, const json_t *metric,
                           bool replaces, Error *error) {
    const char *name = json_get_text(metric, "name");
    const json_t *earlier = own_metrics_find(report, name);
    if (text_equal(json_get_text(json_object_get(report, "run"), "status"), "running"))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s is of a run that has not ended, which would write over the metric", path);
    return !earlier || replaces || json_equal(earlier, metric) ||
           FAIL(error, STATUS_USAGE,
                "the report has a metric '%s' already; choose another name, or ask to replace it",
                name);
}

static bool companions_rewrite(const json_t *report, const char *path, Error *error) {
    if (!text_ends_with(path, ".json"))
        return true;
    const int stem = (int)(strlen(path) - strlen(".json"));
    const Path text = path_format("%.*s.txt", stem, path);
    const Path page = path_format("%.*s.html", stem, path);
    // Under any other name, a text file beside it may be the user's own.
    const bool has_text =
        text_starts_with(basename(path), REPORT_PREFIX) && file_is_regular(text.text);
    return (!has_text || json_save_as(report, report_print, text.text, error)) &&
           (!file_is_regular(page.text) || page_renew_metrics(page.text, report, error));
}

// The JSON goes last, so that after a failure the same request can be made again. It is locked
// throughout, since a run's programs all end at the same moment.
json_t *report_amend(const char *path, json_t *metric, bool replaces, Error *error) {
    Output output = {0};
    json_t *report = NULL;
    bool ok =
        (file_is_regular(path) ||
         FAIL(error, STATUS_BAD_INPUT, "cannot add a metric to %s: there is no such file", path)) &&
        output_open(&output, path, OUTPUT_AWAIT_LOCK, error);
    if (ok)
        report = report_load(path, error);
    ok = report && report_accepts(report, path, metric, replaces, error) &&
         own_metrics_put(report, metric, error) && companions_rewrite(report, path, error);
    if (ok) {
        char *text = json_print_to_text(report, json_print);
        ok = output_replace(&output, text, strlen(text), error);
        free(text);
    }
    output_close(&output);
    if (!ok)
        json_decref(report);
    return ok ? report : NULL;
}
