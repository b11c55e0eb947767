// Finds the routes of all trips together, a leg at a time, with near goals in one search.
#pragma once

#include "sim/sumo/places.h"
#include "sim/sumo/routes.h"

typedef struct {
    const Place *places; // to pass through, in order
    const SumoType *type;
    int32_t place_count;
    int32_t owner; // for the caller
} Itinerary;

// Adds a route for each, in their order. Where there is no way, it has no classes, and its
// `unreached` is the number of the place. Fails only at a limit on routes.
bool itineraries_route(const Itinerary *itineraries, int32_t count, const Places *places,
                       Routes *routes, const Itinerary **failed, Error *error);
