// What a car makes of the others at a junction.
//
// As on a map, the later of two claims on connectors that conflict gives way to the earlier, and
// that alone keeps cars apart. Of two cars from one lane, the one behind follows.
#pragma once

#include "agents/city/contacts.h"

INLINE QfCityFoe qf_foe(const Fleet *fleet, GLOBAL const QfConnector *own, int32_t number) {
    return fleet->conflicts[own->first_foe + number];
}

// Two cars at one junction. Places are along each one's connector, for the bodies that the junction
// was measured with.
typedef struct {
    GLOBAL const QfVisit *visit;
    GLOBAL const QfCityCar *other;
    QfCityFoe foe, reverse;
    float front_m, tail_m, its_front_m, its_tail_m;
} QfEncounter;

INLINE QfEncounter qf_encounter(const QfCityDriver *driver, GLOBAL const QfConnector *own,
                                float at_m, GLOBAL const QfVisit *visit) {
    const Fleet *fleet = driver->fleet;
    GLOBAL const QfCityCar *other = fleet->city_cars + visit->slot;
    const float pad_m = driver->type->pad_m;
    const float its_pad_m = fleet->vehicle_types[other->type].pad_m;
    const QfEncounter encounter = {visit,
                                   other,
                                   qf_foe(fleet, own, visit->number),
                                   qf_foe(fleet, fleet->connectors + visit->connector, own->number),
                                   at_m + pad_m,
                                   at_m - driver->car->length_m - pad_m,
                                   visit->at_m + its_pad_m,
                                   visit->at_m - other->length_m - its_pad_m};
    return encounter;
}

// How far a car is behind the other, as if both were on one road.
INLINE float qf_lag_m(const QfEncounter *encounter) {
    return encounter->its_tail_m + encounter->foe.shift_m - encounter->front_m;
}

INLINE float qf_lead_m(const QfEncounter *encounter) {
    return encounter->tail_m + encounter->reverse.shift_m - encounter->its_front_m;
}

INLINE bool qf_claimed_before(const QfCityDriver *driver, GLOBAL const QfVisit *visit,
                              int32_t tick) {
    return qf_is_earlier(visit->tick, driver->fleet->city_cars[visit->slot].id, tick,
                         driver->car->id);
}

// One that is in the conflict already goes first whatever the claims say.
INLINE bool qf_comes_second(const QfCityDriver *driver, const QfEncounter *encounter,
                            int32_t tick) {
    const bool is_in = encounter->front_m >= encounter->foe.enter_m;
    const bool it_is_in = encounter->its_front_m >= encounter->reverse.enter_m;
    if (is_in != it_is_in)
        return it_is_in;
    if (is_in && qf_lag_m(encounter) != qf_lead_m(encounter))
        return qf_lag_m(encounter) > qf_lead_m(encounter);
    return qf_claimed_before(driver, encounter->visit, tick);
}

// It keeps short of the conflict, or far enough behind the other to enter it. It does not slow for
// one that will be gone when it gets there.
INLINE void qf_let_pass(const QfCityDriver *driver, QfCityOutlook *outlook,
                        const QfEncounter *encounter) {
    GLOBAL const QfCityCar *other = encounter->other;
    const float before_m = encounter->foe.enter_m - encounter->front_m;
    const float lag_m = qf_lag_m(encounter);
    const float behind = qf_crowding_by(driver->fleet, driver->car, other, lag_m);
    const float behind_m = lag_m > 0.0f ? qf_room_to(driver->car, other, lag_m) : lag_m;
    const bool will_be_gone =
        encounter->foe.conflict == QF_CROSSES &&
        (encounter->foe.clear_m - encounter->its_tail_m) * (driver->car->speed + 1.0f) <
            0.7f * before_m * other->speed;
    qf_keep_within(outlook, at_least(before_m - QF_LEAST_SHORT_M, behind_m));
    if (!will_be_gone)
        qf_crowd(driver, outlook, at_most(qf_crowding_at(driver, before_m, 0.3f), behind),
                 encounter->visit->slot);
}

// A car that waits inside is in the way only of those whose conflict with it begins before there.
INLINE bool qf_waits_across(const Fleet *fleet, const QfEncounter *encounter) {
    return encounter->reverse.enter_m < fleet->connectors[encounter->visit->connector].wait_m;
}

// On one rail the gap along it decides, since a rail's length need not be that of its shape.
INLINE bool qf_encounter_touches(const QfCityDriver *driver, const QfEncounter *encounter,
                                 int32_t connector, float at_m) {
    GLOBAL const QfVisit *visit = encounter->visit;
    const bool forks = encounter->foe.conflict == QF_FORKS;
    if (forks && (at_m <= 0.0f || visit->connector == connector))
        return visit->at_m - encounter->other->length_m <= at_m &&
               -at_m <=
                   driver->fleet->lanes[driver->fleet->connectors[connector].entry].rail.length_m;
    return encounter->front_m >= encounter->foe.enter_m &&
           encounter->its_front_m >= encounter->reverse.enter_m && qf_lag_m(encounter) < 0.0f &&
           qf_lead_m(encounter) < 0.0f && (forks || driver->car->id > encounter->other->id) &&
           qf_touches_at_junction(driver, connector, at_m, visit);
}

// At the connector of leg `leg`, along which the car's front is at `at_m`. Without a claim there,
// it minds only the cars from its own lane.
INLINE void qf_look_at_junction(const QfCityDriver *driver, QfCityOutlook *outlook, int32_t leg,
                                float at_m) {
    const Fleet *fleet = driver->fleet;
    GLOBAL const QfCityLegs *way = &driver->journey->way;
    GLOBAL const QfConnector *own = qf_connector_of(driver, leg);
    const bool waits_inside = way->waits_inside && leg == way->held + 1;
    GLOBAL const QfVisit *visit = 0;
    QF_EACH_VISIT(visit, driver, own->junction) {
        const int32_t conflict = qf_foe(fleet, own, visit->number).conflict;
        if (conflict == QF_NO_CONFLICT || !(visit->flags & (QF_HAS_CLAIM | QF_WAITS_INSIDE)) ||
            (conflict == QF_FORKS
                 ? visit->at_m <= at_m || visit->at_m < -fleet->lanes[own->entry].rail.length_m
                 : leg > way->held && !waits_inside))
            continue;
        const QfEncounter encounter = qf_encounter(driver, own, at_m, visit);
        if (encounter.its_tail_m > encounter.foe.clear_m ||
            encounter.tail_m > encounter.reverse.clear_m)
            continue;
        if (qf_encounter_touches(driver, &encounter, way->legs[leg], at_m))
            qf_note_touch(outlook, encounter.other->id);
        if (conflict == QF_FORKS) {
            // In a bend it needs more than the plain gap.
            const float gap_m = visit->at_m - encounter.other->length_m - at_m;
            qf_follow_within(driver, outlook, visit->slot, gap_m,
                             visit->at_m < 0.0f ? gap_m : at_most(gap_m, qf_lag_m(&encounter)));
        } else if ((!waits_inside || encounter.foe.enter_m < own->wait_m) &&
                   ((visit->flags & QF_HAS_CLAIM) || qf_waits_across(fleet, &encounter)) &&
                   qf_comes_second(driver, &encounter, way->ticks[leg / 2])) {
            qf_let_pass(driver, outlook, &encounter);
        }
    }
}

// A car beside a place on a lane, or QF_NONE. `at_m` is the end of it that faces that place.
typedef struct {
    int32_t slot;
    float at_m;
} QfBeside;

// Of the cars whose fronts have left a lane, the hindmost.
INLINE QfBeside qf_tail_beyond(const QfCityDriver *driver, int32_t lane) {
    const Fleet *fleet = driver->fleet;
    GLOBAL const QfCityCar *cars = fleet->city_cars;
    QfBeside nearest = {QF_NONE, QF_FAR_M * QF_FAR_M};
    if (fleet->lane_lists[lane].tail_tick != driver->tick)
        return nearest;
    GLOBAL const QfVisit *visit = 0;
    QF_EACH_VISIT(visit, driver, fleet->lanes[lane].end_junction) {
        if (visit->at_m < 0.0f || fleet->connectors[visit->connector].entry != lane)
            continue;
        const float tail_m =
            fleet->lanes[lane].rail.length_m + (visit->at_m - cars[visit->slot].length_m);
        if (tail_m < nearest.at_m ||
            (tail_m == nearest.at_m && qf_precedes(fleet, visit->slot, nearest.slot))) {
            nearest.slot = visit->slot;
            nearest.at_m = tail_m;
        }
    }
    return nearest;
}

// What is taken up by the cars that may have to wait on a lane, and one of the last of them.
typedef struct {
    int32_t pitch_cm, slot;
} QfOccupancy;

INLINE int32_t qf_pitch_cm(const Fleet *fleet, int32_t slot) {
    return fleet->vehicle_types[fleet->city_cars[slot].type].pitch_cm;
}

INLINE int32_t qf_lower_id(const Fleet *fleet, int32_t slot, int32_t other) {
    return slot == QF_NONE || fleet->city_cars[other].id < fleet->city_cars[slot].id ? other : slot;
}

// For the order at the next line, or for the room on the lane.
typedef enum { QF_FOR_ORDER, QF_FOR_ROOM } QfCounting;

// A car with a claim beyond a lane has gone by, for the order. But it may be held up all the same,
// so its room is free only once it is under way.
INLINE bool qf_is_leaving(GLOBAL const QfCityCar *car, QfCounting counting) {
    return counting == QF_FOR_ORDER || car->speed > 2.0f;
}

// Of those that are still to come onto it, it counts the claims before `tick`. Cars that wait
// inside have their room kept, but no place in the order.
INLINE QfOccupancy qf_occupancy(const QfCityDriver *driver, int32_t lane, int32_t tick,
                                QfCounting counting) {
    const Fleet *fleet = driver->fleet;
    GLOBAL const QfCityCar *cars = fleet->city_cars;
    const QfLaneList list = fleet->lane_lists[lane];
    GLOBAL const int32_t *places = qf_places_of(fleet, lane);
    QfOccupancy taken = {list.pitch_cm, QF_NONE};
    for (int32_t i = 0; i < list.count && (cars[places[i]].flags & QF_CAR_GOES_ON) &&
                        qf_is_leaving(cars + places[i], counting);
         i++)
        taken.pitch_cm -= qf_pitch_cm(fleet, places[i]);
    const bool has_own = taken.pitch_cm > 0;
    GLOBAL const QfVisit *visit = 0;
    QF_EACH_VISIT(visit, driver, fleet->lanes[lane].start_junction) {
        GLOBAL const QfConnector *its = fleet->connectors + visit->connector;
        if (!(visit->flags &
              (counting == QF_FOR_ORDER ? QF_HAS_CLAIM : QF_HAS_CLAIM | QF_WAITS_INSIDE)) ||
            its->exit != lane || visit->at_m >= its->rail.length_m ||
            ((visit->flags & QF_GOES_ON) && qf_is_leaving(cars + visit->slot, counting)) ||
            !qf_claimed_before(driver, visit, tick))
            continue;
        taken.pitch_cm += qf_pitch_cm(fleet, visit->slot);
        taken.slot = qf_lower_id(fleet, taken.slot, visit->slot);
    }
    taken.slot = has_own ? places[list.count - 1] : taken.slot;
    return taken;
}

// A car that has nearly left the lane counts too, where it would matter.
INLINE bool qf_has_room(const QfCityDriver *driver, int32_t lane, QfOccupancy *taken) {
    GLOBAL const QfCityLane *own = driver->fleet->lanes + lane;
    const float needed_m = 0.01f * (float)taken->pitch_cm + driver->type->length_m +
                           2.0f * driver->type->pad_m + 1.25f;
    if (taken->pitch_cm && needed_m > own->stop_m - own->clear_m)
        return false;
    if (needed_m + driver->model->city.longest_m + driver->type->min_gap_m <=
        own->stop_m - own->clear_m)
        return true;
    const QfBeside beyond = qf_tail_beyond(driver, lane);
    if (beyond.slot == QF_NONE || beyond.at_m > own->stop_m ||
        qf_is_leaving(driver->fleet->city_cars + beyond.slot, QF_FOR_ROOM))
        return true;
    taken->slot = taken->pitch_cm ? taken->slot : beyond.slot;
    return needed_m + driver->type->min_gap_m - 1.25f <= beyond.at_m - own->clear_m;
}
