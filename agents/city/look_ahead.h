// A car's look along its way: at the cars ahead, the junctions and the speed limits.
#pragma once

#include "agents/city/claims.h"

// As SUMO's IDM does, a car that is too fast for a rail ahead brakes as if it had to stop there.
INLINE void qf_slow_for(const QfCityDriver *driver, QfCityOutlook *outlook, float limit,
                        float distance_m) {
    const float wanted = qf_wanted_on(driver, limit);
    if (wanted >= driver->car->speed || wanted >= driver->car->wanted_speed)
        return;
    const float least_m = wanted * (driver->type->headway_s + wanted * driver->type->closing_s);
    const float crowding = qf_crowding_at(driver, at_least(distance_m, least_m), 0.0f);
    qf_crowd(driver, outlook, at_most(crowding, 1.0f + driver->type->decel / driver->type->accel),
             QF_NONE);
}

// It takes in all that it holds. Beyond that it minds only speed limits, and cars that are still
// leaving its last lane.
INLINE void qf_legs_survey(const QfCityDriver *driver, const QfStarts *starts,
                           QfCityOutlook *outlook) {
    const Fleet *fleet = driver->fleet;
    GLOBAL const QfCityLegs *way = &driver->journey->way;
    bool is_first = driver->ahead == QF_NONE; // on the latest lane
    for (int32_t leg = way->front + 1; leg < way->count && leg <= way->held + 2; leg++)
        qf_slow_for(driver, outlook, qf_rail_of(driver, leg)->speed, starts->of[leg]);
    for (int32_t leg = (way->front + 2) & ~1; leg <= way->held; leg += 2) {
        const int32_t last = qf_last_on(fleet, way->legs[leg]);
        is_first = last == QF_NONE || last == driver->slot;
        if (!is_first)
            qf_follow_car(driver, outlook, last,
                          starts->of[leg] + qf_tail_m(fleet->city_cars + last));
    }
    const bool sees_tail =
        is_first && fleet->lane_lists[way->legs[way->held]].tail_tick == driver->tick;
    for (int32_t leg = 1; leg < way->count && leg <= way->held + (way->waits_inside || sees_tail);
         leg += 2)
        qf_look_at_junction(driver, outlook, leg, -starts->of[leg]);
    if (!sees_tail || way->held < way->count - 1)
        return;
    const QfBeside beyond = qf_tail_beyond(driver, way->legs[way->held]);
    if (beyond.slot != QF_NONE)
        qf_follow_car(driver, outlook, beyond.slot, starts->of[way->held] + beyond.at_m);
}

// For a car that is near the end of its lane, or holds a connector.
QF_SELDOM void qf_look_along(const QfCityDriver *driver, QfCityOutlook *outlook) {
    GLOBAL const QfCityLegs *way = &driver->journey->way;
    QfStarts starts;
    qf_starts_find(driver, &starts);
    qf_legs_extend(driver, &starts);
    if (way->unconfirmed != QF_NONE)
        qf_claim_confirm(driver, &starts);
    qf_claims_review(driver, &starts);
    qf_legs_survey(driver, &starts, outlook);
    if (!qf_is_last_leg(way, way->held))
        qf_line_approach(driver, &starts, outlook);
    outlook->flags |= way->held + way->waits_inside ? QF_CAR_HOLDS : 0;
    outlook->flags |= way->count > 1 ? QF_CAR_HAS_LOOKED : 0;
}

// The car before it on its lane. Returns whether that one will not wait at the end of it.
INLINE bool qf_look_at_leader(const QfCityDriver *driver, QfCityOutlook *outlook) {
    if (driver->ahead == QF_NONE)
        return true;
    GLOBAL const QfCityCar *leader = driver->fleet->city_cars + driver->ahead;
    qf_follow_car(driver, outlook, driver->ahead, qf_tail_m(leader) - driver->car->at_m);
    return leader->flags & QF_CAR_GOES_ON;
}
