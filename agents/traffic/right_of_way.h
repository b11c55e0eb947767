// Who goes first at a junction.
//
// A car stops at the end of each lane unless it has claimed the connector beyond. Where claimed
// connectors conflict, the later claim gives way to the earlier, which alone keeps the cars apart.
// The junction's rule only decides when a claim may be made.
#pragma once

#include "agents/traffic/outlook.h"

// A request that is this old goes before all that are not, whatever their priority.
#define QF_OVERDUE_S 15.0f

// Two cars, and a connector of each in one junction.
typedef struct {
    int32_t car;
    GLOBAL const QfPresence *other;
    int32_t leg, its_leg;
    float at_m, its_at_m; // along those, and negative before them
    QfFoe foe, reverse;
} QfMeeting;

INLINE bool qf_is_earlier(int32_t tick, int32_t car, int32_t other_tick, int32_t other_car) {
    return tick != other_tick ? tick < other_tick : car < other_car;
}

INLINE float qf_meeting_distance(const QfMeeting *meeting) {
    return meeting->its_at_m - meeting->at_m + meeting->foe.shift_m;
}

// For two cars that both hold their connectors. One that is in the conflict already goes first
// whatever the claims say, which only one that started there or broke the rules can be.
INLINE bool qf_gives_way(const QfDriver *driver, const QfMeeting *meeting) {
    const bool is_in = meeting->at_m >= meeting->foe.enter_m;
    const bool it_is_in = meeting->its_at_m >= meeting->reverse.enter_m;
    if (is_in != it_is_in)
        return it_is_in;
    const float reverse_m = meeting->at_m - meeting->its_at_m + meeting->reverse.shift_m;
    if (is_in && qf_meeting_distance(meeting) != reverse_m)
        return qf_meeting_distance(meeting) > reverse_m;
    return qf_is_earlier(meeting->other->claim.ticks[meeting->its_leg], meeting->car,
                         driver->own->claim.ticks[meeting->leg], driver->id);
}

// It keeps short of the conflict, or far enough behind the other to enter it. At a merge it slows
// so as to have its gap by then, and the other becomes its car ahead.
INLINE void qf_give_way(const QfDriver *driver, QfOutlook *outlook, const QfMeeting *meeting) {
    const Model *model = driver->network.model;
    const float speed = at_least(meeting->other->speed, 0.0f);
    const float distance = qf_meeting_distance(meeting);
    const float before = meeting->foe.enter_m - meeting->at_m - qf_stop_margin(model);
    const float behind = qf_room_behind(driver, distance);
    if (qf_driver_safe_speed(driver, before, 0.0f) > qf_driver_safe_speed(driver, behind, speed))
        qf_mind(driver, outlook, meeting->car, before, 0.0f);
    else
        qf_mind(driver, outlook, meeting->car, behind, speed);
    if (meeting->foe.conflict != QF_MERGES)
        return;
    const float gap = distance - model->length_m;
    if (gap >= driver->standstill || (before < 0.0f && gap > 0.0f)) {
        qf_note_ahead(outlook, meeting->car, distance, speed);
        return;
    }
    const float lacking = driver->standstill + driver->headway * speed - gap;
    const float room = at_least(before, 0.0f);
    outlook->speed_limit =
        at_most(at_least(speed * room / (room + lacking), 0.5f * driver->wanted_speed),
                outlook->speed_limit);
}

INLINE bool qf_is_overdue(const QfDriver *driver, int32_t ticket) {
    return ticket != QF_NONE &&
           (float)(driver->tick - ticket) * qf_tick_s(driver->network.model) >= QF_OVERDUE_S;
}

// Requests are in one order for all cars: overdue ones, then by rank, then by ticket.
INLINE bool qf_asks_first(const QfDriver *driver, const QfMeeting *meeting, int32_t rank,
                          int32_t its_rank) {
    const int32_t ticket = driver->own->claim.ticket;
    const int32_t its_ticket = meeting->other->claim.ticket;
    const int32_t order = qf_is_overdue(driver, ticket) ? -1 : rank;
    const int32_t its_order = qf_is_overdue(driver, its_ticket) ? -1 : its_rank;
    return order != its_order ? its_order < order
                              : qf_is_earlier(its_ticket, meeting->car, ticket, driver->id);
}

// Whether the other car stands between this one and the connector that it asks for.
INLINE bool qf_bars(const QfDriver *driver, const QfMeeting *meeting) {
    const QfNetwork network = driver->network;
    GLOBAL const QfPresence *other = meeting->other;
    const int32_t its_road = other->legs[meeting->its_leg];
    const int32_t rank = network.roads[driver->own->legs[meeting->leg]].rank;
    const int32_t its_rank = network.roads[its_road].rank;
    const float length = network.model->length_m;
    const bool merges = meeting->foe.conflict == QF_MERGES;
    const float speed = driver->wanted_speed;
    if (meeting->its_leg < other->claim.legs) {
        if (merges) // a minor road joins behind the major road's cars, and not among them
            return its_rank < rank && qf_meeting_distance(meeting) < length;
        return (meeting->foe.clear_m - meeting->its_at_m) * speed >
               (meeting->foe.enter_m - meeting->at_m) * other->speed;
    }
    if (other->claim.is_ready && qf_asks_first(driver, meeting, rank, its_rank))
        return true;
    if (its_rank >= rank || qf_is_overdue(driver, driver->own->claim.ticket) ||
        qf_light(network, its_road, driver->tick) > QF_GREEN)
        return false;
    // A car with priority must not have to slow: a second to spare, and one to start from rest.
    const float through = merges ? meeting->foe.enter_m + length : meeting->reverse.clear_m;
    const float needed_s = (through - meeting->at_m - driver->own->speed) / speed + 2.0f;
    return other->speed > qf_standing_speed(network.model) &&
           meeting->reverse.enter_m - meeting->its_at_m < needed_s * other->speed;
}

INLINE void qf_meet(const QfDriver *driver, QfOutlook *outlook, const QfMeeting *meeting,
                    int32_t rule) {
    GLOBAL const QfPresence *other = meeting->other;
    const int32_t held = driver->own->claim.legs;
    if (meeting->its_leg == 0 && meeting->its_at_m > meeting->at_m &&
        meeting->its_at_m < meeting->foe.parted_m && meeting->at_m < meeting->reverse.parted_m)
        qf_follow(driver, outlook, meeting->car, meeting->its_at_m - meeting->at_m, other->speed);
    if (meeting->foe.conflict == QF_NO_CONFLICT || meeting->its_at_m > meeting->foe.clear_m ||
        meeting->at_m > meeting->reverse.clear_m)
        return;
    if (rule == QF_RULE_NONE) { // it sees the other only once they share a road
        if (meeting->foe.conflict == QF_MERGES && meeting->at_m >= meeting->foe.enter_m &&
            qf_meeting_distance(meeting) > driver->network.model->length_m)
            qf_follow(driver, outlook, meeting->car, qf_meeting_distance(meeting), other->speed);
    } else if (meeting->leg < held) {
        if (meeting->its_leg < other->claim.legs && qf_gives_way(driver, meeting))
            qf_give_way(driver, outlook, meeting);
    } else if (meeting->leg == held && outlook->foe == QF_NONE && qf_bars(driver, meeting)) {
        outlook->foe = meeting->car;
    }
}

// For each junction in which the other has a connector that it holds or will ask for next.
INLINE void qf_look_at_junctions(const QfDriver *driver, QfOutlook *outlook, int32_t car,
                                 GLOBAL const QfPresence *other) {
    const QfNetwork network = driver->network;
    GLOBAL const QfPresence *own = driver->own;
    const int32_t first = !qf_is_connector(network, own->legs[0]);
    for (int32_t its_leg = !qf_is_connector(network, other->legs[0]);
         its_leg <= other->claim.legs && its_leg < QF_LEGS && other->legs[its_leg] != QF_NONE;
         its_leg += 2) {
        GLOBAL const QfRoad *its = network.roads + other->legs[its_leg];
        for (int32_t leg = first; leg < QF_LEGS && own->legs[leg] != QF_NONE; leg += 2) {
            GLOBAL const QfRoad *road = network.roads + own->legs[leg];
            if (road->junction != its->junction)
                continue;
            const QfMeeting meeting = {car,
                                       other,
                                       leg,
                                       its_leg,
                                       -own->starts_m[leg],
                                       -other->starts_m[its_leg],
                                       network.foes[road->first_foe + other->legs[its_leg]],
                                       network.foes[its->first_foe + own->legs[leg]]};
            qf_meet(driver, outlook, &meeting, network.junctions[road->junction].rule);
        }
    }
}

// Cars pass a line in the order in which they will stand before it.
INLINE void qf_look_at_queue(const QfDriver *driver, QfOutlook *outlook, int32_t car,
                             GLOBAL const QfPresence *other) {
    GLOBAL const QfPresence *own = driver->own;
    const int32_t its_last = other->claim.legs - 1;
    if (other->legs[its_last] == QF_NONE)
        return;
    for (int32_t leg = 0; leg < own->claim.legs && leg + 1 < outlook->behind_leg; leg++) {
        if (own->legs[leg] != other->legs[its_last])
            continue;
        const bool is_by_claim = leg > 0 && its_last > 0 &&
                                 other->legs[its_last - 1] != own->legs[leg - 1] &&
                                 qf_rule_at(driver->network, own->legs[leg - 1]) != QF_RULE_NONE;
        if (is_by_claim ? qf_is_earlier(other->claim.ticks[its_last - 1], car,
                                        own->claim.ticks[leg - 1], driver->id)
                        : other->starts_m[its_last + 1] < own->starts_m[leg + 1])
            outlook->behind_leg = leg + 1;
    }
}

// Whether a car may yet have to wait on a lane. Before a light, it may give up its claim.
INLINE bool qf_occupies(QfNetwork network, GLOBAL const QfPresence *other, int32_t road) {
    for (int32_t leg = 0; leg < other->claim.legs; leg++)
        if (other->legs[leg] == road &&
            (leg == other->claim.legs - 1 ||
             qf_rule_at(network, other->legs[leg + 1]) == QF_RULE_LIGHTS))
            return true;
    return false;
}

// `other` is on the road. `exit` is the lane whose occupants are wanted, or QF_NONE.
INLINE void qf_look_at(const QfDriver *driver, QfOutlook *outlook, int32_t exit, int32_t car,
                       GLOBAL const QfPresence *other) {
    GLOBAL const QfPresence *own = driver->own;
    if (own->state == QF_STRAYING) {
        qf_look_straight(driver, outlook, car, other);
        return;
    }
    if (other->state == QF_STRAYING) {
        qf_look_for_stray(driver, outlook, car, other);
        return;
    }
    const float distance = qf_distance_ahead(own, other);
    if (distance < QF_FAR_M)
        qf_follow(driver, outlook, car, distance, other->speed);
    if (exit != QF_NONE && qf_occupies(driver->network, other, exit) && !outlook->occupants++)
        outlook->occupant = car;
    if (!(own->junction_bits & other->junction_bits))
        return;
    qf_look_at_junctions(driver, outlook, car, other);
    qf_look_at_queue(driver, outlook, car, other);
}

// With all the power of its brakes, after the time that they take to answer.
INLINE bool qf_can_stop(const QfDriver *driver, float distance) {
    const float speed = driver->own->speed;
    const float answer_s = 0.5f * qf_easing_s(driver->network.model);
    return speed * (answer_s + 0.5f * speed / driver->max_brake) <= distance;
}

// Gives up connectors before which the light has changed, or another car has come in.
INLINE void qf_claim_review(const QfDriver *driver, const QfOutlook *outlook,
                            GLOBAL QfClaim *claim) {
    GLOBAL const QfPresence *own = driver->own;
    for (int32_t leg = claim->legs - 2; leg > 0; leg -= 2) {
        if ((leg < outlook->behind_leg &&
             qf_light(driver->network, own->legs[leg], driver->tick) <= QF_GREEN) ||
            qf_rule_at(driver->network, own->legs[leg]) == QF_RULE_NONE ||
            !qf_can_stop(driver, own->starts_m[leg]))
            continue;
        claim->legs = leg;
        claim->ticket = QF_NONE;
        claim->is_ready = false;
    }
}

// The connector that a car is near enough to ask for, or QF_NONE. Its exit must be among the legs.
INLINE int32_t qf_connector_wanted(const QfDriver *driver) {
    GLOBAL const QfPresence *own = driver->own;
    const int32_t leg = own->claim.legs;
    return own->state == QF_DRIVING && leg < QF_LEGS - 1 && own->starts_m[leg] <= qf_horizon(driver)
               ? own->legs[leg]
               : QF_NONE;
}

// From all the other cars of its world.
INLINE QfOutlook qf_look_round(const QfDriver *driver) {
    GLOBAL const QfPresence *world = driver->own - driver->id;
    const int32_t exit = qf_connector_wanted(driver) == QF_NONE
                             ? QF_NONE
                             : driver->own->legs[driver->own->claim.legs + 1];
    QfOutlook outlook = {QF_NONE,  QF_FAR_M, 0.0f, QF_NONE, QF_FAR_M, 0.0f,
                         QF_FAR_M, QF_LEGS,  0,    QF_NONE, QF_NONE};
    for (int32_t other = 0; other < driver->network.model->vehicles; other++)
        if (other != driver->id && qf_is_on_road(world[other].state))
            qf_look_at(driver, &outlook, exit, other, world + other);
    return outlook;
}

// A claim follows a request that others have had a tick to see, so two cars never both count on the
// last room of an exit.
INLINE void qf_claim_ask(const QfDriver *driver, const QfOutlook *outlook, bool has_room,
                         GLOBAL QfClaim *claim) {
    const QfNetwork network = driver->network;
    GLOBAL const QfPresence *own = driver->own;
    const int32_t leg = claim->legs;
    const int32_t rule = qf_rule_at(network, own->legs[leg]);
    const bool has_stopped = own->starts_m[leg] < 0.5f * network.model->length_m &&
                             (float)own->stood_ticks * qf_tick_s(network.model) >= 0.5f;
    if (leg >= outlook->behind_leg)
        claim->ticket = QF_NONE;
    else if (claim->ticket == QF_NONE && (rule != QF_RULE_STOP || has_stopped))
        claim->ticket = driver->tick;
    claim->is_ready = claim->ticket != QF_NONE && has_room &&
                      qf_light(network, own->legs[leg], driver->tick) <= QF_GREEN;
    if (rule != QF_RULE_NONE &&
        !(claim->is_ready && own->claim.is_ready && outlook->foe == QF_NONE))
        return;
    claim->ticks[leg] = driver->tick;
    claim->legs += 2;
    claim->ticket = QF_NONE;
    claim->is_ready = false;
}
