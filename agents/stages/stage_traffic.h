// On a network, the stages that begin and end a tick: each car reads the presences of its world and
// decides, and later shows what has become of it. Both go a car at a time, and leave in a tile what
// the control steps between them need.
#pragma once

#include "agents/control/followers.h"
#include "agents/models/score.h"
#include "agents/stages/fleet.h"
#include "agents/traffic/entry.h"
#include "agents/traffic/full_lanes.h"

// To close up on its platoon, a car may go this many times as fast as it wants.
#define QF_CLOSING_UP 1.25f

INLINE QfDriver qf_driver_of(const Model *model, const Fleet *fleet, const CarModel *car,
                             int32_t id, GLOBAL const QfPresence *world, int32_t tick) {
    const QfDriver driver = {qf_network_of(model, fleet),
                             world + id,
                             id,
                             tick,
                             at_most(fleet->trips[id].speed, car->vehicle.max_speed),
                             car->vehicle.max_brake,
                             car->follower.standstill_m,
                             car->follower.headway_s,
                             car->follower.controller == CONTROLLER_EXTERNAL};
    return driver;
}

// A car that roams, and has long found no room where it meant to go, tries the next way each
// second.
INLINE void qf_try_another_way(const QfDriver *driver, const Fleet *fleet, Tile tile, int lane) {
    const QfNetwork network = driver->network;
    GLOBAL QfJourney *journey = qf_journey_of(fleet, tile, lane);
    const int32_t second = 1 + (int32_t)(1.0f / qf_tick_s(network.model));
    if (journey->way.count || journey->stood_ticks < 5 * second || journey->stood_ticks % second)
        return;
    const int32_t leg = journey->claim.legs;
    const QfRoad road = network.roads[journey->legs[leg - 1]];
    journey->legs[leg] =
        road.first_next + (journey->legs[leg] - road.first_next + 1) % road.next_count;
    qf_legs_fill(network, journey, identity_load(&fleet->cars[tile.index].identity, lane), leg + 1,
                 fleet->courses + tile.index, lane);
}

// Settles what it claims, where it must stop, and whom it waits for.
INLINE void qf_car_decide(const QfDriver *driver, QfOutlook *outlook, const Fleet *fleet, Tile tile,
                          int lane) {
    const QfNetwork network = driver->network;
    GLOBAL const QfPresence *own = driver->own;
    GLOBAL QfJourney *journey = qf_journey_of(fleet, tile, lane);
    int32_t awaited = QF_NONE;
    qf_claim_review(driver, outlook, &journey->claim);
    if (journey->claim.legs == own->claim.legs && qf_connector_wanted(driver) != QF_NONE) {
        const int32_t occupant = qf_room_taken_by(driver, outlook);
        const bool has_room = occupant == QF_NONE;
        qf_claim_ask(driver, outlook, has_room, &journey->claim);
        awaited = !has_room ? occupant : journey->claim.is_ready ? outlook->foe : QF_NONE;
        if (!has_room && journey->claim.ticket != QF_NONE)
            qf_try_another_way(driver, fleet, tile, lane);
    } else {
        journey->claim.is_ready = false;
    }
    // It has yet to look at those to whom it gives way under a new claim, so it keeps its line.
    const int32_t held =
        journey->claim.legs < own->claim.legs ? journey->claim.legs : own->claim.legs;
    const bool has_line = own->legs[held < QF_LEGS ? held : QF_LEGS - 1] != QF_NONE;
    if (has_line)
        qf_mind(driver, outlook, QF_NONE, own->starts_m[held] - qf_stop_margin(network.model),
                0.0f);
    journey->ahead = outlook->ahead;
    journey->is_parted =
        has_line && held == journey->claim.legs && own->starts_m[held] < outlook->ahead_m;
    journey->awaited = outlook->obstacle == QF_NONE ? awaited : outlook->obstacle;
}

// The junction that it is in, or else the next. A mere fork is none.
INLINE void qf_junction_show(const QfDriver *driver, int32_t held, GLOBAL QfCourseTile *course,
                             int lane) {
    const QfNetwork network = driver->network;
    GLOBAL const QfPresence *own = driver->own;
    int32_t leg = !qf_is_connector(network, own->legs[0]);
    while (leg < QF_LEGS && own->legs[leg] != QF_NONE &&
           network.roads[own->legs[leg]].junction >= network.model->network.junction_count)
        leg += 2;
    const bool has_one = own->state != QF_STRAYING && leg < QF_LEGS && own->legs[leg] != QF_NONE;
    GLOBAL const QfRoad *road = network.roads + (has_one ? own->legs[leg] : 0);
    course->junction[lane] = has_one ? road->junction : QF_NONE;
    course->junction_distance[lane] = has_one ? own->starts_m[leg] : QF_FAR_M;
    course->junction_length[lane] = has_one ? own->starts_m[leg + 1] - own->starts_m[leg] : 0.0f;
    course->junction_turn[lane] = has_one ? road->turn : 0.0f;
    course->light[lane] = has_one ? qf_light(network, own->legs[leg], driver->tick) : QF_NO_LIGHT;
    course->has_right_of_way[lane] =
        has_one && leg < held && network.junctions[road->junction].rule != QF_RULE_NONE;
}

// IDM keeps to its wanted speed by itself.
INLINE float qf_speed_limit(const QfDriver *driver, const QfOutlook *outlook, int32_t controller,
                            bool is_in_platoon) {
    const bool closes_up =
        is_in_platoon && outlook->ahead != QF_NONE &&
        driver->network.trips[outlook->ahead].speed <= driver->network.trips[driver->id].speed;
    const float limit = controller == CONTROLLER_IDM && driver->wanted_speed > 0.0f ? QF_FAR_M
                        : closes_up ? QF_CLOSING_UP * driver->wanted_speed
                                    : driver->wanted_speed;
    return at_most(limit, outlook->speed_limit);
}

// Only a car in a platoon has a gap to keep, and so an error.
INLINE void qf_range_take(const Model *model, const Fleet *fleet, Tile tile, int lane,
                          const FollowerModel *follower, const QfOutlook *outlook) {
    GLOBAL CarTile *cars = fleet->cars + tile.index;
    GLOBAL ScoreTile *scores = fleet->scores + tile.index;
    const float speed = cars->body.speed[lane];
    const Range range = qf_range_of(model, outlook, speed);
    range_store(&cars->range, lane, range);
    if (outlook->ahead == QF_NONE || qf_is_placed(model, fleet, tile, lane))
        return;
    const bool is_in_platoon = fleet->courses[tile.index].place[lane] > 0;
    const float error =
        is_in_platoon ? settled(range.gap - follower_spacing(follower, speed, false)) : 0.0f;
    gap_score_store(&scores->gap, lane,
                    score_gap(gap_score_load(&scores->gap, lane), true, range, error));
    if (is_in_platoon)
        sum_store(&scores->squared_error, lane,
                  sum_add(sum_load(&scores->squared_error, lane), error * error));
    qf_journey_of(fleet, tile, lane)->platoon_ticks += is_in_platoon;
}

// Returns whether a contact with a car before it in the fleet has begun since the last tick.
INLINE bool qf_car_look(const Model *model, const Fleet *fleet, Tile tile, int lane,
                        const CarModel *car, const QfDriver *driver) {
    GLOBAL QfCourseTile *course = fleet->courses + tile.index;
    GLOBAL const QfPresence *world = driver->own - driver->id;
    GLOBAL const QfPresence *before =
        qf_presences_at(model, fleet, course->world[lane], driver->tick - (driver->tick > 0));
    bool touches = false;
    for (int32_t other = 0; other < driver->id; other++)
        touches |= qf_contact_begins(model, before, world, driver->id, other);
    QfOutlook outlook = qf_look_round(driver);
    qf_car_decide(driver, &outlook, fleet, tile, lane);
    qf_range_take(model, fleet, tile, lane, &car->follower, &outlook);
    qf_junction_show(driver, qf_journey_of(fleet, tile, lane)->claim.legs, course, lane);
    course->ahead[lane] = outlook.ahead;
    course->room[lane] = outlook.room;
    course->obstacle_speed[lane] = outlook.obstacle_speed;
    course->wanted_speed[lane] = driver->wanted_speed;
    course->speed_limit[lane] =
        qf_speed_limit(driver, &outlook, car->follower.controller, course->place[lane] > 0);
    return touches;
}

INLINE void qf_car_set_speed(const Model *model, const Fleet *fleet, Tile tile, int lane,
                             float speed) {
    GLOBAL CarTile *cars = fleet->cars + tile.index;
    cars->body.speed[lane] = speed;
    cars->body.accel[lane] = cars->body.drive[lane] = cars->command.accel[lane] = 0.0f;
    if (model_uses(model, FEATURE_NOISE))
        fleet->estimates[tile.index].filter.speed[lane] = speed;
}

INLINE void qf_stage_traffic(const Model *model, const Fleet *fleet, Tile tile,
                             int32_t shard_tick) {
    GLOBAL QfCourseTile *course = fleet->courses + tile.index;
    for (int lane = tile.first_lane; lane < tile.end_lane; lane++) {
        if (course->world[lane] == QF_NONE)
            continue;
        const int32_t tick = qf_own_tick(model, fleet, tile, lane, shard_tick);
        GLOBAL QfJourney *journey = qf_journey_of(fleet, tile, lane);
        const int32_t id = (int32_t)fleet->cars[tile.index].identity.position[lane];
        GLOBAL const QfPresence *world = qf_presences_at(model, fleet, course->world[lane], tick);
        const CarModel car = car_model(model, fleet, tile, lane, model_uses(model, FEATURE_MIXED));
        const QfDriver driver = qf_driver_of(model, fleet, &car, id, world, tick);
        if (journey->state == QF_WAITING && tick >= fleet->trips[id].depart_tick &&
            qf_may_enter(&driver, world)) {
            journey->state = QF_DRIVING;
            journey->claim.ticks[0] = tick;
            course->on_road[lane] = ~0u;
            qf_car_set_speed(model, fleet, tile, lane, fleet->trips[id].initial_speed);
        }
        const bool is_close =
            qf_is_on_road(journey->state) && qf_car_look(model, fleet, tile, lane, &car, &driver);
        fleet->close_ticks[(int64_t)tile.index * TILE_LANES + lane] = is_close ? tick : 0;
        if (is_close)
            QF_ATOMIC_INCREMENT(fleet->close_count);
        if (!qf_is_on_road(journey->state))
            QF_ATOMIC_INCREMENT(fleet->absent_count);
    }
}

// Only a program can steer a car off its way, if it has one.
INLINE bool qf_strays(const Model *model, const Fleet *fleet, Tile tile, int lane) {
    GLOBAL const CarTile *cars = fleet->cars + tile.index;
    const Place place = place_load(&cars->place, lane);
    const float reach = 0.5f * model->width_m + model->route.spacing_m;
    if (qf_is_placed(model, fleet, tile, lane))
        return true;
    return model_uses(model, FEATURE_EXTERNAL) && fleet->orders[tile.index].flags[lane] &&
           (place.x * place.x + place.y * place.y > reach * reach ||
            magnitude(angle_to_radians(cars->body.heading[lane] - place.path_heading)) > 0.7f);
}

// For a car that has been on the road through `tick`.
INLINE void qf_car_progress(const Model *model, const Fleet *fleet, Tile tile, int lane,
                            int32_t tick) {
    const QfNetwork network = qf_network_of(model, fleet);
    GLOBAL const CarTile *cars = fleet->cars + tile.index;
    GLOBAL QfCourseTile *course = fleet->courses + tile.index;
    GLOBAL QfJourney *journey = qf_journey_of(fleet, tile, lane);
    const Identity who = identity_load(&cars->identity, lane);
    const float speed = magnitude(cars->body.speed[lane]);
    const float was =
        journey->road_ticks
            ? magnitude(
                  qf_presences_at(model, fleet, course->world[lane], tick)[who.position].speed)
            : fleet->trips[who.position].initial_speed;
    journey->road_ticks++;
    journey->distance = sum_add(journey->distance, 0.5f * (was + speed) * qf_tick_s(model));
    journey->stood_ticks = speed < qf_standing_speed(model) ? journey->stood_ticks + 1 : 0;
    const bool is_parked = fleet->trips[who.position].speed == 0.0f;
    if (journey->stood_ticks > journey->longest_wait_ticks && !is_parked)
        journey->longest_wait_ticks = journey->stood_ticks;
    journey->state = qf_strays(model, fleet, tile, lane) ? QF_STRAYING : QF_DRIVING;
    while ((int32_t)(cars->place.mark[lane] - course->first_mark[lane]) >=
           course->second_mark[lane])
        qf_legs_shift(network, journey, who, tick, course, lane);
    if (journey->state == QF_STRAYING ||
        !qf_is_at_end(network, journey,
                      (int32_t)(cars->place.mark[lane] - course->first_mark[lane])))
        return;
    journey->state = QF_ARRIVED;
    course->on_road[lane] = 0;
    qf_car_set_speed(model, fleet, tile, lane, 0.0f);
}

INLINE Vector qf_centre_of(const Fleet *fleet, GLOBAL const PlaceTile *place, int lane) {
    const Vector origin = fleet->landmarks[place->waypoint[lane]];
    const Vector centre = {origin.x + place->x[lane], origin.y + place->y[lane]};
    return centre;
}

INLINE void qf_presence_show_legs(const Model *model, const Fleet *fleet,
                                  GLOBAL const QfJourney *journey, int32_t marks, float along,
                                  GLOBAL QfPresence *shown) {
    QfRoadSet claimed = 0;
    for (int32_t leg = 0; leg <= QF_LEGS; leg++) {
        shown->starts_m[leg] = (float)marks * model->route.spacing_m - along;
        if (leg == QF_LEGS)
            break;
        const int32_t road = shown->legs[leg] = journey->legs[leg];
        if (road == QF_NONE)
            continue;
        marks += fleet->roads[road].waypoint_count;
        claimed |= leg < journey->claim.legs ? qf_road_set(road) : 0;
    }
    shown->claimed = claimed;
}

// As it is at the start of `tick`.
INLINE void qf_presence_show(const Model *model, const Fleet *fleet, Tile tile, int lane,
                             int32_t tick) {
    GLOBAL const CarTile *cars = fleet->cars + tile.index;
    GLOBAL const QfCourseTile *course = fleet->courses + tile.index;
    GLOBAL const QfJourney *journey = qf_journey_of(fleet, tile, lane);
    const uint32_t id = cars->identity.position[lane];
    GLOBAL QfPresence *shown = qf_presences_at(model, fleet, course->world[lane], tick) + id;
    shown->centre = qf_centre_of(fleet, &cars->place, lane);
    const Vector moved =
        qf_offset(qf_presences_at(model, fleet, course->world[lane], tick - (tick > 0))[id].centre,
                  shown->centre);
    const Vector size = {model->length_m, model->width_m};
    shown->reach_m = 0.501f * SQUARE_ROOT(size.x * size.x + size.y * size.y) +
                     (magnitude(moved.x) + magnitude(moved.y));
    shown->heading = cars->body.heading[lane];
    shown->speed = cars->body.speed[lane];
    shown->state = journey->state;
    qf_presence_show_legs(model, fleet, journey,
                          (int32_t)(course->first_mark[lane] - cars->place.mark[lane]),
                          cars->place.along[lane], shown);
    for (int32_t lanes = 0; lanes < 2; lanes++)
        shown->bound_lanes[lanes] = qf_lane_after(qf_network_of(model, fleet), journey,
                                                  journey->claim.legs - 1 + 2 * lanes);
    shown->roams = !journey->way.count;
    shown->claim = journey->claim;
    shown->awaited = journey->awaited;
    shown->stood_ticks = journey->stood_ticks;
    if (!model->network.link_count)
        return;
    const Belief belief = belief_of(model, fleet, tile.index);
    shown->mark = cars->place.mark[lane];
    shown->along = cars->place.along[lane];
    shown->beacon = qf_beacon_of(cars, belief, lane);
    shown->told_centre = qf_centre_of(fleet, belief.place, lane);
    shown->told_heading = belief.heading[lane];
    shown->leader = journey->leader;
    shown->place = course->place[lane];
}

INLINE void qf_stage_show(const Model *model, const Fleet *fleet, Tile tile, int32_t next_tick) {
    for (int lane = tile.first_lane; lane < tile.end_lane; lane++) {
        if (fleet->courses[tile.index].world[lane] == QF_NONE)
            continue;
        const int32_t tick = qf_own_tick(model, fleet, tile, lane, next_tick);
        if (fleet->courses[tile.index].on_road[lane])
            qf_car_progress(model, fleet, tile, lane, tick - 1);
        qf_presence_show(model, fleet, tile, lane, tick);
    }
}
