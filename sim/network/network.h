// A map cut into lanes and the connectors that join them, with the conflicts between those.
#pragma once

#include "agents/models/network.h"
#include "sim/network/road_graph.h"

// The kernel's tables. Their lengths are in the Model's `network`, and the waypoints are those of a
// Route, in which the roads lie end to end. Lanes come first, and then each junction's connectors.
typedef struct {
    QfRoad *roads;
    QfFoe *foes;
    QfJunction *junctions;
    int32_t *ways;
    QfTrip *trips;
    int32_t *graph_points; // for each waypoint; that of a node has the node's index
    int32_t *node_ids;     // the map's numbers for its nodes
    int32_t node_count;
} RoadNetwork;

extern const char *const network_rule_names[]; // NULL-terminated

// Of the waypoints of a network for cars of this length.
double network_spacing_m(double length_m);

enum { MOST_MEASURED_CHASSIS = 16 };

// The cars for which junctions are measured.
typedef struct {
    double top_speed;
    QfChassis chassis[MOST_MEASURED_CHASSIS]; // each different
    int32_t chassis_count;
} Driving;

// Fills in all but `ways`, `trips`, the lanes' capacities and what the junctions' rules decide. It
// sets the model's `route`, and its `network` but for the radio. Free all even on failure.
bool network_build(const RoadMap *map, const RoadGraph *graph, const Driving *driving, Model *model,
                   Route *route, RoadNetwork *network, Error *error);

static inline double network_road_m(const Route *route, const QfRoad *road) {
    return road->waypoint_count * route->spacing_m;
}

// A connector's exit, or QF_NONE.
static inline int32_t network_exit(const QfRoad *connector) {
    return connector->next_count ? connector->first_next : QF_NONE;
}

// In the map's own coordinates.
static inline Point network_point(const Route *route, Vector centre) {
    return (Point){route->points[0].x + centre.x, route->points[0].y + centre.y};
}
