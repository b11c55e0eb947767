// A city reduced to the kernel's tables, and its trips.
#pragma once

#include "agents/models/city.h"
#include "sim/sumo/sumo.h"

// A car's id is its index among these, which are in the order of their departures.
typedef struct {
    int32_t depart_tick;
    int32_t queue; // of the trips that enter at one place; QF_NONE if it has nowhere to enter
    int32_t next;  // trip of that queue, or QF_NONE
    int32_t type, first_lane, first_step, end_step;
    float speed_factor, depart_m, arrival_m, speed;
    int8_t lane;
    uint8_t where, may_slow, is_equipped;
} CityTrip;

// Junctions are numbered so that any run of them is a compact region, and lanes follow the junction
// at their end. The sizes are in the Model.
typedef struct {
    QfCityLane *lanes; // and one more, which ends the places of the last
    QfConnector *connectors;
    QfCityFoe *foes;
    QfLightRun *light_runs;
    QfRailPoint *points;
    QfVehicleType *types;
    unsigned char *steps;
    CityTrip *trips;
    double *loads; // for each junction: the seconds that cars would spend on its lanes, unhindered
    Point origin;
    double begin_s;        // in the files' time, at tick 0
    int32_t expected_cars; // on the road at once, at the most, if they flow freely
    bool ends_when_empty;
} City;

// What had to be changed or left out, for a note.
typedef struct {
    int32_t late_starts, unplaced; // trips whose first edge is too short; and all their edges
    int32_t overlaps;              // junctions at which lanes lie on top of each other
} CityRemarks;

// Takes over the demand's steps. `model` has its timing, and gets the city's sizes.
CityRemarks city_build(const SumoNetwork *network, SumoDemand *demand, double tick_s, City *city,
                       Model *model);

uint64_t city_network_digest(const SumoNetwork *network, double begin_s);
uint64_t city_demand_digest(const SumoDemand *demand); // as drawn for the seed and the duration

// The most trips of one queue that are given slots before they have entered.
enum { CITY_WAITING_CARS = 8 };
