// How a car enters the road. It is put down where that is safe, and stands there for a tick. It
// then drives, unless it is too near another that was put down with it.
#pragma once

#include "agents/city/lane_changes.h"

#define QF_ENTRY_CROWDING 1.01f

INLINE Identity qf_city_identity(const Model *model, int32_t id) {
    const Identity identity = {0, (uint32_t)id, NO_SLOT, model->seed_low, model->seed_high};
    return identity;
}

// The freest lane is the one with most room behind its last car, or else with least on it.
INLINE float qf_lane_freedom(const QfCityDriver *driver, int32_t lane) {
    const Fleet *fleet = driver->fleet;
    const int32_t last = qf_ranked(fleet, lane, fleet->lane_lists[lane].count - 1);
    const float behind_m =
        (last == QF_NONE ? fleet->lanes[lane].rail.length_m : fleet->city_cars[last].at_m) -
        driver->journey->departure.at_m;
    return behind_m > 0.0f ? behind_m : -(float)fleet->lane_lists[lane].pitch_cm;
}

// The host has seen to it that there is one which the car may use.
INLINE int32_t qf_entry_lane(const QfCityDriver *driver) {
    const QfDeparture departure = driver->journey->departure;
    GLOBAL const QfCityLane *first = driver->fleet->lanes + departure.first_lane;
    if (departure.lane >= 0)
        return departure.first_lane + departure.lane;
    int32_t best = QF_NONE;
    float best_m = -1.0f;
    for (int32_t lane = departure.first_lane; lane < departure.first_lane + first->lane_count;
         lane++) {
        if (!qf_may_use(driver, lane))
            continue;
        const float reach_m =
            departure.lane == QF_BEST_LANE
                ? qf_lane_reach_m(driver, lane, driver->journey->way.step, qf_foresight_m(first))
                : 0.0f;
        if (reach_m > best_m || (reach_m == best_m && departure.lane != QF_FIRST_LANE &&
                                 qf_lane_freedom(driver, lane) > qf_lane_freedom(driver, best))) {
            best = lane;
            best_m = reach_m;
        }
    }
    return best;
}

// The greater root of a v^2 + b v = c, or 0.
INLINE float qf_speed_within(float a, float b, float c) {
    return c > 0.0f ? (SQUARE_ROOT(b * b + 4.0f * a * c) - b) / (2.0f * a) : 0.0f;
}

INLINE float qf_entry_place_m(const QfCityDriver *driver, int32_t lane) {
    const Fleet *fleet = driver->fleet;
    GLOBAL const QfVehicleType *type = driver->type;
    const QfDeparture departure = driver->journey->departure;
    const float first_m = fleet->lanes[lane].clear_m + type->length_m + type->pad_m + 0.1f;
    const float last_m = fleet->lanes[lane].stop_m - type->pad_m - 2.0f * QF_LEAST_SHORT_M;
    float at_m = departure.at_m;
    if (departure.where == QF_AT_LAST) {
        const int32_t last = qf_ranked(fleet, lane, fleet->lane_lists[lane].count - 1);
        const float speed = departure.speed;
        at_m = last_m - speed * (0.5f + 0.5f * speed / type->decel);
        if (last != QF_NONE) {
            const float time_gap =
                type->headway_s + (speed - fleet->city_cars[last].speed) * type->closing_s;
            at_m = at_most(at_m, qf_tail_m(fleet->city_cars + last) - type->min_gap_m -
                                     speed * at_least(time_gap, 0.2f));
        }
    } else if (departure.where == QF_AT_ANY && driver->tick >= departure.tick + QF_TURNS) {
        const Draw draw = random_draw(qf_city_identity(driver->model, driver->car->id),
                                      QF_STREAM_ENTRY, (uint32_t)driver->car->id, 0, driver->tick);
        at_m = first_m + random_uniform(draw.a) * (last_m - first_m);
    }
    return within(at_m, first_m, last_m);
}

// It has no claim, so it is never too fast to stop at its first line. Nobody reads a car that
// waits.
QF_SELDOM void qf_entry_try(const QfCityDriver *driver) {
    const Fleet *fleet = driver->fleet;
    GLOBAL QfCityCar *car = driver->car;
    GLOBAL const QfVehicleType *type = driver->type;
    const QfDeparture departure = driver->journey->departure;
    const int32_t lane = qf_entry_lane(driver);
    car->at_m = qf_entry_place_m(driver, lane);
    car->speed = departure.speed;
    if (!qf_is_last_leg(&driver->journey->way, 0))
        car->speed = at_most(car->speed, qf_speed_within(0.5f / type->decel, 0.5f,
                                                         fleet->lanes[lane].stop_m - type->pad_m -
                                                             car->at_m - QF_LEAST_SHORT_M));
    const int32_t rank = qf_rank_on(fleet, lane, car->at_m);
    const QfBeside leader = qf_leader_at(driver, lane, rank);
    if (leader.slot != QF_NONE) {
        GLOBAL const QfCityCar *other = fleet->city_cars + leader.slot;
        const float gap_m = leader.at_m - car->at_m;
        if (departure.may_slow)
            car->speed = at_most(car->speed,
                                 qf_speed_within(type->closing_s,
                                                 type->headway_s - other->speed * type->closing_s,
                                                 gap_m - type->min_gap_m));
        // The other draws away while this one waits for its turn, and stands.
        const float later =
            1.0f + 2.0f * qf_tick_s(driver->model) * other->speed / at_least(gap_m, 1.0f);
        if (!qf_is_safe_behind(driver, car, other, gap_m, QF_ENTRY_CROWDING * later * later))
            return;
    }
    if (!qf_spares_followers(driver, lane, rank, QF_ENTRY_CROWDING))
        return;
    qf_legs_begin(&driver->journey->way, lane);
    car->decided = (car->flags & QF_CAR_IS_EQUIPPED) | QF_CAR_ENTERS | QF_CAR_HAS_MOVED;
}

// Any of those in front that came in with it may stay or go, so it must be safe behind each.
INLINE bool qf_entry_stands(const QfCityDriver *driver) {
    GLOBAL const QfCityCar *cars = driver->fleet->city_cars;
    const float sight_m = qf_driver_sight_m(driver);
    for (int32_t slot = driver->car->ahead; slot != QF_NONE && (cars[slot].flags & QF_CAR_ENTERS);
         slot = cars[slot].ahead) {
        const float gap_m = qf_tail_m(cars + slot) - driver->car->at_m;
        if (gap_m > sight_m)
            break;
        if (!qf_is_safe_behind(driver, driver->car, cars + slot, gap_m, QF_ENTRY_CROWDING))
            return false;
    }
    return true;
}
