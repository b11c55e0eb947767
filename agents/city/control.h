// An equipped car's control step: the scenario's controller, with the `Car` that it has anywhere.
#pragma once

#include "agents/city/radio.h"
#include "agents/models/vehicle.h"
#include "agents/stages/stage_control.h"

// A car joins the platoon of the one ahead while it hears it and is within twice its gap.
INLINE void qf_platoon_settle(const QfCityDriver *driver, GLOBAL QfEquipment *own, int32_t step) {
    const Model *model = driver->model;
    const FollowerModel *follower = &model->car.follower;
    GLOBAL QfNeighbour *neighbours = qf_own_neighbours(own);
    GLOBAL QfNeighbour *links = neighbours + QF_FIRST_LINK;
    QfNeighbour ahead = qf_no_neighbour();
    neighbours[QF_LEADER] = ahead;
    for (int32_t link = 0; link < model->network.link_count; link++)
        if (links[link].sender == own->ahead && links[link].tick != QF_NONE)
            ahead = links[link];
    const bool joins =
        ahead.tick != QF_NONE && follower->controller != CONTROLLER_IDM &&
        follower->controller != CONTROLLER_ACC &&
        qf_age_steps(model, driver->tick, step, ahead.tick) <= model->radio.timeout_steps &&
        ahead.leader != driver->car->id &&
        own->range.gap <
            2.0f * (follower->standstill_m + follower->fallback_s * driver->car->speed);
    own->leader = joins ? ahead.leader : driver->car->id;
    own->place = joins ? ahead.place + 1 : 0;
    ahead.places = 1;
    neighbours[QF_PREDECESSOR] = ahead;
    for (int32_t link = 0; link < model->network.link_count; link++) {
        const bool is_mate = links[link].tick != QF_NONE && links[link].leader == own->leader &&
                             links[link].place < own->place;
        links[link].places = is_mate ? own->place - links[link].place : 0;
        if (is_mate && links[link].sender == own->leader)
            neighbours[QF_LEADER] = links[link];
    }
}

// The junction that it is in, or else the next that it has seen.
INLINE QfNextJunction qf_next_junction(const QfCityDriver *driver) {
    GLOBAL const QfCityLegs *way = &driver->journey->way;
    const int32_t leg = way->front | 1;
    QfNextJunction next = {QF_NONE, QF_FAR_M, 0.0f, 0.0f, QF_NO_LIGHT, false};
    if (leg >= way->count)
        return next;
    GLOBAL const QfConnector *connector = qf_connector_of(driver, leg);
    const int32_t rule = qf_rule_of(driver->fleet, connector, driver->tick);
    next.number = connector->given_junction;
    next.distance =
        (leg > way->front ? qf_rail_of(driver, way->front)->length_m : 0.0f) - driver->car->at_m;
    next.length = connector->rail.length_m;
    next.turn = connector->bend;
    next.light = connector->light == QF_NONE ? QF_NO_LIGHT
                 : rule == QF_STOP_FOR_RED   ? QF_RED
                 : rule == QF_STOP_FOR_AMBER ? QF_AMBER
                                             : QF_GREEN;
    next.has_right_of_way = leg < way->held;
    return next;
}

INLINE Car qf_city_car_of(const QfCityDriver *driver, GLOBAL QfEquipment *own, int32_t step) {
    const Model *model = driver->model;
    const FollowerModel *follower = &model->car.follower;
    const Inbox inbox = {model, 0, 0, driver->tick, step, 0, 0.0f, 0, 0.0f, qf_own_neighbours(own)};
    const QfLatestScan no_scan = {0, 0.0f, 0.0f, 0.0f, 0};
    const Moment now = {driver->tick, step};
    Car car;
    car.index = own->place;
    car.id = driver->car->id;
    car.time = (float)steps_until(model, now) * model->step_s;
    car.step = model->step_s;
    car.speed = driver->car->speed;
    car.accel = driver->car->accel;
    car.gap = own->range.gap + own->range.gap_rate * ((float)step * model->step_s);
    car.gap_rate = own->range.gap_rate;
    car.last_command = own->command;
    car.length = driver->car->length_m;
    car.headway = follower->headway_s;
    car.standstill = follower->standstill_m;
    car.headway_blend = follower->headway_blend;
    car.link_count = model->network.link_count;
    car.lidar = no_scan;
    car.ahead = own->ahead;
    car.wanted_speed = driver->car->wanted_speed;
    car.x = model->network.origin.x + own->pose.centre.x;
    car.y = model->network.origin.y + own->pose.centre.y;
    car.heading = angle_to_radians(own->pose.heading);
    car.junction = qf_next_junction(driver);
    car.fall_back = false;
    car.inbox = inbox;
    UNROLLED for (int i = 0; i < MEMORY_FLOATS; i++) {
        car.memory[i] = own->memory[i];
    }
    car_listen(&car);
    return car;
}

// What its controller asks, or the fallback in its place.
INLINE float qf_equipped_command(const QfCityDriver *driver, GLOBAL QfEquipment *own,
                                 const VehicleModel *vehicle, Car *car) {
    const Model *model = driver->model;
    FollowerModel follower = model->car.follower;
    const Controller controller = (Controller)follower.controller;
    if (controller == CONTROLLER_IDM)
        follower.gains[QF_IDM_V0] = at_most(follower.gains[QF_IDM_V0], car->wanted_speed);
    float asked = follower_command(controller, car, follower.gains);
    UNROLLED for (int i = 0; i < MEMORY_FLOATS; i++) {
        own->memory[i] = car->memory[i];
    }
    if (!(magnitude(asked) < 1e37f)) {
        driver->journey->broken_tick =
            driver->journey->broken_tick == NEVER ? driver->tick : driver->journey->broken_tick;
        asked = 0.0f;
    }
    const float command = command_limit(vehicle, driver->car->speed,
                                        qf_command_or_cruise(controller, &follower, car, asked));
    Wariness wariness = {car->fall_back, own->wariness.caution};
    wariness.caution = within(
        wariness.caution + (car->fall_back ? model->caution_per_step : -model->caution_per_step),
        0.0f, 1.0f);
    own->wariness = wariness;
    own->fallback_steps += wariness.stale;
    return wariness.caution > 0.0f && car->ahead != QF_NONE
               ? fallback_command(&follower, *car, wariness, command)
               : command;
}

// Its speed a control step later. Whatever the controller asks, it keeps to the speed limit,
// answers all but the car ahead as any other car would, and closes on that no faster than IDM
// would.
QF_SELDOM float qf_equipped_speed(const QfCityDriver *driver, int32_t step) {
    const Model *model = driver->model;
    GLOBAL const QfVehicleType *type = driver->type;
    GLOBAL QfEquipment *own = qf_equipment_of(model, driver->fleet, driver->slot);
    const float speed = driver->car->speed;
    VehicleModel vehicle = model->car.vehicle;
    vehicle.max_speed = at_least(type->max_speed, speed);
    vehicle.max_accel = type->accel;
    vehicle.max_brake = type->brake;
    qf_beacons_receive(driver, own, step);
    qf_platoon_settle(driver, own, step);
    Car car = qf_city_car_of(driver, own, step);
    const float asked = qf_equipped_command(driver, own, &vehicle, &car);
    const float gap_m = own->range.gap;
    const float closing =
        qf_idm_crowding(0.0f, -own->range.gap_rate * type->closing_s, speed, gap_m);
    const Reference cruise = {driver->car->wanted_speed, 0.0f, 0.0f};
    const float most =
        at_most(at_most(at_least(reference_command(cruise, speed), -type->decel),
                        type->accel * (1.0f - at_least(driver->car->crowding, closing * closing))),
                qf_most_command(model, &vehicle, gap_m - 0.75f * model->car.follower.standstill_m,
                                speed + own->range.gap_rate, speed, own->drive, step));
    own->command = command_limit(&vehicle, speed, at_most(asked, most));
    const Body before = {0, speed, driver->car->accel, own->drive, 0.0f, 0.0f, 0.0f};
    const Body body = body_drive(model, &vehicle, before, own->command);
    own->drive = body.drive;
    if (!step && own->place) {
        const float error = settled(gap_m - follower_spacing(&model->car.follower, speed, false));
        own->squared_error = sum_add(own->squared_error, error * error);
        own->peak_error_m = at_least(magnitude(error), own->peak_error_m);
        own->platoon_ticks++;
    }
    return body.speed;
}
