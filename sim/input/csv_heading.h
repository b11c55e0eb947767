// What one cell of a header says: which quantity its column holds, and in what unit.
#pragma once

#include "sim/input/unit_of_measure.h"

typedef enum {
    QUANTITY_X,
    QUANTITY_Y,
    QUANTITY_LONGITUDE,
    QUANTITY_LATITUDE,
    QUANTITY_TIME,
    QUANTITY_SPEED,
    // Those of a car's log. A speed or a place that was only wanted will not do for them.
    QUANTITY_MEASURED_SPEED,
    QUANTITY_THROTTLE,
    QUANTITY_STEERING,
    QUANTITY_YAW_RATE,
    QUANTITY_FIX_X,
    QUANTITY_FIX_Y,
    QUANTITY_HEADING,
    QUANTITY_VEHICLE,
    QUANTITY_CAUTION,
} Quantity;

const char *quantity_name(Quantity quantity);
Dimension quantity_dimension(Quantity quantity);

// Where words first have the quantity's plainest name, or NULL.
const char *quantity_find(const Text *words, Quantity quantity);

typedef struct {
    int rank;            // 0 unless it names the quantity; of several headings the least is read
    bool is_only_a_unit; // as "mph" or "[s]" is
    const Measure *unit; // NULL if it states none
} Heading;

Heading heading_read(const char *cell, Quantity quantity);
