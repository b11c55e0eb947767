// The JSON Schemas of the messages of Foxglove's that a recording has.
#pragma once

#include "base/json.h"

// `type` is a name without its package, such as "LaserScan". The schema's title has the whole name.
json_t *foxglove_schema(const char *type);
