// The plant: drive, motor, steering servo, and a kinematic bicycle about the body centre.
#pragma once

#include "agents/models/state.h"

// The change of speed over one control step at a constant throttle.
INLINE float motor_speed_change(const VehicleModel *vehicle, float speed, float throttle) {
    const float push = at_least(magnitude(throttle) - vehicle->motor_dead_band, 0.0f);
    const float steady_speed = vehicle->motor_gain * (throttle < 0.0f ? -push : push);
    return (steady_speed - speed) * vehicle->motor.blend;
}

// The inverse of motor_speed_change, within the throttle's limit.
INLINE float motor_throttle_for(const VehicleModel *vehicle, float speed, float change) {
    const float push =
        (speed + change * (1.0f / vehicle->motor.blend)) * (1.0f / vehicle->motor_gain);
    const float dead_band = push < 0.0f ? -vehicle->motor_dead_band : vehicle->motor_dead_band;
    const float throttle = push == 0.0f ? 0.0f : push + dead_band;
    return within(throttle, -vehicle->max_throttle, vehicle->max_throttle);
}

// Speed and acceleration one control step later, at no less than `least_speed`.
INLINE Body qf_body_accelerate(const Model *model, const VehicleModel *vehicle, Body body,
                               float command, float least_speed) {
    const float shortfall = command - body.drive;
    const float wanted = (body.drive + shortfall * vehicle->drive.mean_blend) * model->step_s;
    const float throttle = motor_throttle_for(vehicle, body.speed, wanted);
    const float by_motor = motor_speed_change(vehicle, body.speed, throttle);
    const float change = vehicle->has_motor ? by_motor : wanted;
    const float speed = settled(within(body.speed + change, least_speed, vehicle->max_speed));

    const float drive = settled(body.drive + shortfall * vehicle->drive.blend);
    const float accel = settled(drive + (change - wanted) * model->steps_per_s);
    const float from_limit = at_most(speed - least_speed, vehicle->max_speed - speed);
    body.accel = from_limit == 0.0f ? 0.0f : accel;
    body.drive = speed == least_speed ? at_least(drive, 0.0f) : drive;
    body.throttle = vehicle->has_motor ? throttle : 0.0f;
    body.travel = 0.5f * (body.speed + speed) * model->step_s;
    body.speed = speed;
    return body;
}

// The car does not reverse.
INLINE Body body_drive(const Model *model, const VehicleModel *vehicle, Body body, float command) {
    return qf_body_accelerate(model, vehicle, body, command, 0.0f);
}

// body_drive for a throttle that goes straight to the motor, as on a real QCar. Now it can reverse.
INLINE Body body_throttle(const Model *model, const VehicleModel *vehicle, Body body,
                          float throttle) {
    body.throttle = within(throttle, -vehicle->max_throttle, vehicle->max_throttle);
    const float unlimited = body.speed + motor_speed_change(vehicle, body.speed, body.throttle);
    const float speed = settled(within(unlimited, -vehicle->max_speed, vehicle->max_speed));
    body.accel = body.drive = settled((speed - body.speed) * model->steps_per_s);
    body.travel = 0.5f * (body.speed + speed) * model->step_s;
    body.speed = speed;
    return body;
}

// For a car that is asked for an acceleration while it still rolls backwards: it can only slow
// down.
INLINE Body body_reverse(const Model *model, const VehicleModel *vehicle, Body body,
                         float command) {
    return qf_body_accelerate(model, vehicle, body, at_least(command, 0.0f), -vehicle->max_speed);
}

// The direction of travel of the body centre, from the heading: tan(beta) = tan(steering) / 2.
INLINE Vector slip_of(float steering) {
    const Vector wheel = direction_of_small(steering);
    const float scale = 1.0f / SQUARE_ROOT(4.0f * wheel.x * wheel.x + wheel.y * wheel.y);
    const Vector slip = {2.0f * wheel.x * scale, wheel.y * scale};
    return slip;
}

// `distance` in the direction of the two angles together.
INLINE Vector course_shift(Vector heading, Vector slip, float distance) {
    const Vector shift = {distance * (heading.x * slip.x - heading.y * slip.y),
                          distance * (heading.y * slip.x + heading.x * slip.y)};
    return shift;
}

typedef struct {
    Body body;
    Vector shift; // of the body centre
} Motion;

// slip_of the mean steering angle of a control step.
INLINE Vector qf_mean_slip(QfChassis chassis, Body body, float steering_command) {
    const float to_steer = steering_command - body.steering;
    return slip_of(body.steering + to_steer * chassis.servo_mean_blend + chassis.steering_bias);
}

INLINE Motion qf_body_roll(QfChassis chassis, Body body, float steering_command, Vector slip) {
    const float to_steer = steering_command - body.steering;
    const float half_turn = body.travel * slip.y * chassis.inverse_wheelbase;
    const Angle half_angle = angle_from_radians(half_turn);
    const float chord = body.travel * (1.0f - half_turn * half_turn * (1.0f / 6));
    Motion motion;
    motion.body = body;
    motion.body.steering = settled(body.steering + to_steer * chassis.servo_blend);
    motion.body.heading = body.heading + 2 * half_angle;
    motion.shift = course_shift(direction_of(body.heading + half_angle), slip, chord);
    return motion;
}

// The rest of that step: the centre travels along the arc of the step's mean steering angle.
INLINE Motion body_move(QfChassis chassis, Body body, float steering_command) {
    return qf_body_roll(chassis, body, steering_command,
                        qf_mean_slip(chassis, body, steering_command));
}
