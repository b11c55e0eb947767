// From a car's route, which names only edges, to the lanes and connectors that it takes.
#pragma once

#include "agents/city/driver.h"

INLINE bool qf_serves(const QfCityDriver *driver, GLOBAL const QfConnector *connector,
                      int32_t step) {
    return connector->turn == driver->fleet->route_steps[step] &&
           (connector->rail.classes & driver->type->classes);
}

// How far beyond its end a lane serves the route with no change of lane, up to `most_m`. `step` is
// the route's step from that lane. A car that goes on round a roundabout counts on moving out by a
// lane there, or the inner lanes would never be used.
QF_SELDOM float qf_lane_reach_m(const QfCityDriver *driver, int32_t lane, int32_t step,
                                float most_m) {
    const Fleet *fleet = driver->fleet;
    int32_t first = lane - fleet->lanes[lane].number;
    uint32_t reached = 1u << fleet->lanes[lane].number;
    for (float reach_m = 0.0f; step < driver->journey->way.end_step && reach_m < most_m; step++) {
        uint32_t next = 0;
        int32_t exit = QF_NONE;
        for (int32_t from = first; reached; from++, reached >>= 1) {
            GLOBAL const QfConnector *ways = fleet->connectors + fleet->lanes[from].first_next;
            for (int32_t i = 0; (reached & 1) && i < fleet->lanes[from].next_count; i++) {
                if (!qf_serves(driver, ways + i, step) || (ways[i].flags & QF_IS_MAKESHIFT))
                    continue;
                exit = ways[i].exit;
                next |= 1u << fleet->lanes[exit].number;
                if ((ways[i].flags & QF_FROM_ROUNDABOUT) && (ways[i].flags & QF_TO_ROUNDABOUT))
                    next |= 1u << fleet->lanes[exit].number >> 1;
            }
        }
        if (!next)
            return reach_m;
        first = exit - fleet->lanes[exit].number;
        reached = next;
        reach_m += fleet->lanes[first].rail.length_m + 10.0f;
    }
    return most_m;
}

// How long before its lane stops serving it a car begins to change, for each lane to be crossed.
INLINE float qf_change_distance_m(GLOBAL const QfCityLane *lane) {
    return 12.0f * lane->rail.speed + 30.0f;
}

INLINE float qf_foresight_m(GLOBAL const QfCityLane *lane) {
    return 3.0f * qf_change_distance_m(lane - lane->number);
}

// Every lane that a car may use has one for each turn that it may take.
INLINE int32_t qf_connector_choose(const QfCityDriver *driver, int32_t lane, int32_t step) {
    const Fleet *fleet = driver->fleet;
    GLOBAL const QfCityLane *from = fleet->lanes + lane;
    int32_t best = QF_NONE;
    for (int32_t way = from->first_next; way < from->first_next + from->next_count; way++) {
        if (!qf_serves(driver, fleet->connectors + way, step))
            continue;
        if (best == QF_NONE ||
            qf_lane_reach_m(driver, fleet->connectors[way].exit, step + 1, qf_foresight_m(from)) >
                qf_lane_reach_m(driver, fleet->connectors[best].exit, step + 1,
                                qf_foresight_m(from)))
            best = way;
    }
    return best;
}

INLINE GLOBAL const QfCityLane *qf_lane_of(const QfCityDriver *driver, int32_t leg) {
    return driver->fleet->lanes + driver->journey->way.legs[leg];
}

INLINE GLOBAL const QfConnector *qf_connector_of(const QfCityDriver *driver, int32_t leg) {
    return driver->fleet->connectors + driver->journey->way.legs[leg];
}

INLINE GLOBAL const QfRail *qf_rail_of(const QfCityDriver *driver, int32_t leg) {
    return leg & 1 ? &qf_connector_of(driver, leg)->rail : &qf_lane_of(driver, leg)->rail;
}

INLINE bool qf_is_last_leg(GLOBAL const QfCityLegs *way, int32_t leg) {
    return way->step + leg / 2 == way->end_step;
}

// From a car's front to the start of each leg, and to the end of the last.
typedef struct {
    float of[QF_CITY_LEGS + 1];
} QfStarts;

// No further than the start of leg `last`.
INLINE void qf_starts_find_to(const QfCityDriver *driver, QfStarts *starts, int32_t last) {
    GLOBAL const QfCityLegs *way = &driver->journey->way;
    starts->of[way->front] = -driver->car->at_m;
    for (int32_t leg = way->front - 1; leg >= 0; leg--)
        starts->of[leg] = starts->of[leg + 1] - qf_rail_of(driver, leg)->length_m;
    for (int32_t leg = way->front; leg < last; leg++)
        starts->of[leg + 1] = starts->of[leg] + qf_rail_of(driver, leg)->length_m;
}

INLINE void qf_starts_find(const QfCityDriver *driver, QfStarts *starts) {
    qf_starts_find_to(driver, starts, driver->journey->way.count);
}

INLINE float qf_driver_sight_m(const QfCityDriver *driver) {
    return qf_sight_m(driver->car->speed, driver->type->decel, driver->model->city.longest_m);
}

// As far as the car sees, and on to a lane on which it could wait.
INLINE void qf_legs_extend(const QfCityDriver *driver, QfStarts *starts) {
    GLOBAL QfCityLegs *way = &driver->journey->way;
    const float sight_m = qf_driver_sight_m(driver);
    for (int32_t last = way->count - 1; last < QF_CITY_LEGS - 1 && !qf_is_last_leg(way, last);
         last += 2) {
        GLOBAL const QfCityLane *lane = qf_lane_of(driver, last);
        const float end_m = starts->of[last + 1];
        if (end_m >= driver->model->city.horizon_m ||
            (end_m - (lane->rail.length_m - lane->stop_m) >= sight_m &&
             qf_lane_holds(lane, driver->type)))
            return;
        way->legs[last + 1] = qf_connector_choose(driver, way->legs[last], way->step + last / 2);
        way->legs[last + 2] = qf_connector_of(driver, last + 1)->exit;
        way->count += 2;
        starts->of[last + 2] = end_m + qf_rail_of(driver, last + 1)->length_m;
        starts->of[last + 3] = starts->of[last + 2] + qf_rail_of(driver, last + 2)->length_m;
    }
}

// For a car that is put down on a lane, with no claim.
INLINE void qf_legs_begin(GLOBAL QfCityLegs *way, int32_t lane) {
    way->legs[0] = lane;
    way->count = 1;
    way->front = way->held = way->waits_inside = 0;
    way->unconfirmed = way->ticket = QF_NONE;
}

INLINE bool qf_may_use(const QfCityDriver *driver, int32_t lane) {
    GLOBAL const QfCityLane *own = driver->fleet->lanes + lane;
    return (own->rail.classes & driver->type->classes) && qf_lane_holds(own, driver->type);
}

// The way from lane `number` to the nearest in the set `best`, in lanes to the left.
INLINE int32_t qf_lanes_to(uint32_t best, int32_t number) {
    for (int32_t apart = 0; apart < 32; apart++) {
        if (apart <= number && (best >> (number - apart) & 1))
            return -apart;
        if (number + apart < 32 && (best >> (number + apart) & 1))
            return apart;
    }
    return 0;
}

// Where along its new lane a car must begin to change for its route, and up to where it may change
// at will.
QF_SELDOM void qf_changes_plan(const QfCityDriver *driver) {
    GLOBAL QfCityCar *car = driver->car;
    GLOBAL const QfCityLegs *way = &driver->journey->way;
    GLOBAL const QfCityLane *own = driver->fleet->lanes + car->lane;
    float reach_m[3] = {-1.0f, 0.0f, -1.0f}; // to the right, its own, and to the left
    float best_m = -1.0f;
    uint32_t best = 0;
    for (int32_t number = 0; number < own->lane_count && own->lane_count > 1; number++) {
        const int32_t side = number - own->number;
        if (side && !qf_may_use(driver, car->lane + side))
            continue;
        const float its_m = qf_lane_reach_m(driver, car->lane + side, way->step + way->front / 2,
                                            qf_foresight_m(own));
        best = (its_m > best_m ? 0 : best) | (uint32_t)(its_m >= best_m) << number;
        best_m = at_least(its_m, best_m);
        if (side >= -1 && side <= 1)
            reach_m[side + 1] = its_m;
    }
    const int32_t needed = qf_lanes_to(best, own->number);
    car->side = (needed > 0) - (needed < 0);
    driver->journey->dead_end_m = own->stop_m + reach_m[1];
    car->change_m =
        needed && reach_m[car->side + 1] >= 0.0f
            ? own->stop_m + reach_m[1] - magnitude((float)needed) * qf_change_distance_m(own)
            : QF_FAR_M * QF_FAR_M;
    for (int32_t side = -1; side <= 1; side += 2) {
        const int32_t beside = reach_m[side + 1] < 0.0f ? own->number : own->number + side;
        const float back = magnitude((float)qf_lanes_to(best, beside));
        const float until_m =
            own->stop_m + reach_m[side + 1] - (back + 0.5f) * qf_change_distance_m(own);
        car->free_m[side > 0] = reach_m[side + 1] < 0.0f ? -1.0f
                                : back > 0.0f            ? until_m
                                                         : own->stop_m;
    }
}
