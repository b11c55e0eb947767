// How a vehicle enters and leaves the network: its lane, positions and speed.
#pragma once

#include "sim/sumo/routes.h"
#include "sim/sumo/types.h"

// As a file says it. Each keyword is its place in a list in departure.c, or SUMO_NONE for a number.
typedef struct {
    float position_m, arrival_m, speed;
    float speed_factor; // 0 if its type draws it
    int8_t lane;
    int8_t lane_word, position_word, arrival_word, speed_word;
} Departure;

bool departure_read(const Element *element, Departure *departure);

// Fills in those parts of the trip. Fails if the route's first edge has no such lane for the type.
bool departure_resolve(const Departure *departure, const SumoNetwork *network,
                       const VehicleType *type, const EdgeRoute *route, Drawer drawer,
                       SumoTrip *trip, Error *error);
