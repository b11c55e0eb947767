// Where cars start on a network, clear of each other.
#pragma once

#include "sim/network/network.h"

static inline bool starts_roams(const QfTrip *trip) {
    return !trip->way.count && !trip->is_placed;
}

// Sets the lanes' capacities, for cars that stand `pitch_m` from centre to centre.
void starts_set_capacities(const Model *model, const Route *route, RoadNetwork *network,
                           double pitch_m);

// Spreads the cars that roam over the lanes, each at least `braking_m` before its line. Returns how
// many there is room for; if that is too few, none is placed.
int32_t starts_spread(const Model *model, const Route *route, RoadNetwork *network, double pitch_m,
                      double braking_m);

// From a car's start to the first line at which it may have to stop; infinite if there is none.
double starts_room_m(const Route *route, const RoadNetwork *network, const QfTrip *trip);

// Whether a car starts in a junction where it and one before it could not get past each other.
bool starts_in_conflict(const Model *model, const Route *route, const RoadNetwork *network,
                        int32_t car);

// A car before this one that overlaps it at tick 0, or QF_NONE.
int32_t starts_find_overlap(const Model *model, const Route *route, const RoadNetwork *network,
                            int32_t car);

Point starts_point(const Route *route, const RoadNetwork *network, const QfTrip *trip);
