// A city's tick. Its stages are those of any other step, but each needs the one before it to have
// ended for all cars, so each is a launch of its own:
//
//   PUBLISH    shows the cars that the host has put in: ghosts, and those from other regions
//   RECEIVE    mends the lists of the lanes that cars have entered or left
//   SENSE      each car reads the others, and decides; it changes nothing that they read
//   INTEGRATE  each car moves and shows itself; it reads no other
#pragma once

#include "agents/city/motion.h"
#include "agents/stages/launch.h"

// Returns whether the car is to drive in this tick.
INLINE bool qf_car_depart(const QfCityDriver *driver) {
    GLOBAL QfCityCar *car = driver->car;
    GLOBAL const QfDeparture *departure = &driver->journey->departure;
    car->decided = QF_CAR_WAITS | (car->flags & QF_CAR_IS_EQUIPPED);
    if (car->flags & QF_CAR_ENTERS)
        return qf_entry_stands(driver);
    if (driver->tick % QF_TURNS == QF_TURN_TO_ENTER && driver->tick >= departure->tick &&
        driver->fleet->entered[departure->queue] == departure->turn)
        qf_entry_try(driver);
    return false;
}

INLINE void qf_gap_score(const QfCityDriver *driver, QfCityOutlook *outlook) {
    GLOBAL QfCityCar *car = driver->car;
    GLOBAL const QfCityCar *leader = driver->fleet->city_cars + driver->ahead;
    const float gap_m = outlook->gap_m;
    if (!(leader->flags & QF_CAR_DRIVES))
        return;
    car->min_gap_m = at_most(gap_m, car->min_gap_m);
    if (car->speed - leader->speed > car->max_closing * gap_m && gap_m > 0.0f)
        car->max_closing = (car->speed - leader->speed) / gap_m;
    if (gap_m <= 0.0f)
        qf_note_touch(outlook, leader->id);
    if (leader->at_m - car->at_m < (car->speed + 2.0f) * qf_tick_s(driver->model) &&
        outlook->room_m < car->speed * car->speed * car->stopping_s)
        outlook->flags |= QF_CAR_MAY_PASS;
}

// Most cars are far from a junction or queue for one, and need only the car before them.
INLINE void qf_car_sense(QfCityDriver *driver) {
    GLOBAL QfCityCar *car = driver->car;
    const uint32_t flags = car->flags;
    if (!(flags & QF_CAR_DRIVES) && !qf_car_depart(driver))
        return;
    QfCityOutlook outlook = qf_open_road((flags & ~(uint32_t)QF_CAR_ENTERS) | QF_CAR_DRIVES);
    driver->ahead = flags & QF_CAR_CROSSES ? QF_NONE : car->ahead;
    const bool is_first = qf_look_at_leader(driver, &outlook);
    if (driver->ahead != QF_NONE)
        qf_gap_score(driver, &outlook);
    if ((flags & QF_CAR_HOLDS) || (is_first && car->line_m - car->at_m < qf_driver_sight_m(driver)))
        qf_look_along(driver, &outlook);
    if (is_first && (flags & QF_CAR_IS_ON_LAST))
        outlook.flags |= QF_CAR_GOES_ON;
    const bool is_equipped = flags & QF_CAR_IS_EQUIPPED;
    if (!(flags & (QF_CAR_CROSSES | QF_CAR_ENTERS)))
        qf_lanes_weigh(driver, &outlook,
                       is_equipped &&
                           qf_equipment_of(driver->model, driver->fleet, driver->slot)->place);
    if (is_equipped)
        qf_equipment_sense(driver, &outlook);
    if (outlook.touched != QF_NONE)
        qf_contact_count(driver, outlook.touched);
    if (qf_is_stuck(driver->model, car))
        qf_chain_follow(driver, outlook.awaited);
    car->decided = outlook.flags;
    car->crowding = is_equipped ? outlook.crowding : at_least(outlook.following, outlook.crowding);
    car->room_m = outlook.room_m;
    car->gap_m = outlook.gap_m;
    car->leader_id =
        outlook.ahead == QF_NONE ? QF_NONE : driver->fleet->city_cars[outlook.ahead].id;
}

enum { QF_PREFETCHED_CARS = 64 };

// A large city does not fit in the cache. So what the next cars will read is fetched in short
// loops, whose misses overlap, and each of which gives the addresses of the next.
INLINE void qf_cars_prefetch(const Fleet *fleet, int32_t first, int32_t end, bool looks) {
    GLOBAL const QfCityJourney *journeys = fleet->city_journeys;
    const int32_t last = first + QF_PREFETCHED_CARS < end ? first + QF_PREFETCHED_CARS : end;
    int32_t ways[QF_PREFETCHED_CARS];
    int32_t count = 0;
    const uint32_t needs = looks ? QF_CAR_HAS_LOOKED : QF_CAR_HOLDS | QF_CAR_ASKS;
    for (int32_t slot = first; slot < last; slot++) {
        PREFETCH(fleet->city_cars + slot + QF_PREFETCHED_CARS);
        PREFETCH(&fleet->city_cars[slot].crowding);
        ways[count] = slot;
        count += (fleet->city_cars[slot].flags & needs) != 0;
    }
    for (int32_t i = 0; i < count; i++) {
        PREFETCH(journeys + ways[i]);
        PREFETCH(journeys[ways[i]].way.ticks);
        PREFETCH(fleet->visits + ways[i]);
    }
    for (int32_t i = 0; i < count; i++) {
        GLOBAL const QfCityLegs *way = &journeys[ways[i]].way;
        PREFETCH(fleet->lanes + way->legs[0]);
        PREFETCH(fleet->lanes + way->legs[2]);
        PREFETCH(fleet->connectors + way->legs[1]);
        PREFETCH(&fleet->connectors[way->legs[1]].wait_m);
    }
    for (int32_t i = 0; looks && i < count; i++) {
        GLOBAL const QfCityLegs *way = &journeys[ways[i]].way;
        GLOBAL const QfConnector *connector = fleet->connectors + way->legs[1];
        PREFETCH(fleet->light_runs + connector->light);
        PREFETCH(fleet->lane_lists + way->legs[0]);
        PREFETCH(fleet->conflicts + connector->first_foe);
        PREFETCH(qf_places_of(fleet, way->legs[2]) + fleet->lane_lists[way->legs[2]].count);
    }
    for (int32_t i = 0; looks && i < count; i++) {
        const int32_t lane = journeys[ways[i]].way.legs[2];
        const int32_t listed = fleet->lane_lists[lane].count;
        PREFETCH(fleet->city_cars + qf_places_of(fleet, lane)[listed - (listed > 0)]);
    }
}

// Part `part` of `parts` of a launch. On a GPU each has one car at most.
INLINE void qf_city_part_step(const Model *model, const Fleet *fleet, Launch launch, int64_t part,
                              int64_t parts) {
    const int32_t first = (int32_t)(part * launch.city_slots / parts);
    const int32_t end = (int32_t)((part + 1) * launch.city_slots / parts);
    GLOBAL QfCityCar *cars = fleet->city_cars;
    const bool is_large = launch.city_slots > 10000 && end - first > QF_PREFETCHED_CARS;
    if (launch.first_stages == 1u << STAGE_PUBLISH) {
        for (int32_t slot = first; slot < end; slot++) {
            if (!(cars[slot].flags & QF_CAR_IS_NEW))
                continue;
            const QfCityDriver driver = qf_city_driver(model, fleet, slot, launch.tick);
            cars[slot].flags &= ~(uint32_t)QF_CAR_IS_NEW;
            qf_car_show(&driver);
        }
    } else if (launch.first_stages == 1u << STAGE_RECEIVE) {
        const int64_t changed = fleet->changed_lanes[0];
        const int64_t junctions = model->city.junction_count;
        for (int64_t i = part * changed / parts; i < (part + 1) * changed / parts; i++)
            qf_lane_list_mend(model, fleet, fleet->changed_lanes[1 + i]);
        GLOBAL int32_t *next = qf_first_visit(model, fleet, 0, launch.tick + 1);
        for (int64_t i = part * junctions / parts, last = (part + 1) * junctions / parts; i < last;
             i++)
            next[i] = QF_NONE;
    } else if (launch.first_stages == 1u << STAGE_SENSE) {
        if (!part)
            fleet->changed_lanes[0] = 0;
        for (int32_t slot = first; slot < end; slot++) {
            if (is_large && (slot - first) % QF_PREFETCHED_CARS == 0)
                qf_cars_prefetch(fleet, slot, end, true);
            if (!(cars[slot].flags & (QF_CAR_WAITS | QF_CAR_IS_ON_ROAD)) ||
                (cars[slot].flags & QF_CAR_IS_GHOST))
                continue;
            QfCityDriver driver = qf_city_driver(model, fleet, slot, launch.tick);
            qf_car_sense(&driver);
        }
    } else if (launch.first_stages == 1u << STAGE_INTEGRATE) {
        for (int32_t slot = first; slot < end; slot++) {
            if (is_large && (slot - first) % QF_PREFETCHED_CARS == 0)
                qf_cars_prefetch(fleet, slot, end, false);
            if (!(cars[slot].flags & (QF_CAR_WAITS | QF_CAR_IS_ON_ROAD)))
                continue;
            QfCityDriver driver = qf_city_driver(model, fleet, slot, launch.tick);
            qf_car_move(&driver);
            driver.tick++;
            qf_car_show(&driver);
        }
    }
}
