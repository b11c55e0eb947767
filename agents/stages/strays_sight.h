// The range sensor in a world that has a stray. The cars that keep to the route are still in the
// fleet's order, and each sees the next of them. A stray is seen wherever its body is in the way.
#pragma once

#include "agents/control/followers.h"
#include "agents/stages/strays.h"

#define QF_CLEARANCE_M 0.05f

typedef struct {
    Range range;
    int32_t sight; // a QF_SEES_
    bool is_off_road;
} qf_Sighting;

// What a car looks from, and into.
typedef struct {
    Identity identity;
    Place place;
    Body body;
    int32_t first_slot, stride;
    GLOBAL const Outline *outlines;
    GLOBAL const BeaconTile *truths;
    float standstill_m; // the fleet's
} qf_Lookout;

INLINE int32_t qf_slot_of(const Fleet *fleet, int32_t first_slot, int32_t stride,
                          int32_t position) {
    return first_slot + stride * fleet->world_slots[position];
}

// Those of all the external cars of a car's world.
INLINE uint32_t qf_world_flags(const Fleet *fleet, GLOBAL const Outline *outlines,
                               GLOBAL const qf_Stray *car) {
    uint32_t flags = 0;
    for (GLOBAL const int32_t *position = fleet->externals; *position >= 0; position++)
        flags |= outlines[qf_slot_of(fleet, car->first_slot, car->stride, *position)].heading;
    return flags & (QF_SWERVED | QF_STRAYED);
}

// Half of a body's extent along the route and across it, for its direction from the route's.
INLINE Vector qf_half_extent(const Model *model, Vector turn) {
    const Vector extent = {
        0.5f * (model->length_m * magnitude(turn.x) + model->width_m * magnitude(turn.y)),
        0.5f * (model->length_m * magnitude(turn.y) + model->width_m * magnitude(turn.x))};
    return extent;
}

INLINE bool qf_is_in_the_way(const Model *model, float cross_track, Vector turn) {
    return magnitude(cross_track) <
           0.5f * model->width_m + QF_CLEARANCE_M + qf_half_extent(model, turn).y;
}

// Two bodies overlap unless a side of one of them separates them.
INLINE bool qf_overlaps(const Model *model, const Fleet *fleet, qf_Lookout own, Outline other) {
    const qf_Fine offset = {qf_fine_from_metres(other.x - own.place.x),
                            qf_fine_from_metres(other.y - own.place.y)};
    const Vector apart =
        qf_fine_to_metres(qf_fine_rebase(fleet, offset, other.waypoint, own.place.waypoint));
    const Vector extent = qf_half_extent(model, direction_of(other.heading - own.body.heading));
    for (int body = 0; body < 2; body++) {
        const Vector axis = direction_of(body ? other.heading : own.body.heading);
        if (magnitude(apart.x * axis.x + apart.y * axis.y) > 0.5f * model->length_m + extent.x ||
            magnitude(apart.y * axis.x - apart.x * axis.y) > 0.5f * model->width_m + extent.y)
            return false;
    }
    return true;
}

// With no car ahead the controllers still need a number. They get a whole lap, or on an open route
// a standing car that stops them at its end.
INLINE qf_Sighting qf_free_road(const Model *model, qf_Lookout own) {
    const RouteModel *route = &model->route;
    qf_Sighting none = {
        {(float)route->waypoint_count * route->spacing_m, 0.0f}, QF_SEES_NONE, false};
    if (!route_is_closed(route)) {
        const float left_m =
            place_distance_to(route, own.place, (uint32_t)route->waypoint_count - 1, 0.0f);
        none.range.gap = at_least(left_m, 0.0f) + own.standstill_m;
        none.range.gap_rate = -own.body.speed;
    }
    return none;
}

// For a car that keeps to the route: the nearest before it in the fleet that does too.
INLINE qf_Sighting qf_next_in_line(const Model *model, const Fleet *fleet, qf_Lookout own) {
    const int32_t position = (int32_t)own.identity.position;
    const int32_t others = route_is_closed(&model->route) ? model->vehicles - 1 : position;
    for (int32_t places = 1; places <= others; places++) {
        const bool over_the_line = places > position;
        const int32_t slot = qf_slot_of(fleet, own.first_slot, own.stride,
                                        position - places + (over_the_line ? model->vehicles : 0));
        if (own.outlines[slot].heading & QF_STRAYED)
            continue;
        own.identity.position = !over_the_line; // by which range_sample adds a lap
        const qf_Sighting next = {
            range_sample(model, own.identity, own.place, own.body.speed,
                         beacon_load(own.truths + slot / TILE_LANES, slot % TILE_LANES)),
            places == 1 ? QF_SEES_USUAL : QF_SEES_OTHER, false};
        return next;
    }
    return qf_free_road(model, own);
}

// Follows the route from the car, the way that it faces, as far as what it sees already. If the
// body in `slot` is in the way before that, it sees that instead. The other's own place is no help,
// since at a crossing it is on two stretches at once.
INLINE qf_Sighting qf_look_for(const Model *model, const Fleet *fleet, qf_Lookout own, int32_t slot,
                               qf_Sighting seen) {
    const RouteModel *route = &model->route;
    const Outline other = own.outlines[slot];
    const qf_Fine offset = {qf_fine_from_metres(other.x), qf_fine_from_metres(other.y)};
    const Vector facing = direction_of(own.body.heading - own.place.path_heading);
    const int32_t way = facing.x < 0.0f ? -1 : 1;
    const int32_t last = route->waypoint_count - 1;
    const int32_t most = route_is_closed(route) ? last
                         : way > 0              ? last - own.place.waypoint
                                                : own.place.waypoint;
    const float reach_m =
        0.5f * model->length_m + model->width_m + QF_CLEARANCE_M + route->spacing_m;
    const float far_m = seen.sight == QF_SEES_NONE ? 1e30f : seen.range.gap;
    for (int32_t count = 0;;) {
        const int32_t at = qf_waypoint_after(route, own.place.waypoint, way * count);
        const Vector point = qf_seen_from(fleet, offset, other.waypoint, at);
        const Vector turn = direction_of(other.heading - fleet->waypoints[at].heading);
        const float passed_m = (float)count * route->spacing_m - (float)way * own.place.along;
        const float distance_m = passed_m + (float)way * point.x;
        const float gap_m =
            distance_m - qf_half_extent(model, facing).x - qf_half_extent(model, turn).x;
        // An open route runs straight on past its ends.
        const bool is_abeam =
            magnitude(point.x) <= route->spacing_m ||
            (!route_is_closed(route) && (at == 0 || at == last) && (at == 0) == (point.x < 0.0f));
        // A car alongside is not ahead, unless the two overlap.
        if (is_abeam && distance_m > 0.0f && gap_m < far_m &&
            qf_is_in_the_way(model, point.y, turn) &&
            (gap_m > 0.0f || qf_overlaps(model, fleet, own, other))) {
            const float speed = own.truths[slot / TILE_LANES].speed[slot % TILE_LANES];
            seen.range.gap = gap_m;
            seen.range.gap_rate = (float)way * (speed * turn.x - own.body.speed * facing.x);
            seen.sight = slot == own.identity.ahead_slot && (float)way * turn.x > QF_ALIGNED_COSINE
                             ? QF_SEES_USUAL
                             : QF_SEES_OTHER;
            return seen;
        }
        if (count == most || passed_m - 2.0f * reach_m > far_m)
            return seen;
        count += qf_search_stride(route, point, reach_m);
        count = count < most ? count : most;
    }
}

// What the car in a lane sees at the start of a tick.
INLINE qf_Sighting qf_sighting(const Model *model, const Fleet *fleet, Tile tile, int lane,
                               int32_t tick) {
    GLOBAL const CarTile *cars = fleet->cars + tile.index;
    const qf_Lookout own = {identity_load(&cars->identity, lane),
                            place_load(&cars->place, lane),
                            body_load(&cars->body, lane),
                            qf_stray_at(fleet, tile, lane)->first_slot,
                            qf_stray_at(fleet, tile, lane)->stride,
                            outlines_at(model, fleet, tick),
                            qf_truths_at(model, fleet, tick),
                            qf_episodes_of(model, fleet, tile.index)->standstill_m[lane]};
    const bool is_stray = (qf_stray_at(fleet, tile, lane)->flags & QF_STRAYED) != 0;
    qf_Sighting seen = is_stray ? qf_free_road(model, own) : qf_next_in_line(model, fleet, own);
    seen.is_off_road =
        is_stray && !qf_is_in_the_way(model, own.place.cross_track,
                                      direction_of(own.body.heading - own.place.path_heading));
    // A stray has no place in the line, so it looks for every car.
    for (int32_t i = 0; is_stray ? i < model->vehicles : fleet->externals[i] >= 0; i++) {
        const int32_t position = is_stray ? i : fleet->externals[i];
        const int32_t slot = qf_slot_of(fleet, own.first_slot, own.stride, position);
        if (position != (int32_t)own.identity.position &&
            (is_stray || (own.outlines[slot].heading & QF_STRAYED)))
            seen = qf_look_for(model, fleet, own, slot, seen);
    }
    return seen;
}

// In a group, the external cars of all a tile's worlds are in the same few tiles.
INLINE bool qf_may_meet_strays(const Fleet *fleet, Tile tile) {
    GLOBAL const qf_Stray *own = qf_stray_at(fleet, tile, tile.first_lane);
    uint32_t any = own->stride != TILE_LANES;
    for (GLOBAL const int32_t *position = fleet->externals; !any && *position >= 0; position++)
        any = fleet->stray_tiles[own->first_slot / TILE_LANES + *position];
    return any;
}

// After ranges_sample. In a world where a car has swerved every car is marked as close, so that the
// host gets all their movements. Returns a bit for each lane whose range is no gap to be scored.
INLINE uint32_t qf_strays_sense(const Model *model, const Fleet *fleet, Tile tile, int32_t tick) {
    if (!qf_may_meet_strays(fleet, tile))
        return 0;
    uint32_t unscored = 0;
    uint32_t flags = 0;
    uint32_t any_flags = 0;
    for (int lane = tile.first_lane; lane < tile.end_lane; lane++) {
        GLOBAL qf_Stray *own = qf_stray_at(fleet, tile, lane);
        if (lane == tile.first_lane || own->first_slot != own[-1].first_slot)
            flags = qf_world_flags(fleet, outlines_at(model, fleet, tick), own);
        any_flags |= flags;
        if (flags)
            fleet->close_ticks[(int64_t)tile.index * TILE_LANES + lane] =
                qf_own_tick(model, fleet, tile, lane, tick);
        if (!(flags & QF_STRAYED))
            continue;
        const qf_Sighting seen = qf_sighting(model, fleet, tile, lane, tick);
        range_store(&fleet->cars[tile.index].range, lane, seen.range);
        own->sight = seen.sight;
        fleet->stray_tiles[tile.index] = 1;
        unscored |= (uint32_t)(seen.is_off_road || seen.sight == QF_SEES_NONE) << lane;
    }
    if (any_flags)
        QF_ATOMIC_INCREMENT(fleet->close_count);
    return unscored;
}

#define QF_IF_COOPERATIVE(ID, name, Gains, hears, has_headway) | ((hears) != 0) << CONTROLLER_##ID

// Beacons are not about the car ahead once that is no longer the predecessor, so a controller that
// needs them falls back as on stale data. Returns whether any does.
INLINE bool qf_strays_make_wary(const Model *model, const Fleet *fleet, Tile tile, bool mixed) {
    const int32_t cooperative = 0 CONTROLLERS(QF_IF_COOPERATIVE);
    GLOBAL CarTile *cars = fleet->cars + tile.index;
    bool any = false;
    for (int lane = tile.first_lane; lane < tile.end_lane; lane++) {
        if (qf_stray_at(fleet, tile, lane)->sight == QF_SEES_USUAL ||
            !(cars->identity.position[lane] || model->leader.follows) ||
            !(cooperative >> car_model(model, fleet, tile, lane, mixed).follower.controller & 1))
            continue;
        cars->wariness.stale[lane] = 1;
        any = true;
    }
    return any;
}
