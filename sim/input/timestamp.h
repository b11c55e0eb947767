// The clock times of a log. They are whole nanoseconds, since a double would lose 0.2 us of each.
#pragma once

#include <stdint.h>

#include "sim/input/unit_of_measure.h"

typedef enum {
    STAMP_NONE,
    STAMP_UNIX,
    STAMP_TIME_OF_DAY, // 12:13:20.5
    STAMP_LOCAL,       // 2024-11-13 12:13:20.5
    STAMP_ZONED,       // 2024-11-13T12:13:20.5+01:00
} StampKind;

// The kind of ISO 8601 time that the cell holds, or STAMP_NONE. `ns` may be NULL.
StampKind timestamp_from_iso(const char *cell, int64_t *ns);

// Whether this is a Unix time in seconds, from about 1998 to 2099.
bool timestamp_is_unix(double seconds);

// The unit in which a number is a Unix time, or NULL.
const Measure *timestamp_unix_unit(double number);

// From a cell that holds `number`, with all its digits. False if it is out of range.
bool timestamp_from_number(const char *cell, double number, const Measure *unit, int64_t *ns);
