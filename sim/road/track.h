// A curve through a file of waypoints: the line that joins them, with its corners rounded.
#pragma once

#include "sim/input/csv_table.h"
#include "sim/road/route.h"

extern const TableForm track_form;

// For a file whose route is too small.
#define TRACK_DEGREES_ADVICE                                                                       \
    "; if the file is in degrees, head its columns latitude and longitude, and choose them with "  \
    "route.columns if it also has x and y"

// Unless the user says, a track is closed if its ends lie within two segments, and within a tenth
// of its length.
typedef enum { ENDS_OPEN, ENDS_CLOSED, ENDS_UNSTATED } Ends;

// The points are in metres. `notes` gains what the user should know about how they were changed.
bool track_to_curve(const char *path, const Table *points, Ends ends, Curve *curve, json_t *notes,
                    Error *error);
