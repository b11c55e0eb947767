// Whether there is room for a car to enter the road.
#pragma once

#include "agents/traffic/look_round.h"

// Whether the other holds a connector that it has not yet cleared of the one on which this starts.
INLINE bool qf_holds_foe(const QfDriver *driver, GLOBAL const QfPresence *other) {
    const QfNetwork network = driver->network;
    GLOBAL const QfRoad *road = network.roads + driver->own->legs[0];
    for (int32_t leg = 0; road->junction != QF_NONE && leg < other->claim.legs; leg++) {
        const int32_t its = other->legs[leg];
        if (its == QF_NONE || network.roads[its].junction != road->junction)
            continue;
        const QfFoe foe = network.foes[road->first_foe + its];
        const float clear_m = foe.conflict == QF_NO_CONFLICT ? 0.0f : foe.clear_m;
        if (at_least(clear_m, foe.parted_m) > at_least(-other->starts_m[leg], 0.0f))
            return true;
    }
    return false;
}

// Whether a car could not keep behind another that is `distance` ahead.
INLINE bool qf_is_too_close(const QfDriver *driver, float distance, float speed, float its_speed) {
    const float room = qf_room_behind(driver, distance);
    return room < 0.0f || qf_driver_safe_speed(driver, room, its_speed) < speed;
}

// Of two that are due and would be in each other's way, the one that was due first enters first.
INLINE bool qf_bars_entry(const QfDriver *driver, int32_t car, GLOBAL const QfPresence *other) {
    const QfNetwork network = driver->network;
    GLOBAL const QfPresence *own = driver->own;
    const float reach = network.model->length_m + network.model->width_m;
    const bool is_near = qf_squared_distance(own->centre, other->centre) < reach * reach;
    const bool waits = other->state == QF_WAITING;
    if (other->state == QF_STRAYING || other->state == QF_ARRIVED)
        return other->state == QF_STRAYING && is_near;
    if (waits && !qf_is_earlier(network.trips[car].depart_tick, car,
                                network.trips[driver->id].depart_tick, driver->id))
        return false;
    const float speed = network.trips[driver->id].initial_speed;
    const float its_speed = waits ? network.trips[car].initial_speed : other->speed;
    if (waits &&
        (is_near || qf_is_too_close(driver, qf_distance_ahead(own, other), speed, its_speed)))
        return true;
    return qf_is_too_close(driver, qf_distance_ahead(other, own), its_speed, speed) ||
           (is_near && qf_is_within(qf_separation_of(network.model, own, other), 0.0f)) ||
           qf_holds_foe(driver, other);
}

// `world` is the presences of its world.
INLINE bool qf_may_enter(const QfDriver *driver, GLOBAL const QfPresence *world) {
    const int32_t lane = driver->own->legs[driver->own->claim.legs - 1];
    int32_t occupants = 0;
    for (int32_t car = 0; car < driver->network.model->vehicles; car++) {
        if (car == driver->id)
            continue;
        if (qf_bars_entry(driver, car, world + car))
            return false;
        // Even one that holds the way on from the lane may have to stop behind this car.
        for (int32_t leg = 0; world[car].state == QF_DRIVING && leg < world[car].claim.legs; leg++)
            occupants += world[car].legs[leg] == lane;
    }
    if (lane != QF_NONE && occupants >= driver->network.roads[lane].capacity)
        return false;
    const QfOutlook outlook = qf_look_round(driver);
    return outlook.room >= 0.0f &&
           qf_driver_safe_speed(driver, outlook.room, outlook.obstacle_speed) >=
               driver->network.trips[driver->id].initial_speed;
}
