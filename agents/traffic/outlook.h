// What one car learns from the others of its world in a tick. Each finding is a minimum or a count
// over them, taken in the order of their numbers, so it cannot matter who steps whom.
#pragma once

#include "agents/traffic/bodies.h"
#include "agents/traffic/legs.h"

// A car slows for an obstacle at half of its brakes' power, and eases to a stop over this time.
#define QF_EASING_S 0.4f

typedef struct {
    QfNetwork network;
    GLOBAL const QfPresence *own;
    int32_t id, tick;
    float wanted_speed, max_brake, standstill, headway;
    bool is_external;
} QfDriver;

typedef struct {
    int32_t ahead;
    float ahead_m, ahead_speed; // from centre to centre

    int32_t obstacle; // the car, or QF_NONE for a stop line
    float room, obstacle_speed;
    float speed_limit; // to let a merging car in

    int32_t behind_leg;          // its first connector whose line another car must pass first
    int32_t occupants, occupant; // of the lane after the connector that it asks for
    int32_t foe;                 // a car for which it may not have that connector
} QfOutlook;

INLINE bool qf_is_earlier(int32_t tick, int32_t car, int32_t other_tick, int32_t other_car) {
    return tick != other_tick ? tick < other_tick : car < other_car;
}

// A request that is this old goes before all that are not, whatever their priority.
#define QF_OVERDUE_S 15.0f

INLINE bool qf_is_overdue(const QfDriver *driver, int32_t ticket) {
    return ticket != QF_NONE &&
           (float)(driver->tick - ticket) * qf_tick_s(driver->network.model) >= QF_OVERDUE_S;
}

INLINE float qf_easing_s(const Model *model) {
    return at_least(QF_EASING_S, 6.0f * model->step_s);
}

// It rises with qf_safe_speed, and so compares obstacles without a root.
INLINE float qf_leeway(const Model *model, float max_brake, float room, float obstacle_speed) {
    const float sum = 0.5f * max_brake * qf_easing_s(model) + obstacle_speed;
    return sum * sum + max_brake * room;
}

// The most at which a car can still come down to an obstacle's speed within `room`.
INLINE float qf_safe_speed(const Model *model, float max_brake, float room, float obstacle_speed) {
    return SQUARE_ROOT(at_least(qf_leeway(model, max_brake, room, obstacle_speed), 0.0f)) -
           0.5f * max_brake * qf_easing_s(model);
}

INLINE float qf_driver_safe_speed(const QfDriver *driver, float room, float obstacle_speed) {
    return qf_safe_speed(driver->network.model, driver->max_brake, room, obstacle_speed);
}

INLINE float qf_driver_leeway(const QfDriver *driver, float room, float obstacle_speed) {
    return qf_leeway(driver->network.model, driver->max_brake, room, obstacle_speed);
}

INLINE void qf_mind(const QfDriver *driver, QfOutlook *outlook, int32_t obstacle, float room,
                    float speed) {
    if (qf_driver_leeway(driver, room, speed) >=
        qf_driver_leeway(driver, outlook->room, outlook->obstacle_speed))
        return;
    outlook->obstacle = obstacle;
    outlook->room = room;
    outlook->obstacle_speed = speed;
}

// The room behind a car. It ends short of the standstill gap, which is the controller's to keep.
INLINE float qf_room_behind(const QfDriver *driver, float distance) {
    return distance - driver->network.model->length_m - 0.75f * driver->standstill;
}

INLINE void qf_note_ahead(QfOutlook *outlook, int32_t car, float distance, float speed) {
    if (distance >= outlook->ahead_m)
        return;
    outlook->ahead = car;
    outlook->ahead_m = distance;
    outlook->ahead_speed = speed;
}

INLINE void qf_follow(const QfDriver *driver, QfOutlook *outlook, int32_t car, float distance,
                      float speed) {
    qf_note_ahead(outlook, car, distance, speed);
    qf_mind(driver, outlook, car, qf_room_behind(driver, distance), at_least(speed, 0.0f));
}

// What its range sensor gives, for a car at this speed.
INLINE Range qf_range_of(const Model *model, const QfOutlook *outlook, float speed) {
    const bool has_ahead = outlook->ahead != QF_NONE;
    const Range range = {has_ahead ? outlook->ahead_m - model->length_m : QF_FAR_M,
                         has_ahead ? outlook->ahead_speed - speed : 0.0f};
    return range;
}

// How far before a line a car asks to pass it, and how far it looks for cars that stray.
INLINE float qf_horizon(const QfDriver *driver) {
    const float speed = at_least(driver->own->speed, driver->wanted_speed);
    return speed * (4.0f + speed / driver->max_brake) + 0.25f * driver->network.model->length_m;
}

INLINE float qf_speed_along(GLOBAL const QfPresence *other, Vector direction) {
    const Vector its = direction_of(other->heading);
    return other->speed * (its.x * direction.x + its.y * direction.y);
}

// A car that has left its way is ahead of whoever would run into it along theirs.
INLINE void qf_look_for_stray(const QfDriver *driver, QfOutlook *outlook, int32_t car,
                              GLOBAL const QfPresence *other) {
    const QfNetwork network = driver->network;
    const Model *model = network.model;
    GLOBAL const QfPresence *own = driver->own;
    const float horizon = qf_horizon(driver) + driver->standstill;
    const float reach = horizon + model->length_m + model->width_m;
    if (!(qf_squared_distance(own->centre, other->centre) <= reach * reach))
        return;
    const Vector its = direction_of(other->heading);
    for (int32_t leg = 0; leg < QF_LEGS && own->legs[leg] != QF_NONE; leg++) {
        const QfRoad road = network.roads[own->legs[leg]];
        int32_t index = (int32_t)at_least(-own->starts_m[leg] * model->route.waypoints_per_m, 0.0f);
        for (; index < road.waypoint_count; index++) {
            const float gap = own->starts_m[leg] + (float)index * model->route.spacing_m;
            if (gap > horizon)
                return;
            const Vector way = direction_of(network.waypoints[road.first_waypoint + index].heading);
            const Vector offset =
                qf_offset(network.landmarks[road.first_waypoint + index], other->centre);
            if (offset.x * way.x + offset.y * way.y > 0.0f &&
                qf_is_within(qf_separation(model, offset, way, its), model->network.clearance_m)) {
                qf_follow(driver, outlook, car, gap + model->length_m, qf_speed_along(other, way));
                return;
            }
        }
    }
}

// And it sees whoever is straight ahead of it.
INLINE void qf_look_straight(const QfDriver *driver, QfOutlook *outlook, int32_t car,
                             GLOBAL const QfPresence *other) {
    const Model *model = driver->network.model;
    const Vector forward = direction_of(driver->own->heading);
    const QfSeparation lie = qf_separation(model, qf_offset(driver->own->centre, other->centre),
                                           forward, direction_of(other->heading));
    if (lie.apart[0] > 0.0f && magnitude(lie.apart[1]) <= lie.limit[1])
        qf_note_ahead(outlook, car, lie.apart[0] - lie.limit[0] + model->length_m,
                      qf_speed_along(other, forward));
}
