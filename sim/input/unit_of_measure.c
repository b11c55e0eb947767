#include "sim/input/unit_of_measure.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "sim/input/heading_words.h"

#define METRES(prefix) prefix "metre|" prefix "metres|" prefix "meter|" prefix "meters"
#define SECONDS(prefix) prefix "sec|" prefix "secs|" prefix "second|" prefix "seconds"
#define A_SECOND(length) length " s|" length " s 1|" length " sec|" length " second"
#define AN_HOUR(length) length " h|" length " h 1|" length " hr|" length " hour"

// The base unit of a dimension is its first. One without spellings cannot be converted.
static const Measure measures[] = {
    {DIMENSION_LENGTH, "m", 1, 1, "m|" METRES(""), ""},
    {DIMENSION_LENGTH, "mm", 1, 1e3, "mm|" METRES("milli"), "mm|millimetres|millimeters"},
    {DIMENSION_LENGTH, "cm", 1, 100, "cm|" METRES("centi"), "cm|centimetres|centimeters"},
    {DIMENSION_LENGTH, "dm", 1, 10, "dm", "dm"},
    {DIMENSION_LENGTH, "km", 1e3, 1, "km|" METRES("kilo"), "km"},
    {DIMENSION_LENGTH, "µm", 1, 1e6, "um|" METRES("micro"), ""},
    {DIMENSION_LENGTH, "ft", 3048, 1e4, "ft|foot|feet", "ft|feet"},
    {DIMENSION_LENGTH, "in", 254, 1e4, "in|inch|inches", "inch|inches"},
    {DIMENSION_LENGTH, "yd", 9144, 1e4, "yd|yard|yards", "yd|yards"},
    {DIMENSION_LENGTH, "mi", 1609344, 1e3, "mi|mile|miles", ""},
    {DIMENSION_LENGTH, "other", .spellings = "", .hints = "px|pixels|lat|lon|latitude|longitude"},

    {DIMENSION_ANGLE, "degrees", 1, 1, "deg|degs|degree|degrees|dd", ""},
    {DIMENSION_ANGLE, "rad", 180, M_PI, "rad|radian|radians", "rad|radians"},

    {DIMENSION_TIME, "s", 1, 1, "s|" SECONDS(""), ""},
    {DIMENSION_TIME, "ms", 1, 1e3, "ms|millis|" SECONDS("m") "|" SECONDS("milli"), "ms"},
    {DIMENSION_TIME, "µs", 1, 1e6, "us|micros|" SECONDS("u") "|" SECONDS("micro"), "us"},
    {DIMENSION_TIME, "ns", 1, 1e9, "ns|nanos|" SECONDS("n") "|" SECONDS("nano"), "ns"},
    {DIMENSION_TIME, "min", 60, 1, "min|mins|minute|minutes", "min|minutes"},
    {DIMENSION_TIME, "h", 3600, 1, "h|hr|hrs|hour|hours", ""},

    {DIMENSION_SPEED, "m/s", 1, 1,
     "mps|ms|ms 1|" A_SECOND("m") "|" A_SECOND("metres") "|" A_SECOND("meters"), ""},
    {DIMENSION_SPEED, "km/h", 1e3, 3600,
     "kmh|kmh 1|kph|kmph|kmhr|" AN_HOUR("km") "|" AN_HOUR("kilometres") "|" AN_HOUR("kilometers"),
     "km|kmh|kph"},
    {DIMENSION_SPEED, "mph", 44704, 1e5, "mph|" AN_HOUR("mi") "|" AN_HOUR("miles"), "mph"},
    {DIMENSION_SPEED, "cm/s", 1, 100, "cmps|" A_SECOND("cm"), "cm"},
    {DIMENSION_SPEED, "mm/s", 1, 1e3, "mmps|" A_SECOND("mm"), "mm"},
    {DIMENSION_SPEED, "ft/s", 3048, 1e4, "fps|ftps|" A_SECOND("ft") "|" A_SECOND("feet"), ""},
    {DIMENSION_SPEED, "knots", 1852, 3600, "kn|kt|kts|knot|knots", ""},
    {DIMENSION_SPEED, "other", .spellings = "", .hints = "rpm"},

    {DIMENSION_TURN, "rad", 1, 1, "rad|radian|radians", ""},
    {DIMENSION_TURN, "degrees", M_PI, 180, "deg|degs|degree|degrees", "deg|degrees"},

    {DIMENSION_TURN_RATE, "rad/s", 1, 1, "radps|rads|" A_SECOND("rad") "|" A_SECOND("radians"), ""},
    {DIMENSION_TURN_RATE, "degrees/s", M_PI, 180,
     "dps|degps|degs|" A_SECOND("deg") "|" A_SECOND("degrees"), "deg|degrees|dps"},

    {DIMENSION_NUMBER, "units of 1", 1, 1, "duty|duty cycle|fraction|ratio|0 1|1 1", ""},
    {DIMENSION_NUMBER, "%", 1, 100, "percent|pct", "percent"},
};

const Measure *measure_base(Dimension dimension) {
    const Measure *unit = measures;
    while (unit->dimension != dimension)
        unit++;
    return unit;
}

const Measure *measure_named(const char *symbol) {
    const Measure *unit = measures;
    while (!text_equal(unit->symbol, symbol))
        unit++;
    return unit;
}

const Measure *measure_take(Text *words, Dimension dimension) {
    for (const Measure *unit = measures; unit < measures + COUNT_OF(measures); unit++) {
        if (unit->dimension == dimension && words_take_last(words, unit->spellings)) {
            words_take_last(words, "in"); // "speed in km/h"
            return unit;
        }
    }
    return NULL;
}

bool measure_is_hinted(const char *text, Dimension dimension) {
    const Text words = words_of(text);
    for (const Measure *unit = measures; unit < measures + COUNT_OF(measures); unit++)
        if (unit->dimension == dimension && words_find(&words, unit->hints))
            return true;
    // Elsewhere "in" is a word.
    return dimension == DIMENSION_LENGTH && (strstr(text, "(in)") || strstr(text, "[in]"));
}
