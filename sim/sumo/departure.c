#include "sim/sumo/departure.h"

#include <math.h>
#include <stdlib.h>

#include "sim/sumo/classes.h"

// The first of each list is the default.
enum { LANE_FIRST, LANE_RANDOM, LANE_FREE, LANE_ALLOWED };
static const char *const lane_words[] = {"first", "random",    "free", "allowed",
                                         "best",  "best_prob", NULL};
static const char *const position_words[] = {
    "base", "stop", "splitFront", "last", "free", "random", "random_free", "random_location", NULL};
static const uint8_t position_choices[] = {SUMO_AT_BASE,   SUMO_AT_BASE,  SUMO_AT_BASE,
                                           SUMO_AT_LAST,   SUMO_AT_FREE,  SUMO_AT_RANDOM,
                                           SUMO_AT_RANDOM, SUMO_AT_RANDOM};
enum { ARRIVAL_MAX, ARRIVAL_RANDOM, ARRIVAL_CENTER };
static const char *const arrival_words[] = {"max", "random", "center", NULL};
enum { SPEED_DESIRED, SPEED_LIMIT, SPEED_RANDOM };
static const char *const speed_words[] = {"desired", "speedLimit", "random", "max",
                                          "last",    "avg",        NULL};

static bool choice_read(const Element *element, const char *name, const char *const *words,
                        Range range, int8_t *word, float *value) {
    const char *text = element_text(element, name);
    if (!text)
        return true;
    *word = (int8_t)text_index(words, text);
    double number = 0;
    if (*word == SUMO_NONE && !element_number(element, name, range, &number)) {
        const Error cause = *element->error;
        return REFUSE(element, "%s, or one of %s", cause.message, text_list(words).text);
    }
    *value = (float)number;
    return true;
}

bool departure_read(const Element *element, Departure *departure) {
    const Range positions = {-1e9, 1e9};
    float lane = 0;
    double factor = 0;
    *departure = (Departure){.speed_word = SUMO_NONE};
    if (!choice_read(element, "departLane", lane_words, (Range){0, SUMO_MOST_LANES - 1},
                     &departure->lane_word, &lane) ||
        !choice_read(element, "departPos", position_words, positions, &departure->position_word,
                     &departure->position_m) ||
        !choice_read(element, "arrivalPos", arrival_words, positions, &departure->arrival_word,
                     &departure->arrival_m) ||
        !choice_read(element, "departSpeed", speed_words, (Range){0, FASTEST_SPEED},
                     &departure->speed_word, &departure->speed) ||
        !element_number(element, "speedFactor", SPEED_FACTORS, &factor))
        return false;
    departure->lane = (int8_t)lane;
    departure->speed_factor = (float)factor;
    return lane == floorf(lane) || REFUSE(element, "departLane must be a whole number");
}

// Also gives the lane whose speed limit counts: for a choice, the first that the class may use.
static const SumoLane *lane_resolve(const Departure *departure, const SumoNetwork *network,
                                    SumoClasses class, Drawer drawer, SumoTrip *trip) {
    const SumoEdge *edge = &network->edges[trip->first_edge];
    const SumoLane *lanes = &network->lanes[edge->first_lane];
    if (departure->lane_word == SUMO_NONE) {
        trip->lane = departure->lane;
        const bool is_usable = trip->lane < edge->lane_count && lanes[trip->lane].classes & class;
        return is_usable ? &lanes[trip->lane] : NULL;
    }
    int8_t usable[SUMO_MOST_LANES] = {0};
    int count = 0;
    for (int32_t i = 0; i < edge->lane_count; i++)
        if (lanes[i].classes & class)
            usable[count++] = (int8_t)i;
    if (departure->lane_word == LANE_RANDOM) {
        trip->lane = usable[(int)(draw_uniform(drawer, DRAW_LANE) * count)];
        return &lanes[trip->lane];
    }
    trip->lane = (int8_t)(departure->lane_word == LANE_FIRST     ? SUMO_LANE_FIRST
                          : departure->lane_word <= LANE_ALLOWED ? SUMO_LANE_FREE
                                                                 : SUMO_LANE_BEST);
    return &lanes[usable[0]];
}

static double edge_length_m(const SumoNetwork *network, int32_t edge) {
    double length_m = INFINITY;
    for (int32_t i = 0; i < network->edges[edge].lane_count; i++)
        length_m = fmin(length_m, network->lanes[network->edges[edge].first_lane + i].length_m);
    return length_m;
}

// A position below 0 counts from the end. Rounding does not carry it past that.
static float position_within(double position_m, double length_m) {
    const float within_m =
        (float)fmin(position_m < 0 ? fmax(length_m + position_m, 0) : position_m, length_m);
    return within_m > length_m ? nextafterf(within_m, 0) : within_m;
}

static void positions_resolve(const Departure *departure, const SumoNetwork *network,
                              const SumoType *type, int32_t last_edge, Drawer drawer,
                              SumoTrip *trip) {
    const double first_m = edge_length_m(network, trip->first_edge);
    trip->position_choice = departure->position_word == SUMO_NONE
                                ? SUMO_AT_GIVEN
                                : position_choices[departure->position_word];
    trip->depart_m = position_within(trip->position_choice == SUMO_AT_GIVEN ? departure->position_m
                                     : trip->position_choice == SUMO_AT_RANDOM
                                         ? draw_uniform(drawer, DRAW_POSITION) * first_m
                                         : type->length_m + 0.1,
                                     first_m);
    const double last_m = edge_length_m(network, last_edge);
    double arrival_m = departure->arrival_m;
    if (departure->arrival_word == ARRIVAL_RANDOM)
        arrival_m = draw_uniform(drawer, DRAW_ARRIVAL) * last_m;
    else if (departure->arrival_word != SUMO_NONE)
        arrival_m = departure->arrival_word == ARRIVAL_CENTER ? last_m / 2 : last_m;
    trip->arrival_m = position_within(arrival_m, last_m);
}

static void speed_resolve(const Departure *departure, const VehicleType *type, double limit,
                          Drawer drawer, SumoTrip *trip) {
    double factor = departure->speed_factor > 0
                        ? departure->speed_factor
                        : draw_cut_normal(drawer, DRAW_SPEED_FACTOR, type->speed_factor);
    double speed = departure->speed_word == SUMO_NONE     ? departure->speed
                   : departure->speed_word == SPEED_LIMIT ? limit
                                                          : limit * factor;
    speed = fmin(speed, type->type.max_speed);
    if (departure->speed_word == SPEED_RANDOM)
        speed *= draw_uniform(drawer, DRAW_SPEED);
    // As in SUMO, a driver who is told to depart faster than it would is a faster driver.
    if (departure->speed_word == SUMO_NONE && departure->speed_factor == 0 &&
        type->speed_factor.deviation > 0)
        factor = fmax(factor, fmin(speed / limit, SPEED_FACTORS.most));
    trip->speed_factor = (float)factor;
    trip->depart_speed = (float)speed;
    trip->speed_choice =
        departure->speed_word >= SPEED_RANDOM ? SUMO_SPEED_AT_MOST : SUMO_SPEED_GIVEN;
}

bool departure_resolve(const Departure *departure, const SumoNetwork *network,
                       const VehicleType *type, const EdgeRoute *route, Drawer drawer,
                       SumoTrip *trip, Error *error) {
    trip->first_edge = route->first_edge;
    trip->first_step = route->first_step;
    trip->step_count = route->step_count;
    const SumoLane *lane = lane_resolve(departure, network, type->type.classes, drawer, trip);
    if (!lane)
        return FAIL(error, STATUS_BAD_INPUT, "edge '%s' has no departLane %d for class %s",
                    xml_excerpt(network->edges[route->first_edge].id).text, departure->lane,
                    class_name(type->type.classes));
    if (departure->speed > type->type.max_speed + 0.01) // files give speeds to two decimals
        return FAIL(error, STATUS_BAD_INPUT,
                    "its departSpeed is above its type's top speed, %g m/s", type->type.max_speed);
    positions_resolve(departure, network, &type->type, route->last_edge, drawer, trip);
    speed_resolve(departure, type, lane->speed, drawer, trip);
    return true;
}
