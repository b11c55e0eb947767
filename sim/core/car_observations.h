// What a car's controller may see, by name, for the library. The names are those of a Python car.
#pragma once

#include "agents/stages/stage_control.h"
#include "gpu/shard_data.h"
#include "sim/core/job.h"

extern const char *const car_observation_names[]; // NULL-terminated

// The most links that any of these cars has for an observation of the inbox, and otherwise 1.
int32_t car_observation_width(const Job *job, int observation, const int32_t *cars, size_t count);

// From a resettable shard of all the job's worlds, once it has perceived `tick`. `values` is by
// world, then by car, and then as wide as the observation.
void car_observations_gather(const Job *job, const ShardData *data, int32_t tick, int observation,
                             const int32_t *cars, size_t count, double *values);

// On a network: the speed to which qf_cars_restrain holds a built-in car.
INLINE double car_safe_speed(const Model *model, const VehicleModel *vehicle, QfCourse course,
                             const Car *car) {
    const float late_s = (float)car->inbox.step * model->step_s + qf_drive_lag_s(model, vehicle);
    const float room = course.room - (car->speed - course.obstacle_speed) * late_s;
    const float safe = qf_safe_speed(model, vehicle->max_brake, room, course.obstacle_speed);
    return safe < qf_standing_speed(model) ? 0 : fminf(safe, course.speed_limit);
}
