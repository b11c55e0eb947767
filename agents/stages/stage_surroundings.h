// The stages in which a car scans what is around it, and finds whether it touches a wall. Both go a
// car at a time.
#pragma once

#include "agents/models/score.h"
#include "agents/stages/stage_traffic.h"
#include "agents/stages/strays_sight.h"

INLINE QfWalls qf_walls_of(const Fleet *fleet) {
    const QfWalls walls = {fleet->wall_nodes, fleet->wall_chains};
    return walls;
}

INLINE QfFrame qf_body_frame(const Fleet *fleet, Tile tile, int lane) {
    GLOBAL const CarTile *cars = fleet->cars + tile.index;
    const QfFrame body = {qf_centre_of(fleet, &cars->place, lane),
                          direction_of(cars->body.heading[lane])};
    return body;
}

INLINE bool qf_is_present(const Model *model, const Fleet *fleet, Tile tile, int lane) {
    return !qf_on_network(model) || fleet->courses[tile.index].on_road[lane];
}

// Of the car at `position` in the world of a lane's car, unless that is the same car or is not on
// the road. It is known as the tick began, and is taken to have gone straight on.
INLINE bool qf_other_frame(const Model *model, const Fleet *fleet, Tile tile, int lane,
                           int32_t position, Moment now, QfFrame *body) {
    if (position == (int32_t)fleet->cars[tile.index].identity.position[lane])
        return false;
    float speed = 0.0f;
    if (qf_on_network(model)) {
        GLOBAL const QfPresence *other =
            qf_presences_at(model, fleet, fleet->courses[tile.index].world[lane],
                            qf_own_tick(model, fleet, tile, lane, now.tick)) +
            position;
        if (!qf_is_on_road(other->state))
            return false;
        body->origin = other->centre;
        body->forward = direction_of(other->heading);
        speed = other->speed;
    } else {
        GLOBAL const qf_Stray *own = qf_stray_at(fleet, tile, lane);
        const int32_t slot = qf_slot_of(fleet, own->first_slot, own->stride, position);
        const Outline other = outlines_at(model, fleet, now.tick)[slot];
        body->origin.x = fleet->landmarks[other.waypoint].x + other.x;
        body->origin.y = fleet->landmarks[other.waypoint].y + other.y;
        body->forward = direction_of(other.heading);
        speed = qf_truths_at(model, fleet, now.tick)[slot / TILE_LANES].speed[slot % TILE_LANES];
    }
    body->origin = qf_from_frame(*body, speed * ((float)now.step * model->step_s), 0.0f);
    return true;
}

// Scans and contacts with walls are part of the fingerprint, so that backends must agree on them.
INLINE void qf_car_hash(const Fleet *fleet, Tile tile, int lane, uint32_t first, uint32_t second) {
    GLOBAL StateScoreTile *scores = &fleet->scores[tile.index].state;
    state_score_store(scores, lane, score_hash(state_score_load(scores, lane), first, second));
}

INLINE void qf_car_scan(const Model *model, const Fleet *fleet, Tile tile, int lane, Moment now) {
    GLOBAL QfLidar *lidar = fleet->lidars + (int64_t)tile.index * TILE_LANES + lane;
    const QfFrame body = qf_body_frame(fleet, tile, lane);
    const QfScan scan = {
        lidar->model,
        {qf_from_frame(body, lidar->model.offset.x, lidar->model.offset.y), body.forward},
        fleet->beam_directions + lidar->model.first_fan,
        fleet->scans + (int64_t)lidar->row * model->surroundings.most_beams};
    const bool is_present = qf_is_present(model, fleet, tile, lane);
    qf_scan_begin(&scan);
    if (is_present && model_uses(model, QF_FEATURE_WALLS))
        qf_scan_walls(&scan, qf_walls_of(fleet));
    for (int32_t position = 0; is_present && position < model->vehicles; position++) {
        QfFrame other = body;
        if (qf_other_frame(model, fleet, tile, lane, position, now, &other))
            qf_scan_car(model, &scan, other);
    }
    const Identity who = identity_load(&fleet->cars[tile.index].identity, lane);
    const int32_t tick = qf_own_tick(model, fleet, tile, lane, now.tick);
    qf_car_hash(fleet, tile, lane, qf_scan_finish(&scan, who, tick, now.step), (uint32_t)now.step);
    lidar->tick = tick;
    lidar->step = now.step;
}

INLINE void qf_stage_scan(const Model *model, const Fleet *fleet, Tile tile, Moment now) {
    for (int lane = tile.first_lane; lane < tile.end_lane; lane++)
        if (qf_scan_is_due(&fleet->lidars[(int64_t)tile.index * TILE_LANES + lane].model,
                           steps_until(model, qf_own_moment(model, fleet, tile, lane, now))))
            qf_car_scan(model, fleet, tile, lane, now);
}

// After the cars have moved. One that went further than its length or width is stretched back to
// where it was, so that it cannot jump a wall.
INLINE void qf_cars_touch_walls(const Model *model, const Fleet *fleet, Tile tile,
                                int32_t shard_tick) {
    for (int lane = tile.first_lane; lane < tile.end_lane; lane++) {
        GLOBAL QfWallContacts *contacts =
            fleet->wall_contacts + (int64_t)tile.index * TILE_LANES + lane;
        if (contacts->is_spare)
            continue;
        QfFrame body = qf_body_frame(fleet, tile, lane);
        Vector moved = {fleet->cars[tile.index].body.travel[lane], 0.0f};
        if (model_uses(model, QF_FEATURE_TYRES)) {
            const QfFrame axes = {{0.0f, 0.0f}, body.forward};
            moved = qf_to_frame(axes, fleet->slips[tile.index].shift_x[lane],
                                fleet->slips[tile.index].shift_y[lane]);
        }
        const Vector skipped = {moved.x - within(moved.x, -model->length_m, model->length_m),
                                moved.y - within(moved.y, -model->width_m, model->width_m)};
        const Vector reach = {0.5f * (model->length_m + magnitude(skipped.x)),
                              0.5f * (model->width_m + magnitude(skipped.y))};
        body.origin = qf_from_frame(body, -0.5f * skipped.x, -0.5f * skipped.y);
        const bool touches = qf_is_present(model, fleet, tile, lane) &&
                             qf_walls_touch(qf_walls_of(fleet), body, reach);
        const bool begins = touches && !contacts->is_touching;
        contacts->is_touching = touches;
        if (!begins)
            continue;
        const int32_t tick = qf_own_tick(model, fleet, tile, lane, shard_tick);
        if (contacts->count++ < QF_KEPT_WALL_CONTACTS)
            contacts->ticks[contacts->count - 1] = tick + 1;
        qf_car_hash(fleet, tile, lane, contacts->count, (uint32_t)tick);
    }
}
