// Strays: external cars that have left the route. Stepping along the route no longer finds their
// places, and a float is too coarse for how far from it they may go. So each keeps an exact offset
// from a waypoint, from which its Place is made anew at every step.
#pragma once

#include "agents/models/vehicle.h"
#include "agents/stages/fleet.h"

#define QF_ON_ROUTE_M 0.15f
#define QF_ALIGNED_COSINE 0.7071f
#define QF_FINE_PER_METRE 4294967296.0f

INLINE GLOBAL qf_Stray *qf_stray_at(const Fleet *fleet, Tile tile, int lane) {
    return fleet->strays + (int64_t)tile.index * TILE_LANES + lane;
}

// Until a car of a tile has swerved or sighted a stray, the loops that go a car at a time pass it
// over. A car sets this for its own sake, so it does not matter when the others see that.
INLINE bool qf_may_have_strays(const Model *model, const Fleet *fleet, Tile tile) {
    return model_uses(model, QF_FEATURE_STRAYS) && fleet->stray_tiles[tile.index];
}

INLINE bool qf_is_aligned(Angle heading, Angle other) {
    return direction_of(heading - other).x > QF_ALIGNED_COSINE;
}

INLINE int64_t qf_fine_from_metres(float metres) {
    return (int64_t)(convertible(metres, 1e9f) * QF_FINE_PER_METRE);
}

INLINE Vector qf_fine_to_metres(qf_Fine fine) {
    const Vector metres = {(float)fine.x * (1.0f / QF_FINE_PER_METRE),
                           (float)fine.y * (1.0f / QF_FINE_PER_METRE)};
    return metres;
}

// Coordinates wrap every 4,096 m, and the rough distance says how often they have.
INLINE int64_t qf_fine_difference(Coordinate to, Coordinate from, float rough_m) {
    const int64_t wraps =
        nearest_integer((rough_m - coordinate_difference(to, from)) * (1.0f / 4096), 1e6f);
    return (wraps * 4294967296l + (int32_t)(to - from)) * 4096;
}

// An offset from waypoint `from`, as one from waypoint `to`, however far apart they are.
INLINE qf_Fine qf_fine_rebase(const Fleet *fleet, qf_Fine offset, int32_t from, int32_t to) {
    offset.x -= qf_fine_difference(fleet->waypoints[to].x, fleet->waypoints[from].x,
                                   fleet->landmarks[to].x - fleet->landmarks[from].x);
    offset.y -= qf_fine_difference(fleet->waypoints[to].y, fleet->waypoints[from].y,
                                   fleet->landmarks[to].y - fleet->landmarks[from].y);
    return offset;
}

// The same in metres, with x ahead along the route there and y to its left.
INLINE Vector qf_seen_from(const Fleet *fleet, qf_Fine offset, int32_t from, int32_t to) {
    const Vector point = qf_fine_to_metres(qf_fine_rebase(fleet, offset, from, to));
    const Vector tangent = direction_of(fleet->waypoints[to].heading);
    const Vector seen = {point.x * tangent.x + point.y * tangent.y,
                         point.y * tangent.x - point.x * tangent.y};
    return seen;
}

// How many waypoints may be passed over in a search for one within `reach_m` of a point.
INLINE int32_t qf_search_stride(const RouteModel *route, Vector point, float reach_m) {
    const float beyond_m = 0.999f * SQUARE_ROOT(point.x * point.x + point.y * point.y) - reach_m;
    return (int32_t)at_least(convertible(beyond_m * route->waypoints_per_m, 1e9f), 1.0f);
}

// `count` is at most a lap either way. An open route's ends stop it.
INLINE int32_t qf_waypoint_after(const RouteModel *route, int32_t waypoint, int32_t count) {
    const int32_t all = route->waypoint_count;
    const int32_t wanted = waypoint + count;
    if (route_is_closed(route))
        return wanted < 0 ? wanted + all : wanted >= all ? wanted - all : wanted;
    return wanted < 0 ? 0 : wanted >= all ? all - 1 : wanted;
}

// On a loop, the mark goes the shorter way round.
INLINE qf_Stray qf_stray_anchor(const RouteModel *route, const Fleet *fleet, qf_Stray stray,
                                int32_t to) {
    const int32_t lap = route_is_closed(route) ? route->waypoint_count : 0;
    const int32_t count = to - stray.waypoint;
    stray.mark += (uint32_t)(count + (2 * count < -lap ? lap : 2 * count > lap ? -lap : 0));
    stray.offset = qf_fine_rebase(fleet, stray.offset, stray.waypoint, to);
    stray.waypoint = to;
    return stray;
}

// Moves its anchor along the route for as long as the next waypoint is nearer.
INLINE qf_Stray qf_stray_slide(const RouteModel *route, const Fleet *fleet, qf_Stray stray) {
    for (int32_t way = -1; way <= 1; way += 2) {
        for (int32_t left = route->waypoint_count; left > 0; left--) {
            const int32_t next = qf_waypoint_after(route, stray.waypoint, way);
            const Waypoint here = fleet->waypoints[stray.waypoint];
            const float x = coordinate_difference(fleet->waypoints[next].x, here.x);
            const float y = coordinate_difference(fleet->waypoints[next].y, here.y);
            const Vector point = qf_fine_to_metres(stray.offset);
            if (2.0f * (point.x * x + point.y * y) <= x * x + y * y)
                break;
            stray = qf_stray_anchor(route, fleet, stray, next);
        }
    }
    return stray;
}

// The waypoint at which it has come on to another stretch, or else its own. While it is near its
// own stretch, a road that it merely crosses or meets head on does not capture it.
INLINE int32_t qf_stray_rejoin(const RouteModel *route, const Fleet *fleet, qf_Stray stray,
                               Angle heading) {
    const Vector own = qf_seen_from(fleet, stray.offset, stray.waypoint, stray.waypoint);
    const float away_m = at_least(magnitude(own.x) - route->spacing_m, magnitude(own.y));
    if (away_m <= 2 * QF_ON_ROUTE_M &&
        qf_is_aligned(heading, fleet->waypoints[stray.waypoint].heading))
        return stray.waypoint;
    for (int32_t at = 0; at < route->waypoint_count;) {
        const Vector point = qf_seen_from(fleet, stray.offset, stray.waypoint, at);
        if (magnitude(point.x) <= route->spacing_m && magnitude(point.y) <= QF_ON_ROUTE_M &&
            (away_m > 1.0f || qf_is_aligned(heading, fleet->waypoints[at].heading)))
            return at;
        at += qf_search_stride(route, point, QF_ON_ROUTE_M + route->spacing_m);
    }
    return stray.waypoint;
}

// The place at `offset` from a stray's waypoint. place_project's correction for the curvature holds
// only near the route.
INLINE Place qf_stray_place(const RouteModel *route, const Fleet *fleet, qf_Stray stray,
                            qf_Fine offset) {
    const Waypoint at = fleet->waypoints[stray.waypoint];
    const Vector point = qf_fine_to_metres(offset);
    const bool is_near = point.x * point.x + point.y * point.y < 0.1f;
    const Place anchored = {
        stray.waypoint, stray.mark, at.x,    at.y, 0.0f,
        0.0f,           point.x,    point.y, 0.0f, is_near ? at.curvature : 0.0f,
        at.heading};
    Place place = place_project(anchored);
    const bool is_end = !route_is_closed(route) &&
                        (stray.waypoint == 0 || stray.waypoint == route->waypoint_count - 1);
    if (!is_near && !is_end)
        place.along = within(place.along, -route->spacing_m, route->spacing_m);
    return place;
}

// Keeps the estimates of strays on the same stretch as the truth.
INLINE void qf_strays_anchor_estimates(const Model *model, const Fleet *fleet, Tile tile) {
    for (int lane = tile.first_lane; lane < tile.end_lane; lane++) {
        const qf_Stray stray = *qf_stray_at(fleet, tile, lane);
        if (!(stray.flags & QF_STRAYED))
            continue;
        GLOBAL PlaceTile *places = &fleet->estimates[tile.index].place;
        const qf_Fine offset = {qf_fine_from_metres(places->x[lane]),
                                qf_fine_from_metres(places->y[lane])};
        place_store(
            places, lane,
            qf_stray_place(&model->route, fleet, stray,
                           qf_fine_rebase(fleet, offset, places->waypoint[lane], stray.waypoint)));
    }
}

// After cars with tyres have moved, and before others do.
INLINE void qf_strays_shift(const Model *model, const Fleet *fleet, Tile tile) {
    GLOBAL const CarTile *cars = fleet->cars + tile.index;
    for (int lane = tile.first_lane; lane < tile.end_lane; lane++) {
        GLOBAL qf_Stray *stray = qf_stray_at(fleet, tile, lane);
        if (!(stray->flags & QF_STRAYED))
            continue;
        Vector shift;
        if (model_uses(model, QF_FEATURE_TYRES)) {
            shift.x = fleet->slips[tile.index].shift_x[lane];
            shift.y = fleet->slips[tile.index].shift_y[lane];
        } else {
            shift = body_move(qf_chassis_of(model, fleet, tile, lane), body_load(&cars->body, lane),
                              cars->command.steering[lane])
                        .shift;
        }
        stray->offset.x += qf_fine_from_metres(shift.x);
        stray->offset.y += qf_fine_from_metres(shift.y);
    }
}

INLINE void qf_stray_leave(GLOBAL qf_Stray *stray, Place place) {
    stray->flags = QF_SWERVED | QF_STRAYED;
    stray->waypoint = place.waypoint;
    stray->mark = place.mark;
    stray->offset.x = qf_fine_from_metres(place.x);
    stray->offset.y = qf_fine_from_metres(place.y);
}

// For an external car that has not strayed yet.
INLINE void qf_stray_notice(const Model *model, GLOBAL qf_Stray *stray, Place place, Angle heading,
                            bool is_steered) {
    const float off_m = magnitude(place.cross_track);
    if (is_steered && off_m > 0.5f * model->width_m)
        stray->flags |= QF_SWERVED;
    if (off_m <= QF_ON_ROUTE_M && qf_is_aligned(heading, place.path_heading))
        return;
    qf_stray_leave(stray, place);
}

// Whether qf_stray_notice might find anything.
INLINE bool qf_any_out_of_line(const Model *model, const Fleet *fleet, Tile tile) {
    GLOBAL const CarTile *cars = fleet->cars + tile.index;
    const float most_m = at_most(0.5f * model->width_m, QF_ON_ROUTE_M);
    const Angle most_turn = 1u << 28; // half of what is still aligned
    uint32_t any = 0;
    FOR_EACH_LANE (lane, tile) {
        const Angle turn = cars->body.heading[lane] - cars->place.path_heading[lane];
        const bool is_in_line = (magnitude(cars->place.cross_track[lane]) <= most_m) &
                                (turn + most_turn < 2 * most_turn);
        any |= fleet->orders[tile.index].flags[lane] & mask_of(!is_in_line);
    }
    return any;
}

// After places_locate, whose answer for a stray this replaces.
INLINE void qf_strays_locate(const Model *model, const Fleet *fleet, Tile tile) {
    const RouteModel *route = &model->route;
    GLOBAL CarTile *cars = fleet->cars + tile.index;
    if (!fleet->stray_tiles[tile.index] && !qf_any_out_of_line(model, fleet, tile))
        return;
    for (int lane = tile.first_lane; lane < tile.end_lane; lane++) {
        const uint32_t orders = fleet->orders[tile.index].flags[lane];
        if (!orders)
            continue;
        GLOBAL qf_Stray *kept = qf_stray_at(fleet, tile, lane);
        const Angle heading = cars->body.heading[lane];
        if (!(kept->flags & QF_STRAYED)) {
            qf_stray_notice(model, kept, place_load(&cars->place, lane), heading,
                            (orders & ORDER_STEERING) != 0);
            if (kept->flags)
                fleet->stray_tiles[tile.index] = 1;
            continue;
        }
        qf_Stray stray = qf_stray_slide(route, fleet, *kept);
        stray = qf_stray_anchor(route, fleet, stray, qf_stray_rejoin(route, fleet, stray, heading));
        *kept = stray;
        place_store(&cars->place, lane, qf_stray_place(route, fleet, stray, stray.offset));
    }
}

// Puts each car's flags in its new outline, where other cars, other workers and the host find them.
INLINE void qf_strays_publish(const Fleet *fleet, Tile tile, GLOBAL Outline *outlines) {
    const bool has_flags = fleet->stray_tiles[tile.index];
    for (int lane = tile.first_lane; lane < tile.end_lane; lane++)
        outlines[lane].heading = (outlines[lane].heading & ~(Angle)(QF_SWERVED | QF_STRAYED)) |
                                 (has_flags ? qf_stray_at(fleet, tile, lane)->flags : 0);
}
