// A comparison as the viewer's document.

#include "monitor/compare/comparison.h"
#include "monitor/compare/explanation.h"
#include "monitor/report/page.h"

json_t *comparison_page_begin(void) {
    json_t *page = page_begin("comparison");
    json_object_set_new(page, "sides", json_array());
    return page;
}

void comparison_page_add(json_t *page, const RunSet *side, json_t *comparison) {
    json_t *values = json_object();
    for (size_t i = 0; i < json_array_size(side->reports); i++) {
        const char *name = NULL;
        json_t *value = NULL;
        json_object_foreach (json_object_get(json_array_get(side->reports, i), "metrics"), name,
                             value) {
            if (json_is_number(value))
                json_array_append(json_ensure_list(values, name), value);
        }
    }
    json_array_append_new(
        json_object_get(page, "sides"),
        json_pack("{so? so so sO? so}", "stacks", explanation_stacks(side), "path",
                  json_text(side->label), "values", values, "comparison", comparison, "verdict",
                  json_text(comparison ? verdict_describe(comparison).text : NULL)));
}
