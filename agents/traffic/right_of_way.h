// Who goes first at a junction.
//
// A car stops at the end of each lane unless it has claimed the connector beyond. Where claimed
// connectors conflict, the later claim gives way to the earlier, which alone keeps the cars apart.
// The junction's rule only decides when a claim may be made.
#pragma once

#include "agents/traffic/outlook.h"

// Two cars, and a connector of each in one junction.
typedef struct {
    int32_t car;
    GLOBAL const QfPresence *other;
    int32_t leg, its_leg;
    float at_m, its_at_m; // along those, and negative before them
    QfFoe foe, reverse;
} QfMeeting;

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
    const float gap = distance - model->length_m;
    if (gap <= 0.0f ||
        qf_driver_leeway(driver, before, 0.0f) > qf_driver_leeway(driver, behind, speed))
        qf_mind(driver, outlook, meeting->car, before, 0.0f);
    else
        qf_mind(driver, outlook, meeting->car, behind, speed);
    if (meeting->foe.conflict != QF_MERGES)
        return;
    if (gap >= driver->standstill || (meeting->at_m >= meeting->foe.enter_m && gap > 0.0f)) {
        qf_note_ahead(outlook, meeting->car, distance, speed);
        return;
    }
    const float lacking = driver->standstill + driver->headway * speed - gap;
    const float room = at_least(before, 0.0f);
    outlook->speed_limit =
        at_most(at_least(speed * room / (room + lacking), 0.5f * driver->wanted_speed),
                outlook->speed_limit);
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
    if (meeting->its_leg == 0 && meeting->foe.parted_m > 0.0f &&
        meeting->its_at_m > meeting->at_m && meeting->its_at_m < meeting->foe.parted_m &&
        meeting->at_m < meeting->reverse.parted_m)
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
