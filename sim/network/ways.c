#include "sim/network/ways.h"

#include <math.h>

#include "base/memory.h"

typedef struct {
    const RoadNetwork *network;
    const int32_t *points;
    int32_t count; // of a loop, without the point that closes it
    bool is_closed;
} Path;

// Whether a road from one of its waypoints on is the path from `at` on, as far as both go.
static bool road_fits(Path path, int32_t road, int32_t waypoint, int32_t at) {
    const QfRoad *own = &path.network->roads[road];
    for (; waypoint < own->waypoint_count && (path.is_closed || at < path.count); waypoint++, at++)
        if (path.network->graph_points[own->first_waypoint + waypoint] !=
            path.points[at % path.count])
            return false;
    return true;
}

// An open path may start anywhere on any road. A loop is taken up where it first enters a lane,
// which is `*at` points along it.
static int32_t first_road_find(Path path, int32_t road_count, int32_t *waypoint, int32_t *at) {
    for (*at = 0; *at < (path.is_closed ? path.count : 1); ++*at) {
        for (int32_t road = 0; road < road_count; road++) {
            const QfRoad *own = &path.network->roads[road];
            if (path.is_closed && own->junction != QF_NONE)
                break;
            for (*waypoint = 0; *waypoint < (path.is_closed ? 1 : own->waypoint_count); ++*waypoint)
                if (road_fits(path, road, *waypoint, *at))
                    return road;
        }
    }
    return QF_NONE;
}

static int32_t next_road_find(Path path, const QfRoad *from, int32_t at) {
    for (int32_t road = from->first_next; road < from->first_next + from->next_count; road++)
        if (road_fits(path, road, 0, at))
            return road;
    return QF_NONE;
}

bool ways_add(Model *model, RoadNetwork *network, const Route *route, Indices points,
              bool is_closed, Itinerary *itinerary) {
    const Path path = {network, points.items, points.count - is_closed, is_closed};
    int32_t waypoint = 0;
    int32_t at = 0;
    int32_t road = first_road_find(path, model->network.road_count, &waypoint, &at);
    *itinerary = (Itinerary){{model->network.way_count, 0, is_closed, 0},
                             is_closed ? (path.count - at) % path.count : waypoint,
                             (points.count - 1) * route->spacing_m};
    const int32_t end = at + path.count;
    for (at -= waypoint; road != QF_NONE; road = next_road_find(path, &network->roads[road], at)) {
        APPEND(network->ways, model->network.way_count) = road;
        itinerary->way.count++;
        itinerary->way.end = end - 1 - at;
        at += network->roads[road].waypoint_count;
        if (at >= end)
            return true;
    }
    return false;
}

void ways_place(const RoadNetwork *network, const Route *route, Itinerary itinerary,
                double distance_m, QfTrip *trip) {
    const double marks = round(distance_m / route->spacing_m);
    trip->way = itinerary.way;
    trip->mark = (uint32_t)marks;
    trip->along = (float)(distance_m - marks * route->spacing_m);
    trip->waypoint = itinerary.start + (int32_t)marks;
    for (trip->leg = 0;; trip->leg = (trip->leg + 1) % trip->way.count) {
        trip->road = network->ways[trip->way.first + trip->leg];
        if (trip->waypoint < network->roads[trip->road].waypoint_count)
            return;
        trip->waypoint -= network->roads[trip->road].waypoint_count;
    }
}
