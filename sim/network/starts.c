#include "sim/network/starts.h"

#include <math.h>
#include <stdlib.h>

#include "agents/traffic/bodies.h"
#include "base/memory.h"

void starts_set_capacities(const Model *model, const Route *route, RoadNetwork *network,
                           double pitch_m) {
    for (QfRoad *road = network->roads; road < network->roads + model->network.road_count; road++) {
        const double room_m = fmax(network_road_m(route, road) - qf_stop_margin(model), 0);
        road->capacity = road->next_count ? 1 + (int32_t)(room_m / pitch_m) : INT32_MAX;
    }
}

static int32_t waypoint_of(const RoadNetwork *network, const QfTrip *trip) {
    return network->roads[trip->road].first_waypoint + trip->waypoint;
}

static Vector direction_at(const Route *route, const RoadNetwork *network, const QfTrip *trip) {
    return direction_of(trip->is_placed ? trip->heading
                                        : route->waypoints[waypoint_of(network, trip)].heading);
}

Point starts_point(const Route *route, const RoadNetwork *network, const QfTrip *trip) {
    if (trip->is_placed)
        return network_point(route, trip->centre);
    const Point point = route->points[waypoint_of(network, trip)];
    const Vector forward = direction_at(route, network, trip);
    return (Point){point.x + trip->along * forward.x, point.y + trip->along * forward.y};
}

// Whether their bodies overlap once each is longer by `gap_m`.
static bool trips_overlap(const Model *model, const Route *route, const RoadNetwork *network,
                          const QfTrip *a, const QfTrip *b, double gap_m) {
    const Point from = route->points[waypoint_of(network, a)];
    const Point to = route->points[waypoint_of(network, b)];
    if (!a->is_placed && !b->is_placed &&
        fabs(to.x - from.x) + fabs(to.y - from.y) > 2 * (model->length_m + model->width_m + gap_m))
        return false;
    const Point own = starts_point(route, network, a);
    const Point other = starts_point(route, network, b);
    Model longer = *model;
    longer.length_m += (float)gap_m;
    return qf_is_within(
        qf_separation(&longer, (Vector){(float)(other.x - own.x), (float)(other.y - own.y)},
                      direction_at(route, network, a), direction_at(route, network, b)),
        -1e-4f);
}

int32_t starts_find_overlap(const Model *model, const Route *route, const RoadNetwork *network,
                            int32_t car) {
    const QfTrip *trips = network->trips;
    for (int32_t other = 0; other < car; other++)
        if (!trips[other].depart_tick && !trips[car].depart_tick &&
            trips_overlap(model, route, network, &trips[car], &trips[other], 0))
            return other;
    return QF_NONE;
}

// Whether `own` is within its conflict with the connector of `other`, and not safely behind that
// car.
static bool is_in_conflict(const Model *model, const Route *route, const RoadNetwork *network,
                           const QfTrip *own, const QfTrip *other) {
    const QfFoe foe = network->foes[network->roads[own->road].first_foe + other->road];
    const double at_m = own->waypoint * route->spacing_m;
    const double its_at_m = other->waypoint * route->spacing_m;
    return foe.conflict != QF_NO_CONFLICT && at_m >= foe.enter_m - qf_stop_margin(model) &&
           its_at_m <= foe.clear_m && its_at_m - at_m + foe.shift_m <= model->length_m;
}

bool starts_in_conflict(const Model *model, const Route *route, const RoadNetwork *network,
                        int32_t car) {
    const QfTrip *own = &network->trips[car];
    const int32_t junction = network->roads[own->road].junction;
    if (own->depart_tick || junction == QF_NONE ||
        network->junctions[junction].rule == QF_RULE_NONE)
        return false;
    for (const QfTrip *other = network->trips; other < own; other++)
        if (!other->depart_tick && network->roads[other->road].junction == junction &&
            is_in_conflict(model, route, network, own, other) &&
            is_in_conflict(model, route, network, other, own))
            return true;
    return false;
}

double starts_room_m(const Route *route, const RoadNetwork *network, const QfTrip *trip) {
    if (trip->is_placed)
        return INFINITY;
    const QfRoad *road = &network->roads[trip->road];
    double room_m = network_road_m(route, road) - trip->waypoint * route->spacing_m - trip->along;
    if (road->junction != QF_NONE && road->next_count) {
        road = &network->roads[road->first_next];
        room_m += network_road_m(route, road);
    }
    const bool has_line =
        road->next_count &&
        network->junctions[network->roads[road->first_next].junction].rule != QF_RULE_NONE;
    return has_line ? fmax(room_m, 0) : INFINITY;
}

static bool is_taken(const Model *model, const Route *route, const RoadNetwork *network,
                     const QfTrip *place, double pitch_m) {
    for (const QfTrip *trip = network->trips; trip < network->trips + model->vehicles; trip++)
        if (!starts_roams(trip) && !trip->depart_tick &&
            trips_overlap(model, route, network, place, trip, 0.75 * (pitch_m - model->length_m)))
            return true;
    return false;
}

// The cars with routes that start on a lane, or in a junction and bound for it.
static int32_t cars_bound_for(const Model *model, const RoadNetwork *network, int32_t lane) {
    int32_t count = 0;
    for (const QfTrip *trip = network->trips; trip < network->trips + model->vehicles; trip++) {
        const QfRoad *road = &network->roads[trip->road];
        count += trip->way.count && !trip->depart_tick &&
                 (road->junction == QF_NONE ? trip->road : network_exit(road)) == lane;
    }
    return count;
}

int32_t starts_spread(const Model *model, const Route *route, RoadNetwork *network, double pitch_m,
                      double braking_m) {
    QfTrip *places = NULL;
    int32_t count = 0;
    for (int32_t lane = 0;
         lane < model->network.road_count && network->roads[lane].junction == QF_NONE; lane++) {
        const double first_m =
            network_road_m(route, &network->roads[lane]) - qf_stop_margin(model) - braking_m;
        int32_t room = network->roads[lane].capacity - cars_bound_for(model, network, lane);
        for (int32_t i = 0; room > 0 && first_m - i * pitch_m >= 0; i++) {
            const QfTrip place = {
                .road = lane, .waypoint = (int32_t)((first_m - i * pitch_m) / route->spacing_m)};
            if (!is_taken(model, route, network, &place, pitch_m)) {
                APPEND(places, count) = place;
                room--;
            }
        }
    }
    int64_t roaming = 0;
    for (int32_t car = 0; car < model->vehicles; car++)
        roaming += starts_roams(&network->trips[car]);
    for (int64_t car = 0, placed = 0; places && roaming <= count && placed < roaming; car++) {
        QfTrip *trip = &network->trips[car];
        if (!starts_roams(trip))
            continue;
        const QfTrip *place = &places[(2 * placed++ + 1) * count / (2 * roaming)];
        trip->road = place->road;
        trip->waypoint = place->waypoint;
    }
    free(places);
    return count;
}
