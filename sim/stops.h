// The places in a logged path at which the car stood while its position jittered, or rolled back.
#pragma once

#include "sim/table.h"

typedef struct {
    int count, first_line; // of those that were removed
    // Of the places where the path turns back that were left:
    bool is_noisy;   // whether it goes on through one, which averaging would then calm
    double sharpest; // the greatest turn, in radians, seen from afar
    int sharpest_line;
} Stops;

// Makes each stop one point. A car may roll back by up to `reach_m`; jitter may be wider.
Stops stops_remove(Table *points, double reach_m);

// Drops the last points of a lap, within `reach_m` of its start, that pass that start or miss it.
void stops_join_ends(Table *points, double reach_m);
