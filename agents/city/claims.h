// How a car in a city comes to claim the connectors ahead, and gives them up.
//
// A claim reaches from one lane on which the car can wait to the next, so it may take in several
// junctions. It is made in one tick and confirmed in the next, when all claims of that tick show.
#pragma once

#include "agents/city/junction.h"

#define QF_SPARE_S 1.0f       // between a car that gives way and the next that has priority
#define QF_STOP_S 1.0f        // at a stop sign
#define QF_PATIENCE_S 60.0f   // after which it waits only for those that have claims
#define QF_STANDOFF_S 2.0f    // after which cars that give way to each other go as they came
#define QF_WRONG_LANE_S 10.0f // after which a car at the end of the wrong lane turns from there

// From a car's front to where it must stop on the lane of leg `leg`.
INLINE float qf_line_m(const QfCityDriver *driver, const QfStarts *starts, int32_t leg) {
    return starts->of[leg] + qf_lane_of(driver, leg)->stop_m - driver->type->pad_m;
}

// Two lights need never be green at once, so a car may wait between them however near they are.
INLINE bool qf_may_wait_on(const QfCityDriver *driver, int32_t leg) {
    return leg == 0 || leg == driver->journey->way.count - 1 ||
           qf_lane_holds(qf_lane_of(driver, leg), driver->type) ||
           (qf_connector_of(driver, leg - 1)->light != QF_NONE &&
            qf_connector_of(driver, leg + 1)->light != QF_NONE);
}

// The lane with which a claim from the lane of leg `leg` ends.
INLINE int32_t qf_claim_end(const QfCityDriver *driver, int32_t leg) {
    do
        leg += 2;
    while (!qf_may_wait_on(driver, leg));
    return leg;
}

INLINE bool qf_stops_gently(const QfCityDriver *driver, float distance_m) {
    return qf_stops_within(driver->model, driver->car->speed, 0.5f / driver->type->decel,
                           distance_m);
}

// Whether a car in front has yet to claim its way past the line of that lane.
INLINE bool qf_is_queued(const QfCityDriver *driver, int32_t leg) {
    GLOBAL const QfCityLegs *way = &driver->journey->way;
    if (leg > way->front)
        return qf_occupancy(driver, way->legs[leg], way->ticks[leg / 2 - 1], QF_FOR_ORDER)
                   .pitch_cm > 0;
    return leg == way->front && driver->ahead != QF_NONE &&
           !(driver->fleet->city_cars[driver->ahead].flags & QF_CAR_GOES_ON);
}

typedef enum {
    QF_CLAIM_WHOLE,
    QF_CLAIM_INSIDE,  // up to where it may wait in the junction
    QF_CLAIM_AT_ONCE, // as it changes lanes, where it would have nobody to give way to
} QfClaimKind;

// Cars that waited inside a junction for each other would do so for ever. So nobody claims a way
// that such a car stands in, unless to wait behind it.
INLINE bool qf_bars_claim(const QfCityDriver *driver, GLOBAL const QfConnector *own, float at_m,
                          GLOBAL const QfVisit *visit, QfClaimKind kind) {
    const QfEncounter encounter = qf_encounter(driver, own, at_m, visit);
    if (encounter.foe.conflict == QF_NO_CONFLICT || encounter.its_tail_m > encounter.foe.clear_m)
        return false;
    if (encounter.foe.conflict == QF_FORKS)
        return (visit->flags & QF_WAITS_INSIDE) && visit->at_m > at_m && kind != QF_CLAIM_INSIDE;
    return kind == QF_CLAIM_AT_ONCE || qf_waits_across(driver->fleet, &encounter) ||
           (kind == QF_CLAIM_INSIDE && encounter.foe.enter_m < own->wait_m);
}

// A car that leaves no room for a claim from leg `from` to leg `last`, or stands in its way; or
// else QF_NONE. Only claims before `tick` count.
INLINE int32_t qf_claim_obstacle(const QfCityDriver *driver, const QfStarts *starts, int32_t from,
                                 int32_t last, int32_t tick, QfClaimKind kind) {
    GLOBAL const QfCityLegs *way = &driver->journey->way;
    const uint32_t barring = QF_WAITS_INSIDE | (kind == QF_CLAIM_AT_ONCE ? QF_HAS_CLAIM : 0);
    int32_t obstacle = QF_NONE;
    for (int32_t leg = from + 1; leg < last && obstacle == QF_NONE; leg += 2) {
        GLOBAL const QfConnector *own = qf_connector_of(driver, leg);
        const bool passes = leg + 1 < last;
        const bool is_inside = way->front == leg; // and so has had its room kept
        QfOccupancy taken = qf_occupancy(driver, way->legs[leg + 1], tick,
                                         passes || is_inside ? QF_FOR_ORDER : QF_FOR_ROOM);
        // A roundabout that is filled from outside would lock, so a place is left for its own cars.
        if ((own->flags & (QF_FROM_ROUNDABOUT | QF_TO_ROUNDABOUT)) == QF_TO_ROUNDABOUT &&
            taken.pitch_cm > 0)
            taken.pitch_cm += driver->type->pitch_cm;
        if (passes ? taken.pitch_cm > 0 : !qf_has_room(driver, way->legs[leg + 1], &taken))
            return taken.slot;
        GLOBAL const QfVisit *visit = 0;
        QF_EACH_VISIT(visit, driver, own->junction) {
            if ((visit->flags & barring) && qf_claimed_before(driver, visit, tick) &&
                qf_bars_claim(driver, own, -starts->of[leg], visit, kind))
                obstacle = qf_lower_id(driver->fleet, obstacle, visit->slot);
        }
    }
    return obstacle;
}

// At full acceleration, up to a speed.
INLINE float qf_travel_s(float distance_m, float speed, float accel, float most) {
    const float top = at_least(most, speed);
    const float rising_m = (top * top - speed * speed) / (2.0f * accel);
    return distance_m > rising_m
               ? (top - speed) / accel + (distance_m - rising_m) / top
               : (SQUARE_ROOT(speed * speed + 2.0f * accel * at_least(distance_m, 0.0f)) - speed) /
                     accel;
}

// For a car that has priority. `needed_s` is how long the driver needs to get out of its way. One
// that has a claim is waited for until it is half way through, or at an all-way stop, through.
INLINE bool qf_must_wait_for(const QfCityDriver *driver, GLOBAL const QfVisit *visit, int32_t rule,
                             float needed_s) {
    GLOBAL const QfCityCar *other = driver->fleet->city_cars + visit->slot;
    const int32_t ticket = driver->journey->way.ticket;
    if (visit->flags & (QF_HAS_CLAIM | QF_WAITS_INSIDE))
        return (visit->flags & QF_HAS_CLAIM) &&
               visit->at_m < (rule == QF_ALL_STOP ? 1.0f : 0.5f) *
                                 driver->fleet->connectors[visit->connector].rail.length_m;
    if ((visit->flags & QF_HAS_TICKET) && other->stood_ticks)
        return qf_claimed_before(driver, visit, ticket) ||
               (rule != QF_ALL_STOP && !qf_has_lasted(driver, ticket, QF_STANDOFF_S));
    return rule != QF_ALL_STOP && !qf_has_stood(driver, other, QF_STANDOFF_S) &&
           qf_travel_s(-visit->at_m, other->speed, driver->fleet->vehicle_types[other->type].accel,
                       other->wanted_speed) < needed_s + QF_SPARE_S;
}

// A car to which the driver must give way before it claims up to leg `last`, or QF_NONE. To merge
// in front of one, it also needs time to gather speed.
INLINE int32_t qf_priority_car(const QfCityDriver *driver, const QfStarts *starts, int32_t last) {
    const Fleet *fleet = driver->fleet;
    GLOBAL const QfCityLegs *way = &driver->journey->way;
    int32_t found = QF_NONE;
    for (int32_t leg = way->held + 1; leg < last && found == QF_NONE; leg += 2) {
        GLOBAL const QfConnector *own = qf_connector_of(driver, leg);
        const int32_t rule = qf_rule_of(fleet, own, driver->tick);
        if (rule == QF_GO)
            continue;
        const float speed = qf_wanted_on(driver, own->rail.speed);
        const float through_s = qf_travel_s(starts->of[leg + 1] + driver->car->length_m,
                                            driver->car->speed, driver->type->accel, speed);
        GLOBAL const QfVisit *visit = 0;
        QF_EACH_VISIT(visit, driver, own->junction) {
            const QfCityFoe foe = qf_foe(fleet, own, visit->number);
            const float slower = foe.conflict == QF_MERGES
                                     ? at_least(fleet->city_cars[visit->slot].speed - speed, 0.0f)
                                     : 0.0f;
            if ((foe.gives_way || (rule == QF_ALL_STOP && foe.conflict != QF_NO_CONFLICT &&
                                   foe.conflict != QF_FORKS)) &&
                qf_must_wait_for(driver, visit, rule,
                                 through_s + 0.25f * slower / driver->type->accel))
                found = qf_lower_id(fleet, found, visit->slot);
        }
    }
    return found;
}

INLINE void qf_claim_make(GLOBAL QfCityLegs *way, int32_t last, int32_t tick) {
    for (int32_t leg = way->held + 1; leg < last; leg += 2)
        way->ticks[leg / 2] = tick;
    way->held = last;
    way->waits_inside = false;
}

// Of the claim that it made a tick ago.
INLINE void qf_claim_confirm(const QfCityDriver *driver, const QfStarts *starts) {
    GLOBAL QfCityLegs *way = &driver->journey->way;
    const int32_t from = way->unconfirmed;
    way->unconfirmed = QF_NONE;
    if (qf_claim_obstacle(driver, starts, from, way->held + 2 * way->waits_inside, driver->tick - 1,
                          way->waits_inside ? QF_CLAIM_INSIDE : QF_CLAIM_WHOLE) == QF_NONE) {
        way->ticket = QF_NONE;
        return;
    }
    way->held = from;
    way->waits_inside = qf_line_m(driver, starts, from) < 0.0f &&
                        qf_connector_of(driver, from + 1)->wait_m < QF_FAR_M;
}

// Whether the car before it, which may have come in since, has a later claim at their junction. A
// third could then wait for the one and hold up the other for ever.
INLINE bool qf_is_out_of_turn(const QfCityDriver *driver, int32_t leg) {
    GLOBAL const QfCityLegs *way = &driver->journey->way;
    GLOBAL const QfVisit *visit = 0;
    if (!driver->car->stood_ticks || leg != way->front || driver->ahead == QF_NONE)
        return false;
    QF_EACH_VISIT(visit, driver, qf_connector_of(driver, leg + 1)->junction) {
        if (visit->slot == driver->ahead && visit->tick > way->ticks[leg / 2])
            return true;
    }
    return false;
}

// Gives up connectors before which the light has changed or another car has come in, if the car can
// still stop. It goes back to a lane on which it can wait.
INLINE void qf_claims_review(const QfCityDriver *driver, const QfStarts *starts) {
    GLOBAL QfCityLegs *way = &driver->journey->way;
    int32_t refuge = QF_NONE;
    for (int32_t leg = (way->front + 1) & ~1; leg < way->held + way->waits_inside; leg += 2) {
        const float line_m = qf_line_m(driver, starts, leg);
        if (!qf_stops_within(driver->model, driver->car->speed, driver->car->stopping_s, line_m))
            continue;
        const bool is_gentle = qf_stops_gently(driver, line_m);
        const bool may_wait = qf_may_wait_on(driver, leg);
        if (qf_rule_of(driver->fleet, qf_connector_of(driver, leg + 1), driver->tick) >=
                (is_gentle ? QF_STOP_FOR_AMBER : QF_STOP_FOR_RED) ||
            qf_is_queued(driver, leg) || qf_is_out_of_turn(driver, leg)) {
            way->held = may_wait || refuge == QF_NONE ? leg : refuge;
            way->waits_inside = false;
            way->ticket = QF_NONE;
            return;
        }
        refuge = is_gentle && may_wait ? leg : refuge;
    }
}

// The strictest rule of the connectors from its line up to leg `last`. A car that waits inside is
// past its own light.
INLINE int32_t qf_claim_rule(const QfCityDriver *driver, int32_t last) {
    GLOBAL const QfCityLegs *way = &driver->journey->way;
    int32_t strictest = QF_GO;
    for (int32_t leg = way->held + 1; leg < last; leg += 2) {
        int32_t rule = qf_rule_of(driver->fleet, qf_connector_of(driver, leg), driver->tick);
        rule = way->waits_inside && leg == way->held + 1 && rule > QF_GIVE_WAY ? QF_GIVE_WAY : rule;
        strictest = rule > strictest ? rule : strictest;
    }
    return strictest;
}

// A car in the wrong lane first waits a while for a chance to change, but not in a roundabout.
INLINE bool qf_waits_to_change(const QfCityDriver *driver, float line_m) {
    GLOBAL QfCityLegs *way = &driver->journey->way;
    const uint32_t flags = qf_connector_of(driver, way->held + 1)->flags;
    if (!(flags & QF_IS_MAKESHIFT) || (flags & QF_FROM_ROUNDABOUT) ||
        !qf_lane_holds(qf_lane_of(driver, way->held), driver->type))
        return false;
    if (way->ticket == QF_NONE && line_m < 3.0f)
        way->ticket = driver->tick;
    return !qf_has_lasted(driver, way->ticket, QF_WRONG_LANE_S);
}

// For a car that is near enough. It waits a tick before it claims against a priority, so that those
// who have that can show themselves. Returns the car that it waits for, or QF_NONE.
INLINE int32_t qf_claim_attempt(const QfCityDriver *driver, const QfStarts *starts,
                                QfCityOutlook *outlook, int32_t last, int32_t rule) {
    GLOBAL QfCityLegs *way = &driver->journey->way;
    GLOBAL const QfConnector *first = qf_connector_of(driver, way->held + 1);
    const bool goes_inside = !way->waits_inside && first->wait_m < QF_FAR_M &&
                             qf_rule_of(driver->fleet, first, driver->tick) != QF_GO;
    int32_t awaited = qf_claim_obstacle(driver, starts, way->held, last, driver->tick,
                                        goes_inside ? QF_CLAIM_INSIDE : QF_CLAIM_WHOLE);
    if (awaited != QF_NONE) {
        outlook->flags &= ~(uint32_t)QF_CAR_ASKS;
        return awaited;
    }
    if (rule != QF_GO && !goes_inside) {
        const float patience_s =
            first->flags & QF_IS_MAKESHIFT ? 2.0f * QF_WRONG_LANE_S : QF_PATIENCE_S;
        way->ticket = way->ticket == QF_NONE ? driver->tick : way->ticket;
        awaited = qf_has_lasted(driver, way->ticket, patience_s)
                      ? QF_NONE
                      : qf_priority_car(driver, starts, last);
        if (awaited != QF_NONE || way->ticket == driver->tick)
            return awaited;
    }
    way->unconfirmed = way->held;
    qf_claim_make(way, goes_inside ? way->held : last, driver->tick);
    way->ticks[way->unconfirmed / 2] = driver->tick;
    way->waits_inside = goes_inside;
    return QF_NONE;
}

// Until it has a claim and that is confirmed, a car stays able to stop at its line. It slows for
// the line only if it expects to stop there, or must look before it goes.
INLINE void qf_line_approach(const QfCityDriver *driver, const QfStarts *starts,
                             QfCityOutlook *outlook) {
    GLOBAL const QfCityLegs *way = &driver->journey->way;
    const float speed = driver->car->speed;
    const float line_m = way->waits_inside ? starts->of[way->held + 1] +
                                                 qf_connector_of(driver, way->held + 1)->wait_m -
                                                 driver->type->pad_m
                                           : qf_line_m(driver, starts, way->held);
    qf_keep_within(outlook, line_m - QF_LEAST_SHORT_M);
    if (way->held == way->count - 1)
        return;
    const int32_t last = qf_claim_end(driver, way->held);
    const int32_t rule = qf_claim_rule(driver, last);
    if (rule >= QF_STOP_FOR_AMBER || qf_waits_to_change(driver, line_m)) {
        // One that has missed a green may be in a gridlock.
        const bool is_held_up = qf_has_stood(driver, driver->car, 2.0f * QF_PATIENCE_S);
        qf_crowd(driver, outlook, qf_crowding_at(driver, line_m, 1.0f),
                 is_held_up ? qf_claim_obstacle(driver, starts, way->held, last, driver->tick,
                                                QF_CLAIM_WHOLE)
                            : QF_NONE);
        return;
    }
    const float near_m =
        rule == QF_GO         ? speed * (0.5f + 0.5f * speed / driver->type->decel) + 10.0f
        : rule == QF_GIVE_WAY ? qf_connector_of(driver, way->held + 1)->visibility_m
        : qf_has_stood(driver, driver->car, QF_STOP_S) || way->ticket != QF_NONE ? 2.0f
                                                                                 : -QF_FAR_M;
    outlook->flags |= QF_CAR_ASKS;
    const int32_t awaited = line_m <= near_m && !qf_is_queued(driver, way->held)
                                ? qf_claim_attempt(driver, starts, outlook, last, rule)
                                : QF_NONE;
    if (way->unconfirmed == QF_NONE && (rule != QF_GO || awaited != QF_NONE))
        qf_crowd(driver, outlook, qf_crowding_at(driver, line_m, 0.15f), awaited);
}
