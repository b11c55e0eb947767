#include "sim/input/csv_heading.h"

#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "sim/input/heading_words.h"

static const struct {
    const char *name;
    Dimension dimension;
} quantities[] = {[QUANTITY_X] = {"x", DIMENSION_LENGTH},
                  [QUANTITY_Y] = {"y", DIMENSION_LENGTH},
                  [QUANTITY_LONGITUDE] = {"longitude", DIMENSION_ANGLE},
                  [QUANTITY_LATITUDE] = {"latitude", DIMENSION_ANGLE},
                  [QUANTITY_TIME] = {"time", DIMENSION_TIME},
                  [QUANTITY_SPEED] = {"speed", DIMENSION_SPEED},
                  [QUANTITY_MEASURED_SPEED] = {"speed", DIMENSION_SPEED},
                  [QUANTITY_THROTTLE] = {"throttle", DIMENSION_NUMBER},
                  [QUANTITY_STEERING] = {"steering", DIMENSION_TURN},
                  [QUANTITY_YAW_RATE] = {"yaw_rate", DIMENSION_TURN_RATE},
                  [QUANTITY_FIX_X] = {"x", DIMENSION_LENGTH},
                  [QUANTITY_FIX_Y] = {"y", DIMENSION_LENGTH},
                  [QUANTITY_HEADING] = {"heading", DIMENSION_TURN},
                  [QUANTITY_VEHICLE] = {"vehicle", DIMENSION_NUMBER},
                  [QUANTITY_CAUTION] = {"caution", DIMENSION_NUMBER}};

#define ANY_PREFIX NULL // such as a ROS topic, or "field."
#define PLACE "m|metre|metres|meter|meters|pos|position|coord|coordinate|ref"
#define FRAME PLACE "|field|utm|enu|gps|gnss|odom|map|world|global|local|vehicle|car|ego"
#define FIX "field|gps|gnss|fix|pos|position|wgs84|decimal"
#define CLOCK "test|total|cycle|cyc|sim|simulation|gps|ros|log|rel|relative|iso|8601|hh mm ss"
#define MOTION "field|ref|reference|leader|target|cycle|cyc|car|ego|gps|ground|actual|measured"
#define SENSED "field|car|vehicle|ego|actual|measured|meas|raw"
#define ORDERED "field|cmd|command|commanded|input"
#define POSE SENSED "|pos|position|pose|gps|fix|odom|map|world"

// The names of columns, as phrases of heading_words.h. Where a header has several, the earliest row
// wins. A heading is one of `names`, with no other words than `extras`, and then perhaps a unit.
static const struct {
    Quantity quantity;
    const char *names, *extras;
} names[] = {
    {QUANTITY_X, "x", PLACE},
    {QUANTITY_X, "x|posx|xpos|east|easting", FRAME},
    {QUANTITY_X, "position x|pose x|translation x|point x", ANY_PREFIX},
    {QUANTITY_Y, "y", PLACE},
    {QUANTITY_Y, "y|posy|ypos|north|northing", FRAME},
    {QUANTITY_Y, "position y|pose y|translation y|point y", ANY_PREFIX},
    {QUANTITY_LONGITUDE, "longitude|lon|long|lng", FIX},
    {QUANTITY_LONGITUDE, "longitude", ANY_PREFIX},
    {QUANTITY_LATITUDE, "latitude|lat", FIX},
    {QUANTITY_LATITUDE, "latitude", ANY_PREFIX},
    {QUANTITY_TIME, "t|time", "s|sec|secs|second|seconds"},
    {QUANTITY_TIME, "t|time|elapsed", CLOCK},
    {QUANTITY_TIME, "timestamp|stamp|datetime|time|t|unix|epoch|utc", CLOCK "|date"},
    {QUANTITY_TIME, "header stamp", ANY_PREFIX},
    {QUANTITY_TIME, "stamp|timestamp|receive time|publish time", ANY_PREFIX},
    {QUANTITY_SPEED, "v|speed|velocity", "m|s|mps|ref|leader|target"},
    {QUANTITY_SPEED, "v|speed|velocity|vel|spd", MOTION "|vehicle|veh|wltc|wltp|nedc"},
    {QUANTITY_SPEED, "vehicle speed|drive speed|longitudinal velocity", ANY_PREFIX},
    {QUANTITY_SPEED, "twist linear x", ANY_PREFIX},
    {QUANTITY_SPEED, "vel linear x|velocity linear x", ANY_PREFIX},
    {QUANTITY_SPEED, "vx|v x|vel x|velocity x|linear x", MOTION "|linear"},
    {QUANTITY_MEASURED_SPEED, "speed", ""},
    {QUANTITY_MEASURED_SPEED, "v|speed|velocity|vel|tach", SENSED "|encoder|wheel|motor"},
    {QUANTITY_MEASURED_SPEED, "vehicle speed|longitudinal velocity|twist linear x", ANY_PREFIX},
    // Beside a command, a plain "steering" is the angle that came of it.
    {QUANTITY_THROTTLE, "throttle cmd|throttle command|cmd throttle", ORDERED},
    {QUANTITY_THROTTLE, "throttle", ""},
    {QUANTITY_THROTTLE, "throttle", ORDERED "|motor|pwm"},
    {QUANTITY_STEERING, "steering cmd|steering command|cmd steering|steer cmd", ORDERED},
    {QUANTITY_STEERING, "steering", ""},
    {QUANTITY_STEERING, "steering|steer|delta", ORDERED "|angle"},
    {QUANTITY_STEERING, "drive steering angle", ANY_PREFIX},
    {QUANTITY_YAW_RATE, "yaw rate", ""},
    {QUANTITY_YAW_RATE, "yaw rate|yawrate|gyro z|gyroscope z|gyro|omega|wz", SENSED "|imu"},
    {QUANTITY_YAW_RATE, "angular velocity z|twist angular z", ANY_PREFIX},
    {QUANTITY_FIX_X, "x", ""},
    {QUANTITY_FIX_X, "x|posx|xpos", POSE},
    {QUANTITY_FIX_X, "position x|translation x", ANY_PREFIX},
    {QUANTITY_FIX_Y, "y", ""},
    {QUANTITY_FIX_Y, "y|posy|ypos", POSE},
    {QUANTITY_FIX_Y, "position y|translation y", ANY_PREFIX},
    {QUANTITY_HEADING, "heading", ""},
    {QUANTITY_HEADING, "heading|yaw|psi|theta", POSE "|angle"},
    {QUANTITY_VEHICLE, "vehicle", ""},
    {QUANTITY_CAUTION, "caution", ""}, // which only a recording has
};

// Drive cycles may head their columns with units alone. "s" may as well be a distance.
static const char naming_units[] = "sec|secs|seconds|mph|kph|kmh|kmph|km h|mps";

const char *quantity_name(Quantity quantity) {
    return quantities[quantity].name;
}

Dimension quantity_dimension(Quantity quantity) {
    return quantities[quantity].dimension;
}

const char *quantity_find(const Text *words, Quantity quantity) {
    size_t row = 0;
    while (names[row].quantity != quantity)
        row++;
    return words_find(words, names[row].names);
}

static bool name_fits(size_t row, Text words) {
    if (!names[row].extras)
        return words_take_last(&words, names[row].names);
    if (!words_take_all(&words, names[row].names))
        return false;
    words_take_all(&words, names[row].extras);
    return words_are_none(&words);
}

// Whether the unit follows a number that it belongs to, as in "30 min" or "[0.01 km/h]", but not as
// in "speed 2 [km/h]" or "speed_2_kph". `words` are those before the unit.
static bool is_amount(const char *cell, const Text *words) {
    const size_t length = strlen(words->text);
    const char *bracket = strpbrk(cell, "([");
    return length > 1 && isdigit((unsigned char)words->text[length - 2]) &&
           (bracket ? isdigit((unsigned char)bracket[1]) : !strchr(cell, '_'));
}

// With the sign for degrees or for per cent spelt out, where it can be the unit.
static Text heading_words(const char *cell, Dimension dimension) {
    const bool is_turn = dimension == DIMENSION_TURN || dimension == DIMENSION_TURN_RATE;
    const char *sign = is_turn ? "\u00B0" : "%";
    const char *at = is_turn || dimension == DIMENSION_NUMBER ? strstr(cell, sign) : NULL;
    return words_of(at ? text_format("%.*s %s %s", (int)(at - cell), cell,
                                     is_turn ? "deg" : "percent", at + strlen(sign))
                             .text
                       : cell);
}

Heading heading_read(const char *cell, Quantity quantity) {
    const Dimension dimension = quantity_dimension(quantity);
    const Text whole = heading_words(cell, dimension);
    Text words = whole;
    Heading heading = {.unit = measure_take(&words, dimension)};
    if (heading.unit && is_amount(cell, &words))
        return (Heading){0};
    heading.is_only_a_unit = heading.unit && words_are_none(&words);
    size_t row = 0;
    while (row < COUNT_OF(names) && !(names[row].quantity == quantity && name_fits(row, words)))
        row++;
    words_take_all(&words, "cyc|cycle");
    enum { RANKS_PER_ROW = 16 }; // one for each unit, the base first
    if (row < COUNT_OF(names) ||
        (heading.unit && words_are_none(&words) && words_find(&whole, naming_units)))
        heading.rank = 1 + (int)row * RANKS_PER_ROW +
                       (heading.unit ? (int)(heading.unit - measure_base(dimension)) : 0);
    return heading;
}
