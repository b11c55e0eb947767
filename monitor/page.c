#include "monitor/page.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "monitor/columns.h"
#include "monitor/report.h"

// From viewer/, cut where the document goes.
extern const char page_opening[], page_closing[];

json_t *page_begin(const char *view) {
    json_t *specs = json_object();
    for (const MetricSpec *spec = metric_specs; spec < metric_specs + METRIC_COUNT; spec++)
        json_object_set_new(specs, spec->name,
                            json_pack("{ss si sb}", "unit", unit_names[spec->unit], "better",
                                      spec->better, "result", spec->kind == KIND_RESULT));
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

// Without the stacks that are too thin to draw, which in a long profile are most.
static json_t *stacks_thin(const json_t *stacks) {
    enum { MOST_STACKS = 1000, MOST_BYTES = 1 << 20 };
    json_t *kept = json_object();
    for (int doublings = 0;; doublings++) {
        const char *stack = NULL;
        const json_t *samples = NULL;
        size_t bytes = 0;
        json_object_clear(kept);
        json_object_foreach ((json_t *)stacks, stack, samples) {
            const bool is_kept = json_number_value(samples) >= ldexp(1, doublings);
            json_add_figure(kept, is_kept ? stack : "[rare stacks]", json_number_value(samples));
            bytes += is_kept ? strlen(stack) : 0;
        }
        if (json_object_size(kept) <= MOST_STACKS && bytes <= MOST_BYTES)
            return kept;
    }
}

json_t *page_of_report(const json_t *report, json_t *pictures, const json_t *stacks) {
    const json_t *processes = json_object_get(report, "processes");
    json_t *labels = json_array();
    for (size_t i = 0; i < json_array_size(processes); i++)
        json_array_append_new(labels, json_text(process_label(json_array_get(processes, i)).text));
    json_t *page = page_begin("report");
    json_object_set(page, "report", (json_t *)report);
    json_object_set_new(page, "labels", labels);
    json_set_text(page, "verdict", report_verdict(report).text);
    json_set_text(page, "stability", report_stability(report).text);
    json_object_set(page, "pictures", pictures ? pictures : json_null());
    json_object_set_new(page, "stacks", stacks ? stacks_thin(stacks) : json_null());
    return page;
}

bool page_save_report(const json_t *report, json_t *pictures, const json_t *stacks,
                      const char *stem, Error *error) {
    json_t *page = page_of_report(report, pictures, stacks);
    const bool ok = json_save_as(page, page_print, path_format("%s.html", stem).text, error);
    json_decref(page);
    return ok;
}
