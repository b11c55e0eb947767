// How cars find each other: the list of each lane, and the visits at each junction. Both are a
// function of the cars' states alone, so it cannot matter who holds a car, or in which slot.
#pragma once

#include "agents/city/route.h"

INLINE void qf_lane_mark(const Fleet *fleet, int32_t lane) {
    if (!QF_ATOMIC_EXCHANGE(&fleet->lane_lists[lane].is_changed, 1))
        fleet->changed_lanes[1 + QF_ATOMIC_INCREMENT(fleet->changed_lanes)] = lane;
}

// `lane` may be QF_NONE.
INLINE void qf_car_list(const Fleet *fleet, int32_t slot, int32_t lane) {
    GLOBAL QfCityCar *car = fleet->city_cars + slot;
    if (car->listed != QF_NONE)
        qf_lane_mark(fleet, car->listed);
    car->listed = lane;
    if (lane == QF_NONE)
        return;
    car->newcomer = QF_ATOMIC_EXCHANGE(&fleet->lane_lists[lane].newcomer, slot);
    qf_lane_mark(fleet, lane);
}

INLINE void qf_visits_show(const QfCityDriver *driver) {
    const Fleet *fleet = driver->fleet;
    GLOBAL const QfCityLegs *way = &driver->journey->way;
    const int32_t end =
        driver->car->flags & QF_CAR_ASKS ? way->count : way->held + 2 * way->waits_inside;
    QfStarts starts;
    qf_starts_find_to(driver, &starts, (end & ~1) - 1);
    for (int32_t leg = 1; leg < end; leg += 2) {
        GLOBAL const QfConnector *connector = qf_connector_of(driver, leg);
        const bool is_held = leg <= way->held + way->waits_inside;
        if (!is_held && !(connector->flags & QF_IS_AWAITED))
            continue;
        const uint32_t flags =
            leg < way->held
                ? QF_HAS_CLAIM | (leg + 1 < way->held + way->waits_inside ? QF_GOES_ON : 0)
            : is_held                ? QF_WAITS_INSIDE
            : way->ticket != QF_NONE ? QF_HAS_TICKET
                                     : 0;
        const int32_t index = leg / 2 * driver->model->city.slots + driver->slot;
        const QfVisit visit = {
            QF_ATOMIC_EXCHANGE(
                qf_first_visit(driver->model, fleet, connector->junction, driver->tick), index),
            driver->slot,
            way->legs[leg],
            connector->number,
            -starts.of[leg],
            is_held ? way->ticks[leg / 2] : way->ticket,
            flags};
        fleet->visits[index] = visit;
        if (visit.at_m >= 0.0f &&
            visit.at_m < driver->car->length_m + 2.0f * driver->model->city.part_m)
            fleet->lane_lists[connector->entry].tail_tick = driver->tick;
    }
}

// As it is at the start of the driver's tick.
INLINE void qf_car_show(const QfCityDriver *driver) {
    GLOBAL const QfCityCar *car = driver->car;
    const uint32_t flags = car->flags;
    const int32_t lane =
        (flags & QF_CAR_IS_ON_ROAD) && !(flags & QF_CAR_CROSSES) ? car->lane : QF_NONE;
    if (lane != car->listed)
        qf_car_list(driver->fleet, driver->slot, lane);
    if (flags & QF_CAR_SIGNALS)
        driver->fleet->lane_lists[car->lane + car->side].signal_tick = driver->tick;
    if (flags & (QF_CAR_HOLDS | QF_CAR_ASKS))
        qf_visits_show(driver);
}

INLINE bool qf_is_further(GLOBAL const QfCityCar *car, GLOBAL const QfCityCar *other) {
    return car->at_m != other->at_m ? car->at_m > other->at_m : car->id < other->id;
}

// Shell's sort, with as wide a first gap as the disorder may need.
INLINE void qf_places_sort(GLOBAL const QfCityCar *cars, GLOBAL int32_t *places, int32_t count,
                           int32_t newcomers) {
    for (int32_t gap = newcomers / 3 + 1; gap; gap = gap == 2 ? 1 : gap * 5 / 11) {
        for (int32_t i = gap; i < count; i++) {
            const int32_t slot = places[i];
            int32_t place = i;
            for (; place >= gap && qf_is_further(cars + slot, cars + places[place - gap]);
                 place -= gap)
                places[place] = places[place - gap];
            places[place] = slot;
        }
    }
}

// Drops the cars that have left a lane, and puts in its newcomers. A lane has places for more cars
// than fit on it; if they run out all the same, the host ends the run.
INLINE void qf_lane_list_mend(const Model *model, const Fleet *fleet, int32_t lane) {
    GLOBAL QfLaneList *list = fleet->lane_lists + lane;
    GLOBAL QfCityCar *cars = fleet->city_cars;
    GLOBAL int32_t *places = qf_places_of(fleet, lane);
    const int32_t most = fleet->lanes[lane + 1].first_place - fleet->lanes[lane].first_place;
    int32_t count = 0;
    for (int32_t i = 0; i < list->count; i++)
        if (cars[places[i]].listed == lane && cars[places[i]].newcomer == QF_LISTED)
            places[count++] = places[i];
    const int32_t stayed = count;
    for (int32_t slot = list->newcomer; slot != QF_NONE; slot = cars[slot].newcomer) {
        if (count < most)
            places[count++] = slot;
        else
            QF_ATOMIC_INCREMENT(&fleet->lane_lists[model->city.lane_count].count);
    }
    qf_places_sort(cars, places, count, count - stayed);
    int32_t pitch_cm = 0;
    for (int32_t i = 0; i < count; i++) {
        cars[places[i]].newcomer = QF_LISTED;
        cars[places[i]].ahead = i ? places[i - 1] : QF_NONE;
        pitch_cm += fleet->vehicle_types[cars[places[i]].type].pitch_cm;
    }
    list->count = count;
    list->pitch_cm = pitch_cm;
    list->newcomer = QF_NONE;
    list->is_changed = false;
}
