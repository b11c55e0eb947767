// A curve through a file of waypoints: the line that joins them, with its corners rounded.
#pragma once

#include "base/text.h"
#include "sim/route.h"
#include "sim/table.h"

extern const Column track_columns[2];

// Whether the ends lie within two segments, and within a tenth of the length.
bool track_looks_closed(const Table *points);

// `curve->closed` is read. `note` gets what the user should know about the corners, or "".
bool track_to_curve(const char *path, const Table *points, Curve *curve, Text *note, Error *error);
