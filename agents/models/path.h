// Where a point lies with respect to the route.
#pragma once

#include "agents/models/state.h"

INLINE float coordinate_difference(Coordinate to, Coordinate from) {
    return (float)(int32_t)(to - from) * METRES_PER_COORDINATE;
}

// A waypoint, and how many after another it lies.
typedef struct {
    int32_t waypoint, count;
} Advance;

// The waypoint nearest to `distance` beyond another. An open route's ends stop it.
INLINE Advance route_advance(const RouteModel *route, int32_t from, float distance) {
    const int32_t last = route->waypoint_count - 1;
    const int32_t wanted = from + nearest_integer(distance * route->waypoints_per_m, (float)last);
    const int32_t wrapped = wanted + (wanted < 0 ? last + 1 : 0) - (wanted > last ? last + 1 : 0);
    const int32_t stopped = wanted < 0 ? 0 : wanted > last ? last : wanted;
    const Advance advance = {route_is_closed(route) ? wrapped : stopped,
                             (route_is_closed(route) ? wanted : stopped) - from};
    return advance;
}

// How far a point is ahead of its waypoint.
INLINE float qf_place_lead(Place place) {
    return place.x * place.tangent_x + place.y * place.tangent_y;
}

INLINE Place qf_place_move(Place place, Advance advance) {
    place.waypoint = advance.waypoint;
    place.mark += (uint32_t)advance.count;
    return place;
}

// place_locate in three parts, which the stages run as separate loops. Each is one long chain of
// latencies, and a processor overlaps only short loops' iterations.
INLINE Place place_advance(const RouteModel *route, Place place) {
    return qf_place_move(place, route_advance(route, place.waypoint, qf_place_lead(place)));
}

// Until place_project, `path_heading` is the waypoint's and `cross_track` holds its curvature.
INLINE Place qf_place_anchor_to(const Waypoint *waypoint, Place from) {
    Place to = from;
    to.origin_x = waypoint->x;
    to.origin_y = waypoint->y;
    to.path_heading = waypoint->heading;
    to.cross_track = waypoint->curvature;
    to.x -= coordinate_difference(to.origin_x, from.origin_x);
    to.y -= coordinate_difference(to.origin_y, from.origin_y);
    return to;
}

INLINE Place place_anchor(GLOBAL const Waypoint *waypoints, Place from) {
    GLOBAL const Waypoint *own = waypoints + from.waypoint;
    const Waypoint waypoint = {own->x, own->y, own->heading, own->curvature};
    return qf_place_anchor_to(&waypoint, from);
}

// From the waypoint's tangent to the arc through it, to first order in the curvature.
INLINE Place place_project(Place place) {
    const Vector tangent = direction_of(place.path_heading);
    const float ahead = place.x * tangent.x + place.y * tangent.y;
    const float left = place.y * tangent.x - place.x * tangent.y;
    const float turn = place.cross_track * ahead;
    place.tangent_x = tangent.x;
    place.tangent_y = tangent.y;
    place.along = ahead + turn * left;
    place.cross_track = left - 0.5f * turn * ahead;
    place.path_heading += angle_from_radians(turn);
    return place;
}

// Brings a place up to date after its x and y have changed. It steps along the route by the point's
// offset in that direction: any speed is followed, and a crossing cannot capture it.
INLINE Place place_locate(const RouteModel *route, GLOBAL const Waypoint *waypoints, Place place) {
    return place_project(place_anchor(waypoints, place_advance(route, place)));
}

// Along the route, from `from` to the point `along` past waypoint `mark`.
INLINE float place_distance_to(const RouteModel *route, Place from, uint32_t mark, float along) {
    return (float)(int32_t)(mark - from.mark) * route->spacing_m + (along - from.along);
}

// From one place to another nearby, along the map's axes.
INLINE Vector place_offset_to(Place from, Place to) {
    const Vector offset = {coordinate_difference(to.origin_x, from.origin_x) + (to.x - from.x),
                           coordinate_difference(to.origin_y, from.origin_y) + (to.y - from.y)};
    return offset;
}
