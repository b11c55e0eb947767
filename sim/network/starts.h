// Where cars start on a network, clear of each other.
#pragma once

#include "sim/network/network.h"

// Sets the lanes' capacities, for cars that stand `pitch_m` from centre to centre.
void starts_set_capacities(const Model *model, const Route *route, RoadNetwork *network,
                           double pitch_m);

// Spreads the cars that roam over the lanes, each at least `braking_m` before its line. Returns how
// many there is room for; if that is too few, none is placed.
int32_t starts_spread(const Model *model, const Route *route, RoadNetwork *network, double pitch_m,
                      double braking_m);

// A car before this one that departs in the same tick and overlaps it, or QF_NONE.
int32_t starts_find_overlap(const Model *model, const Route *route, const RoadNetwork *network,
                            int32_t car);

Point starts_point(const Route *route, const RoadNetwork *network, const QfTrip *trip);
