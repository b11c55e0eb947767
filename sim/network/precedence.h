// What a junction's rule makes of its geometry: which ways have priority, and which share a green.
#pragma once

#include "sim/network/network.h"

// Sets the junction's `phases`, and its connectors' `turn`, `rank` and `phase`, from its `rule`.
// The major road is the one that comes nearest to `major`, or for NULL the straightest.
void precedence_settle(const Model *model, const Route *route, RoadNetwork *network,
                       int32_t junction, const Point *major);
