// A route on a map as a way on its network, and the places along one.
#pragma once

#include "sim/network/network.h"

typedef struct {
    QfWay way;
    int32_t start;   // waypoints from the start of its first road to the route's first node
    double length_m; // of the route
} Itinerary;

// Adds the way along some points of the graph to the network's `ways`. Returns false if there is
// none, since the points go round a loop within one junction.
bool ways_add(Model *model, RoadNetwork *network, const Route *route, Indices points,
              bool is_closed, Itinerary *itinerary);

// Sets a trip's way, and its start at a distance along that.
void ways_place(const RoadNetwork *network, const Route *route, Itinerary itinerary,
                double distance_m, QfTrip *trip);
