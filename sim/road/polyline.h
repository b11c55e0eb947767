// The geometry of rows that are points.
#pragma once

#include <math.h>

#include "sim/input/csv_table.h"
#include "sim/road/route.h"

static inline double distance_between(const Row *a, const Row *b) {
    return hypot(b->values[0] - a->values[0], b->values[1] - a->values[1]);
}

static inline double bearing_between(const Row *a, const Row *b) {
    return atan2(b->values[1] - a->values[1], b->values[0] - a->values[0]);
}

static inline double turn_at(const Row *before, const Row *at, const Row *after) {
    return angle_wrap(bearing_between(at, after) - bearing_between(before, at));
}
