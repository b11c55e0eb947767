// Changes of lane: those that a route needs, and those that MOBIL (Kesting et al. 2007) finds worth
// while. A change takes one tick. Changes to the left, those to the right and entries each have
// every third tick, so no gap is taken from two sides.
#pragma once

#include "agents/city/gaps.h"

enum { QF_TURN_TO_ENTER, QF_TURN_TO_LEFT, QF_TURN_TO_RIGHT, QF_TURNS };

// MOBIL's, in m/s2 but for the first.
#define QF_POLITENESS 0.2f
#define QF_CHANGE_THRESHOLD 0.1f
#define QF_KEEP_RIGHT_BIAS 0.2f

#define QF_CALM_S 3.0f // after a change, before a car chooses to make another

// The most crowding that a change may cause: by choice, and where a lane is running out.
#define QF_CHOSEN_CROWDING 1.0f
#define QF_URGENT_CROWDING 1.7f

// What IDM takes from the acceleration of `follower`, if `leader` is the car before it on a lane.
INLINE float qf_hindrance(const Fleet *fleet, int32_t follower, int32_t leader) {
    if (follower == QF_NONE || leader == QF_NONE)
        return 0.0f;
    GLOBAL const QfCityCar *own = fleet->city_cars + follower;
    GLOBAL const QfCityCar *other = fleet->city_cars + leader;
    return fleet->vehicle_types[own->type].accel *
           qf_crowding_by(fleet, own, other, qf_tail_m(other) - own->at_m);
}

INLINE bool qf_change_pays(const QfCityDriver *driver, int32_t side, int32_t rank) {
    const Fleet *fleet = driver->fleet;
    const int32_t lane = driver->car->lane;
    const int32_t own = driver->slot;
    const int32_t leader = qf_ranked(fleet, lane + side, rank - 1);
    const int32_t follower = qf_ranked(fleet, lane + side, rank);
    const int32_t behind = qf_ranked(fleet, lane, qf_rank_on(fleet, lane, driver->car->at_m) + 1);
    const float gain = qf_hindrance(fleet, own, driver->ahead) - qf_hindrance(fleet, own, leader);
    const float others = qf_hindrance(fleet, follower, leader) -
                         qf_hindrance(fleet, follower, own) + qf_hindrance(fleet, behind, own) -
                         qf_hindrance(fleet, behind, driver->ahead);
    const float slower =
        qf_wanted_on(driver, fleet->lanes[lane + side].rail.speed) - driver->car->wanted_speed;
    return gain + QF_POLITENESS * others + 0.1f * slower >
           QF_CHANGE_THRESHOLD + (float)side * QF_KEEP_RIGHT_BIAS;
}

// A car that is too fast to stop at its new line needs its claims at once. It has them only where
// they would hold nobody up. On the lanes beyond, another may come in from the same side in this
// tick.
INLINE bool qf_claims_carry(const QfCityDriver *driver, int32_t side) {
    const Fleet *fleet = driver->fleet;
    GLOBAL QfCityLegs *way = &driver->journey->way;
    QfStarts starts;
    qf_starts_find(driver, &starts);
    qf_legs_extend(driver, &starts);
    while (!qf_is_last_leg(way, way->held) &&
           !qf_stops_gently(driver, qf_line_m(driver, &starts, way->held) - QF_LEAST_SHORT_M)) {
        if (way->held == way->count - 1 || qf_is_queued(driver, way->held))
            return false;
        const int32_t last = qf_claim_end(driver, way->held);
        for (int32_t leg = way->held + 2; leg <= last; leg += 2) {
            const int32_t number = qf_lane_of(driver, leg)->number - side;
            const int32_t rival = number >= 0 && number < qf_lane_of(driver, leg)->lane_count
                                      ? qf_last_on(fleet, way->legs[leg] - side)
                                      : QF_NONE;
            if (!(qf_connector_of(driver, leg - 1)->flags & QF_IS_THROUGH) ||
                (rival != QF_NONE &&
                 !qf_is_safe_behind(driver, driver->car, fleet->city_cars + rival,
                                    starts.of[leg] + qf_tail_m(fleet->city_cars + rival),
                                    QF_FAR_M)))
                return false;
        }
        if (qf_claim_obstacle(driver, &starts, way->held, last, driver->tick, QF_CLAIM_AT_ONCE) !=
            QF_NONE)
            return false;
        qf_claim_make(way, last, driver->tick - 1);
    }
    return true;
}

// With the outlook of the new lane in place of the old, if it is safe.
INLINE bool qf_change_make(const QfCityDriver *driver, QfCityOutlook *outlook, int32_t side,
                           int32_t rank, float most_crowding) {
    GLOBAL const QfCityCar *car = driver->car;
    GLOBAL QfCityLegs *way = &driver->journey->way;
    GLOBAL const QfCityLane *target = driver->fleet->lanes + car->lane + side;
    const QfBeside leader = qf_leader_at(driver, car->lane + side, rank);
    if (qf_tail_m(car) - driver->type->pad_m < target->clear_m ||
        car->at_m + driver->type->pad_m > target->stop_m ||
        (leader.slot != QF_NONE &&
         !qf_is_safe_behind(driver, car, driver->fleet->city_cars + leader.slot,
                            leader.at_m - car->at_m, most_crowding)) ||
        !qf_spares_followers(driver, car->lane + side, rank, most_crowding))
        return false;
    const QfCityLegs before = *way;
    QfCityDriver changed = *driver;
    QfCityOutlook after = qf_open_road(outlook->flags);
    changed.ahead = qf_ranked(driver->fleet, car->lane + side, rank - 1);
    qf_legs_begin(way, car->lane + side);
    if (qf_claims_carry(&changed, side)) {
        qf_look_at_leader(&changed, &after);
        qf_look_along(&changed, &after);
        if (after.following <= most_crowding &&
            qf_stops_within(driver->model, car->speed, car->stopping_s, after.room_m)) {
            after.flags |= QF_CAR_HAS_MOVED;
            after.touched = outlook->touched;
            *outlook = after;
            return true;
        }
    }
    *way = before;
    return false;
}

// No more crowding than makes a car slow at this rate.
INLINE float qf_mild(const QfCityDriver *driver, float crowding, float decel) {
    return at_most(crowding,
                   qf_free_share(driver->car, driver->type) + decel / driver->type->accel);
}

// A car whose lane is running out signals, and drops back behind the car beside it, until it has a
// claim to turn from where it is.
QF_SELDOM void qf_change_for_route(const QfCityDriver *driver, QfCityOutlook *outlook,
                                   bool has_turn) {
    GLOBAL const QfCityCar *car = driver->car;
    const float dead_end_m = driver->journey->dead_end_m;
    const bool is_urgent = dead_end_m - car->at_m < 0.7f * (dead_end_m - car->change_m);
    if (!has_turn && !is_urgent)
        return;
    const int32_t rank = qf_rank_on(driver->fleet, car->lane + car->side, car->at_m);
    if ((has_turn && qf_change_make(driver, outlook, car->side, rank,
                                    is_urgent ? QF_URGENT_CROWDING : QF_CHOSEN_CROWDING)) ||
        !is_urgent ||
        (driver->journey->way.held && (qf_connector_of(driver, 1)->flags & QF_IS_MAKESHIFT)))
        return;
    outlook->flags |= QF_CAR_SIGNALS;
    const int32_t leader = qf_ranked(driver->fleet, car->lane + car->side, rank - 1);
    if (leader == QF_NONE)
        return;
    GLOBAL const QfCityCar *other = driver->fleet->city_cars + leader;
    const float gap_m = qf_tail_m(other) - car->at_m;
    // Beside one that is drawing away, it need not slow.
    if (gap_m > 0.0f || car->speed > 0.8f * other->speed)
        qf_crowd(driver, outlook,
                 qf_mild(driver, qf_crowding_by(driver->fleet, car, other, gap_m), 1.5f), leader);
}

QF_SELDOM void qf_change_by_choice(const QfCityDriver *driver, QfCityOutlook *outlook,
                                   int32_t side) {
    const int32_t rank = qf_rank_on(driver->fleet, driver->car->lane + side, driver->car->at_m);
    if (qf_change_pays(driver, side, rank))
        qf_change_make(driver, outlook, side, rank, QF_CHOSEN_CROWDING);
}

// A car lets in the nearest that signals ahead of it, if it can do so gently. One that has long
// stood is to turn from its own lane, and may be waiting for this one's claim to go.
QF_SELDOM void qf_let_in(const QfCityDriver *driver, QfCityOutlook *outlook) {
    const Fleet *fleet = driver->fleet;
    GLOBAL const QfCityCar *car = driver->car;
    GLOBAL const QfCityLane *own = fleet->lanes + car->lane;
    const float reach_m = at_most(outlook->gap_m, 3.0f * car->speed + 10.0f);
    for (int32_t side = -1; side <= 1; side += 2) {
        if (own->number + side < 0 || own->number + side >= own->lane_count)
            continue;
        for (int32_t rank = qf_rank_on(fleet, car->lane + side, car->at_m) - 1; rank >= 0; rank--) {
            const int32_t slot = qf_ranked(fleet, car->lane + side, rank);
            GLOBAL const QfCityCar *other = fleet->city_cars + slot;
            const float gap_m = qf_tail_m(other) - car->at_m;
            const float closing = at_least(car->speed - other->speed, 0.0f);
            if (gap_m > reach_m)
                break;
            if (!(other->flags & QF_CAR_SIGNALS) || other->side != -side ||
                ((car->flags & QF_CAR_HOLDS) && qf_has_stood(driver, other, QF_WRONG_LANE_S)) ||
                closing * closing > 4.0f * (gap_m - 0.8f * driver->type->min_gap_m))
                continue;
            qf_crowd(driver, outlook,
                     qf_mild(driver, qf_crowding_by(fleet, car, other, gap_m), 2.0f), slot);
            break;
        }
    }
}

// A car weighs a change to each side about once a second.
INLINE void qf_lanes_weigh(const QfCityDriver *driver, QfCityOutlook *outlook, bool keeps_lane) {
    GLOBAL const QfCityCar *car = driver->car;
    const int32_t turn = driver->tick % QF_TURNS;
    const int32_t side = (turn == QF_TURN_TO_LEFT) - (turn == QF_TURN_TO_RIGHT);
    if (driver->fleet->lane_lists[car->lane].signal_tick == driver->tick)
        qf_let_in(driver, outlook);
    if (car->at_m >= car->change_m) {
        if (!driver->journey->way.front)
            qf_change_for_route(driver, outlook, side == car->side);
    } else if (side && !((driver->tick / QF_TURNS + car->id) & 3) &&
               car->at_m < car->free_m[side > 0] && driver->tick >= driver->journey->calm_tick &&
               !keeps_lane && !driver->journey->way.front) {
        qf_change_by_choice(driver, outlook, side);
    }
}
