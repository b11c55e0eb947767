// Keeps a place free round a roundabout or a block. Were a car to take the last place of a ring of
// lanes, on each of which the first car is bound for the next, none of them could ever move.
#pragma once

#include "agents/traffic/claims.h"

enum { QF_LONGEST_RING = 32 };

// The lane to which a car must go on from the lane that is its leg `leg`. QF_NONE if its way ends
// first, or if it roams and has a choice.
INLINE int32_t qf_lane_after(QfNetwork network, GLOBAL const QfPresence *car, int32_t leg) {
    const QfWay way = car->way;
    const int32_t index = car->leg + leg + 2;
    if (way.count)
        return way.is_closed || index < way.count ? network.ways[way.first + index % way.count]
                                                  : QF_NONE;
    GLOBAL const QfRoad *lane = network.roads + car->legs[leg];
    return lane->next_count == 1 && network.roads[lane->first_next].next_count
               ? network.roads[lane->first_next].first_next
               : QF_NONE;
}

// The cars that will come to stand on a lane, and the first of them.
typedef struct {
    int32_t count;
    int32_t first, leg; // the lane is that leg of that car
} QfQueue;

// As if this car had its claim, and so had those that asked before it and may get theirs now.
INLINE QfQueue qf_queue_on(const QfDriver *driver, int32_t lane) {
    GLOBAL const QfPresence *world = driver->own - driver->id;
    const int32_t ticket =
        driver->own->claim.ticket == QF_NONE ? driver->tick : driver->own->claim.ticket;
    QfQueue queue = {0, QF_NONE, 0};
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
            queue.leg = joins ? last + 2 : last;
        }
    }
    return queue;
}

// For a car that asks for the connector to `exit`: a car of the ring that it would fill, or
// QF_NONE.
INLINE int32_t qf_ring_filled(const QfDriver *driver, int32_t exit) {
    const QfNetwork network = driver->network;
    GLOBAL const QfPresence *world = driver->own - driver->id;
    int32_t member = QF_NONE;
    for (int32_t lane = exit, steps = 0; steps < QF_LONGEST_RING; steps++) {
        const QfQueue queue = qf_queue_on(driver, lane);
        if (queue.count < network.roads[lane].capacity)
            return QF_NONE;
        const int32_t next = qf_lane_after(network, world + queue.first, queue.leg);
        if (next == QF_NONE || next == lane) // a car always has room on the lane that it leaves
            return QF_NONE;
        member = member == QF_NONE && queue.first != driver->id ? queue.first : member;
        if (next == exit)
            return member;
        lane = next;
    }
    return QF_NONE;
}

// The car for which one that asks for a connector has no room beyond it, or QF_NONE if it has.
INLINE int32_t qf_room_taken_by(const QfDriver *driver, const QfOutlook *outlook) {
    const int32_t exit = driver->own->legs[driver->own->claim.legs + 1];
    if (exit == QF_NONE)
        return QF_NONE;
    const int32_t places = driver->network.roads[exit].capacity - outlook->occupants;
    return places <= 0 ? outlook->occupant : places <= 2 ? qf_ring_filled(driver, exit) : QF_NONE;
}
