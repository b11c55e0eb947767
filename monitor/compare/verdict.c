#include "monitor/compare/verdict.h"

#include <ctype.h>

const char *verdict_name(Status status) {
    return status == STATUS_OK ? "pass" : status == STATUS_WARN ? "warn" : "fail";
}

Status verdict_of(const json_t *document) {
    const char *name = json_get_text(document, "verdict");
    return text_equal(name, "pass")   ? STATUS_OK
           : text_equal(name, "warn") ? STATUS_WARN
                                      : STATUS_FAILED;
}

Status verdict_worse(Status a, Status b) {
    return a == STATUS_OK || (a == STATUS_WARN && b != STATUS_OK) ? b : a;
}

void verdict_lower(json_t *document, Status status, Text reason) {
    json_set_text(document, "verdict", verdict_name(verdict_worse(verdict_of(document), status)));
    json_append_text(json_object_get(document, "reasons"), reason.text);
}

Text verdict_describe(const json_t *document) {
    const json_t *reasons = json_object_get(document, "reasons");
    Text text = text_format("%s", json_get_text(document, "verdict"));
    for (char *at = text.text; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    for (size_t i = 0; i < json_array_size(reasons); i++)
        text_append(&text, "%s%s", i ? "; " : ": ", json_string_value(json_array_get(reasons, i)));
    return text;
}
