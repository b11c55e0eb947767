// The scenario's JSON Schema, from the table of keys. It knows each key alone: what keys require of
// each other, and what lies within a list or a map of gains, only `qfleet check` can tell.
#pragma once

#include "base/json.h"

json_t *schema_make(void);
