// The verdict of a comparison or a benchmark, and its reasons.
#pragma once

#include "base/json.h"
#include "base/text.h"

// "pass", "warn" and "fail" stand for the exit statuses 0, 2 and 1.
const char *verdict_name(Status status);
Status verdict_of(const json_t *document);
Status verdict_worse(Status a, Status b);

// Of a document with a `verdict` and its `reasons`: adds a reason, and describes them all.
void verdict_lower(json_t *document, Status status, Text reason);
Text verdict_describe(const json_t *document);
