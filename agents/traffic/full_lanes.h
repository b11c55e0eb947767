// Rings of full lanes, as round a roundabout or a block, on each of which the first car is bound
// for the next. No car from outside may take the last place of one. A car within one may go on
// although its exit is full, since the place that it leaves lets every other move up.
#pragma once

#include "agents/traffic/claims.h"

enum { QF_LONGEST_RING = 32 };

// The cars that will come to stand on a lane, and the first of them.
typedef struct {
    int32_t count;
    int32_t first;
    bool has_yet_to_claim; // the way to the lane
} QfQueue;

// As if this car had its claim, and so had those that asked before it and may get theirs now.
INLINE QfQueue qf_queue_on(const QfDriver *driver, int32_t lane) {
    GLOBAL const QfPresence *world = driver->own - driver->id;
    const int32_t ticket =
        driver->own->claim.ticket == QF_NONE ? driver->tick : driver->own->claim.ticket;
    QfQueue queue = {0, QF_NONE, false};
    float least_m = 0.0f;
    for (int32_t car = 0; car < driver->network.model->vehicles; car++) {
        GLOBAL const QfPresence *other = world + car;
        const int32_t last = other->claim.legs - 1;
        const bool is_own = car == driver->id;
        const bool moves_on =
            is_own ||
            (other->claim.is_ready && qf_is_earlier(other->claim.ticket, car, ticket, driver->id));
        const bool joins = moves_on && other->legs[last + 2] == lane;
        if (other->state != QF_DRIVING || !(joins || (!is_own && other->legs[last] == lane)))
            continue;
        const float distance = joins ? 1e9f : other->starts_m[last + 1];
        if (!queue.count++ || distance < least_m) {
            least_m = distance;
            queue.first = car;
            queue.has_yet_to_claim = joins;
        }
    }
    return queue;
}

// Where a car's way leads from lane to full lane, by the first car on each.
typedef struct {
    bool comes_back;      // to the car's own lane, which it leaves a place on
    QfRoadSet connectors; // that those cars would take
    int32_t locked;       // or else a car of the ring that it would fill, or QF_NONE
} QfRing;

INLINE QfRing qf_ring_from(const QfDriver *driver, int32_t exit) {
    GLOBAL const QfPresence *world = driver->own - driver->id;
    QfRing ring = {false, 0, QF_NONE};
    int32_t member = QF_NONE;
    for (int32_t lane = exit, steps = 0; steps < QF_LONGEST_RING; steps++) {
        ring.comes_back = lane == driver->own->legs[driver->own->claim.legs - 1];
        if (ring.comes_back)
            break;
        const QfQueue queue = qf_queue_on(driver, lane);
        if (queue.count < driver->network.roads[lane].capacity)
            break;
        const int32_t next = world[queue.first].bound_lanes[queue.has_yet_to_claim];
        if (next == QF_NONE || next == lane)
            break;
        if (world[queue.first].claim.legs < QF_LEGS)
            ring.connectors |= qf_road_set(world[queue.first].legs[world[queue.first].claim.legs]);
        member = member == QF_NONE && queue.first != driver->id ? queue.first : member;
        if (next == exit) {
            ring.locked = member;
            break;
        }
        lane = next;
    }
    return ring;
}

// Only a car that drives a loop, if no car of the ring can move otherwise, and if it will be in
// none's way while it waits in its junction. Any other can wait, or turn away.
INLINE bool qf_may_turn_ring(const QfDriver *driver, QfRing ring) {
    GLOBAL const QfPresence *own = driver->own;
    GLOBAL const QfRoad *roads = driver->network.roads;
    const int32_t lane = own->legs[own->claim.legs - 1];
    return ring.comes_back && driver->network.trips[driver->id].way.is_closed &&
           !(ring.connectors & roads[own->legs[own->claim.legs]].conflicting) &&
           qf_queue_on(driver, lane).count + 1 >= roads[lane].capacity;
}

// The car for which one that asks for a connector has no room beyond it, or QF_NONE if it has.
INLINE int32_t qf_room_taken_by(const QfDriver *driver, const QfOutlook *outlook) {
    const int32_t exit = driver->own->legs[driver->own->claim.legs + 1];
    if (exit == QF_NONE || driver->network.roads[exit].capacity - outlook->occupants > 2)
        return QF_NONE;
    const QfRing ring = qf_ring_from(driver, exit);
    const int32_t places = driver->network.roads[exit].capacity - outlook->occupants;
    if (places > 0)
        return ring.locked;
    return places == 0 && qf_may_turn_ring(driver, ring) ? QF_NONE : outlook->occupant;
}
