// The places in a logged path at which the car stood while its position jittered, or rolled back.
#pragma once

#include "sim/input/csv_table.h"

typedef struct {
    int count, first_line; // of those that were removed
    // Of the places where the path turns back that were left:
    bool is_noisy;   // whether it goes on through one, which averaging would then calm
    double sharpest; // the greatest turn, in radians, seen from afar
    int sharpest_line;
} Stops;

// The most that a stop may measure.
typedef struct {
    double roll_back_m, jitter_m;
} StopLimits;

// Makes each stop one point.
Stops stops_remove(Table *points, StopLimits limits);

// Drops the last points of a lap, within `reach_m` of its start, that pass that start or miss it.
void stops_join_ends(Table *points, double reach_m);
