// The units of measure that a table may state.
#pragma once

#include "base/text.h"

typedef enum {
    DIMENSION_LENGTH,
    DIMENSION_ANGLE, // on the globe
    DIMENSION_TIME,
    DIMENSION_SPEED,
    DIMENSION_TURN, // of a car or its wheels
    DIMENSION_TURN_RATE,
    DIMENSION_NUMBER,
} Dimension;

typedef struct {
    Dimension dimension;
    const char *symbol;
    double times, over;    // to the base unit; apart, so that 1234 mm is just what 1.234 m is
    const char *spellings; // as phrases of heading_words.h
    const char *hints;     // the words that suggest it even in a title or a comment
} Measure;

// Metres, degrees, seconds, m/s, radians, rad/s or a plain number.
const Measure *measure_base(Dimension dimension);

const Measure *measure_named(const char *symbol);

// Removes the unit with which the words end. NULL if there is none.
const Measure *measure_take(Text *words, Dimension dimension);

// Whether free text speaks of a unit other than the base.
bool measure_is_hinted(const char *text, Dimension dimension);

static inline double measure_convert(const Measure *unit, double value) {
    return value * unit->times / unit->over;
}
