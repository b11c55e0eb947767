// The shortest way on to a node, for a car that is already under way.
#pragma once

#include "sim/network/network.h"

// The legs that a car is bound to, whatever its new destination.
typedef struct {
    int32_t roads[QF_LEGS], count;
    int32_t waypoint; // of the first, at which it is
    // Its way ends among these, so it has not slowed for the stop line beyond, and no longer can.
    int32_t overruns;
} Commitment;

// Whether one that came from another process can be given to destination_way.
bool commitment_is_valid(const Model *model, Commitment commitment);

// The most roads of such a way.
int32_t destination_most_roads(const Model *model, const RoadNetwork *network);

// `node` is an index in `node_ids`. Fills `roads`, which start with the first leg, and all of `way`
// but `first`. The error is a reason, as in "no road leads there".
bool destination_way(const Model *model, const RoadNetwork *network, Commitment commitment,
                     int32_t node, int32_t *roads, QfWay *way, Error *error);
