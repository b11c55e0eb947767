// Where a point lies with respect to the route.
#pragma once

#include "agents/state.h"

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
    const Advance advance = {route->closed ? wrapped : stopped,
                             (route->closed ? wanted : stopped) - from};
    return advance;
}

// Brings a place up to date after its x and y have changed. It steps along the route by the point's
// offset in that direction: any speed is followed, and a crossing cannot capture it.
INLINE Place place_locate(const RouteModel *route, GLOBAL const Waypoint *waypoints, Place from) {
    const float x = from.x;
    const float y = from.y;
    const Advance advance =
        route_advance(route, from.waypoint, x * from.tangent_x + y * from.tangent_y);
    Place to;
    to.waypoint = advance.waypoint;
    to.mark = from.mark + (uint32_t)advance.count;
    to.origin_x = waypoints[to.waypoint].x;
    to.origin_y = waypoints[to.waypoint].y;
    const Angle heading = waypoints[to.waypoint].heading;
    const float curvature = waypoints[to.waypoint].curvature;
    const Vector tangent = direction_of(heading);
    to.tangent_x = tangent.x;
    to.tangent_y = tangent.y;
    to.x = x - coordinate_difference(to.origin_x, from.origin_x);
    to.y = y - coordinate_difference(to.origin_y, from.origin_y);

    // From the waypoint's tangent to the arc through it, to first order in the curvature.
    const float ahead = to.x * tangent.x + to.y * tangent.y;
    const float left = to.y * tangent.x - to.x * tangent.y;
    const float turn = curvature * ahead;
    to.along = ahead + turn * left;
    to.cross_track = left - 0.5f * turn * ahead;
    to.path_heading = heading + angle_from_radians(turn);
    return to;
}

// The place `distance` from another in a direction.
INLINE Place place_beyond(const RouteModel *route, GLOBAL const Waypoint *waypoints, Place from,
                          Vector direction, float distance) {
    from.x += distance * direction.x;
    from.y += distance * direction.y;
    return place_locate(route, waypoints, from);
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
