// How a car moves along its legs in a tick, and what it then shows.
#pragma once

#include "agents/city/control.h"
#include "agents/city/gridlock.h"
#include "agents/city/lists.h"
#include "agents/models/score.h"

// By IDM, but no step overshoots the wanted speed. A car that would only creep stands.
INLINE float qf_idm_speed(const QfCityDriver *driver) {
    GLOBAL const QfCityCar *car = driver->car;
    GLOBAL const QfVehicleType *type = driver->type;
    const float share = at_least(type->accel * qf_free_share(car, type), -type->decel) -
                        type->accel * car->crowding;
    const float speed = at_most(car->speed + share * driver->model->step_s,
                                at_least(car->wanted_speed, car->speed));
    return speed < 0.05f && share < 0.08f * type->accel ? 0.0f : speed;
}

// One control step. The car brakes no harder than it can, and as hard as its room needs.
INLINE void qf_rail_drive(const QfCityDriver *driver, float wanted) {
    GLOBAL QfCityCar *car = driver->car;
    const float step_s = driver->model->step_s;
    const float left_m = car->room_m - 0.5f * car->speed * step_s;
    float speed = at_least(wanted, 0.0f);
    if (speed * (speed * car->stopping_s + 0.5f * step_s) > left_m)
        speed = qf_speed_within(car->stopping_s, 0.5f * step_s, left_m);
    speed = settled(at_least(speed, car->speed - driver->type->brake * step_s));
    const float travel_m = speed > 0.0f ? 0.5f * (car->speed + speed) * step_s
                                        : car->speed * car->speed * car->stopping_s;
    car->accel = (speed - car->speed) * driver->model->steps_per_s;
    car->speed = speed;
    car->at_m += travel_m;
    car->room_m -= travel_m;
}

INLINE void qf_city_hash(GLOBAL QfCityCar *car, uint32_t first, uint32_t second) {
    const StateScore before = {car->hash_a, car->hash_b, NEVER, 0.0f};
    const StateScore score = score_hash(before, first, second);
    car->hash_a = score.hash_a;
    car->hash_b = score.hash_b;
}

// What goes with the rail that its front has come onto.
INLINE void qf_rail_settle(const QfCityDriver *driver) {
    GLOBAL QfCityCar *car = driver->car;
    GLOBAL const QfCityLegs *way = &driver->journey->way;
    const bool crosses = way->front & 1;
    const bool is_last = !crosses && qf_is_last_leg(way, way->front);
    GLOBAL const QfCityLane *lane = qf_lane_of(driver, way->front & ~1);
    car->lane = way->legs[way->front & ~1];
    car->flags &= ~(uint32_t)(QF_CAR_CROSSES | QF_CAR_IS_ON_LAST | QF_CAR_SIGNALS | QF_CAR_GOES_ON);
    car->flags |= (crosses ? QF_CAR_CROSSES : 0) | (is_last ? QF_CAR_IS_ON_LAST : 0);
    car->wanted_speed = qf_wanted_on(driver, qf_rail_of(driver, way->front)->speed);
    car->line_m = lane->stop_m;
    qf_city_hash(car, (uint32_t)driver->tick, (uint32_t)lane->edge << 5 | (uint32_t)lane->number);
    car->end_m = is_last ? at_most(driver->journey->arrival_m, lane->stop_m - driver->type->pad_m)
                         : qf_rail_of(driver, way->front)->length_m;
    if (!crosses)
        qf_changes_plan(driver);
}

// Forgets the first lane and connector.
INLINE void qf_legs_drop(GLOBAL QfCityLegs *way) {
    for (int32_t leg = 2; leg < way->count; leg++)
        way->legs[leg - 2] = way->legs[leg];
    for (int32_t i = 1; i < way->count / 2; i++)
        way->ticks[i - 1] = way->ticks[i];
    way->count -= 2;
    way->front -= 2;
    way->held -= 2;
    way->unconfirmed -= way->unconfirmed == QF_NONE ? 0 : 2;
    way->step++;
}

// For a car whose front has reached the line of its lane.
QF_SELDOM void qf_line_cross(const QfCityDriver *driver) {
    GLOBAL const QfCityLegs *way = &driver->journey->way;
    if (way->front + 1 < way->count)
        driver->journey->red_lights_run +=
            qf_rule_of(driver->fleet, qf_connector_of(driver, way->front + 1), driver->tick) ==
            QF_STOP_FOR_RED;
}

// Onto the next leg. A car that has overrun its line holds the connector all the same.
QF_SELDOM void qf_rail_pass(const QfCityDriver *driver) {
    GLOBAL QfCityCar *car = driver->car;
    GLOBAL QfCityJourney *journey = driver->journey;
    GLOBAL QfCityLegs *way = &journey->way;
    while (car->at_m >= car->end_m && !(car->flags & QF_CAR_IS_ON_LAST)) {
        if (way->front == way->count - 1) {
            car->at_m = car->end_m - 0.01f;
            return;
        }
        car->at_m -= car->end_m;
        car->passed_m += car->end_m;
        if (++way->front > way->held + way->waits_inside) {
            qf_claim_make(way, way->held + 2, driver->tick);
            way->unconfirmed = QF_NONE;
            car->flags |= QF_CAR_HOLDS;
        }
        if (way->front & 1)
            journey->wrong_lane_turns +=
                (qf_connector_of(driver, way->front)->flags & QF_IS_MAKESHIFT) != 0;
        qf_rail_settle(driver);
        if (!(way->front & 1) && car->at_m >= car->line_m)
            qf_line_cross(driver);
    }
    if (car->at_m < car->end_m)
        return;
    car->flags = QF_CAR_ARRIVED | (car->flags & QF_CAR_IS_EQUIPPED);
    journey->arrival_tick = driver->tick + 1;
}

// For a car that holds a connector. It keeps half of its legs for looking ahead, however long it
// is.
INLINE void qf_legs_follow(const QfCityDriver *driver) {
    GLOBAL QfCityCar *car = driver->car;
    GLOBAL QfCityLegs *way = &driver->journey->way;
    while (way->front >= 2) {
        float tail_m = qf_tail_m(car) - driver->type->pad_m;
        for (int32_t leg = 2; leg < way->front; leg++)
            tail_m += qf_rail_of(driver, leg)->length_m;
        if (tail_m < qf_lane_of(driver, 2)->clear_m && way->front < QF_CITY_LEGS / 2 + 2)
            break;
        qf_legs_drop(way);
    }
    if (way->held + way->waits_inside > way->front)
        car->flags |= QF_CAR_GOES_ON;
    if (!(way->held + way->waits_inside))
        car->flags &= ~(uint32_t)QF_CAR_HOLDS;
}

INLINE void qf_city_score(const QfCityDriver *driver) {
    GLOBAL QfCityCar *car = driver->car;
    qf_city_hash(car, float_to_bits(car->at_m), float_to_bits(car->speed));
    car->stood_ticks = car->speed < QF_STANDING_SPEED ? car->stood_ticks + 1 : 0;
    car->longest_wait_ticks =
        car->stood_ticks > car->longest_wait_ticks ? car->stood_ticks : car->longest_wait_ticks;
}

// What seldom changes: a car is put down, comes onto the road, or changes lanes.
QF_SELDOM void qf_decisions_apply(const QfCityDriver *driver, uint32_t before) {
    GLOBAL QfCityCar *car = driver->car;
    GLOBAL QfCityJourney *journey = driver->journey;
    if ((before & QF_CAR_ENTERS) && (car->flags & QF_CAR_DRIVES)) {
        driver->fleet->entered[journey->departure.queue]++;
        journey->entry_tick = car->counted_tick = driver->tick;
        car->passed_m = -car->at_m;
    }
    if (car->flags & QF_CAR_MAY_PASS)
        qf_lane_mark(driver->fleet, car->lane);
    if (car->flags & QF_CAR_HAS_MOVED) {
        journey->lane_changes += (before & QF_CAR_DRIVES) != 0;
        journey->calm_tick = driver->tick + (int32_t)(QF_CALM_S / qf_tick_s(driver->model));
        qf_rail_settle(driver);
    }
}

INLINE void qf_car_move(const QfCityDriver *driver) {
    const Model *model = driver->model;
    GLOBAL QfCityCar *car = driver->car;
    const uint32_t before = car->flags;
    car->flags = before & QF_CAR_IS_GHOST ? 0 : car->decided;
    if ((before & QF_CAR_ENTERS) | (car->flags & (QF_CAR_HAS_MOVED | QF_CAR_MAY_PASS)))
        qf_decisions_apply(driver, before);
    if (!(car->flags & QF_CAR_DRIVES))
        return;
    const float from_m = car->at_m;
    for (int32_t step = 0; step < model->steps_per_tick; step++)
        qf_rail_drive(driver, before & QF_CAR_IS_EQUIPPED ? qf_equipped_speed(driver, step)
                                                          : qf_idm_speed(driver));
    if (car->at_m >= car->line_m && from_m < car->line_m && !(car->flags & QF_CAR_CROSSES))
        qf_line_cross(driver);
    if (car->at_m >= car->end_m)
        qf_rail_pass(driver);
    if (car->flags & QF_CAR_HOLDS)
        qf_legs_follow(driver);
    if (qf_is_stuck(model, car))
        driver->journey->chain = driver->journey->next_chain;
    if (model_uses(model, FEATURE_FILES) && (before & QF_CAR_IS_EQUIPPED))
        qf_equipment_of(model, driver->fleet, driver->slot)->pose = qf_city_pose(driver);
    qf_city_score(driver);
}
