// The single-track model: tyres that slip, load that moves between the axles, and a limit to grip.
// Short of that limit it is CommonRoad's. It is singular at rest, and so blends into the kinematic
// bicycle at low speed.
#pragma once

#include "agents/models/vehicle.h"

#define QF_GRAVITY 9.81f
#define QF_KINEMATIC_SPEED 0.3f
#define QF_DYNAMIC_SPEED 0.5f

#define QF_SLIP_FIELDS(X)                                                                          \
    X(float, sideslip) /* of the centre of mass: its direction of travel, from the heading */      \
    X(float, yaw_rate)                                                                             \
    X(float, first_speed) /* as the control step began */                                          \
    X(float, shift_x)     /* of the body's centre since then */                                    \
    X(float, shift_y)
DEFINE_TILED(QfSlip, qf_slip, QF_SLIP_FIELDS)

typedef struct {
    Body body;
    QfSlip slip;
} QfSlipping;

// Before the drive has changed the speed.
INLINE QfSlip qf_slip_begin(QfSlip slip, float speed) {
    slip.first_speed = speed;
    slip.shift_x = slip.shift_y = 0.0f;
    return slip;
}

// After it has: takes back what the grip or the motor's power cannot give.
INLINE Body qf_body_grip(const Model *model, QfTyres tyres, Body body, float first_speed) {
    const float grip = tyres.friction * QF_GRAVITY;
    const float most = at_most(grip, tyres.max_power / at_least(first_speed, 0.01f));
    const float speed =
        within(body.speed, first_speed - grip * model->step_s, first_speed + most * model->step_s);
    body.accel = choose_float(mask_of(speed == body.speed), body.accel,
                              (speed - first_speed) * model->steps_per_s);
    body.travel = 0.5f * (first_speed + speed) * model->step_s;
    body.speed = speed;
    return body;
}

// An axle's side force for each radian of slip, once that force is held to `limit` of its grip.
INLINE float qf_secant_stiffness(float grip, float stiffness, float limit, float slip_angle) {
    return grip * at_most(stiffness, limit / at_least(magnitude(slip_angle), 1e-9f));
}

// Sideslip and yaw rate one substep later. The equations are stiff at low speed, so this is the
// linearly implicit trapezoidal rule.
INLINE QfSlip qf_slip_advance(const Model *model, QfChassis chassis, QfTyres tyres, QfSlip slip,
                              float speed, float accel, float steering, float steering_cosine) {
    const float per_speed = 1.0f / speed;
    const float scale = tyres.friction * chassis.inverse_wheelbase;
    const float transfer = accel * tyres.height_m;
    const float front_grip = scale * at_least(QF_GRAVITY * tyres.rear_m - transfer, 0.0f);
    const float rear_grip = scale * at_least(QF_GRAVITY * tyres.front_m + transfer, 0.0f);
    const float used = accel / (tyres.friction * QF_GRAVITY);
    const float left = SQUARE_ROOT(at_least(1.0f - used * used, 0.0f));

    const float front_angle = steering - slip.sideslip - tyres.front_m * slip.yaw_rate * per_speed;
    const float rear_angle = tyres.rear_m * slip.yaw_rate * per_speed - slip.sideslip;
    const float front =
        qf_secant_stiffness(front_grip, tyres.front_stiffness, left * steering_cosine, front_angle);
    const float rear = qf_secant_stiffness(rear_grip, tyres.rear_stiffness, left, rear_angle);
    const float slip_rate = (front * front_angle + rear * rear_angle) * per_speed - slip.yaw_rate;
    const float yaw_accel = tyres.mass_per_inertia * (tyres.front_m * front * front_angle -
                                                      tyres.rear_m * rear * rear_angle);

    // The identity less half a substep of the Jacobian.
    const float half_s = 0.5f * model->substep_s;
    const float balance = tyres.rear_m * rear - tyres.front_m * front;
    const float damping =
        tyres.front_m * tyres.front_m * front + tyres.rear_m * tyres.rear_m * rear;
    const float a = 1.0f + half_s * (front + rear) * per_speed;
    const float b = half_s * (1.0f - balance * per_speed * per_speed);
    const float c = -half_s * tyres.mass_per_inertia * balance;
    const float d = 1.0f + half_s * tyres.mass_per_inertia * damping * per_speed;
    const float weight = model->substep_s / at_least(a * d - b * c, 0.5f);
    slip.sideslip += weight * (d * slip_rate - b * yaw_accel);
    slip.yaw_rate += weight * (a * yaw_accel - c * slip_rate);
    return slip;
}

// In place of body_move, once for each of a control step's substeps, after qf_body_grip.
INLINE QfSlipping qf_body_slip(const Model *model, QfChassis chassis, QfTyres tyres, Body body,
                               QfSlip was, float steering_command, int32_t substep) {
    const float accel = (body.speed - was.first_speed) * model->steps_per_s;
    const float speed = was.first_speed + accel * (((float)substep + 0.5f) * model->substep_s);
    const float to_steer = steering_command - body.steering;
    const float steering = body.steering + chassis.steering_bias +
                           within(to_steer * tyres.servo_mean_blend, -0.5f * tyres.servo_reach,
                                  0.5f * tyres.servo_reach);
    const Vector wheel = direction_of_small(steering);
    const Vector rolling = {chassis.wheelbase_m * wheel.x, tyres.rear_m * wheel.y};
    const float rolling_slip = arctangent(rolling.y, rolling.x);
    const float rolling_rate =
        speed * wheel.y / SQUARE_ROOT(rolling.x * rolling.x + rolling.y * rolling.y);
    const QfSlip next = qf_slip_advance(
        model, chassis, tyres, was, at_least(speed, QF_KINEMATIC_SPEED), accel, steering, wheel.x);
    const float share = tyres.slips * within((speed - QF_KINEMATIC_SPEED) *
                                                 (1.0f / (QF_DYNAMIC_SPEED - QF_KINEMATIC_SPEED)),
                                             0.0f, 1.0f);

    const float mean_slip =
        rolling_slip + share * (0.5f * (was.sideslip + next.sideslip) - rolling_slip);
    const float turn =
        model->substep_s *
        (rolling_rate + share * (0.5f * (was.yaw_rate + next.yaw_rate) - rolling_rate));
    const Angle half_angle = angle_from_radians(0.5f * turn);
    const Vector heading = direction_of(body.heading + half_angle);
    const Vector course = direction_of(2 * angle_from_radians(0.5f * mean_slip));
    const float travel = speed * model->substep_s;
    const float swing = turn * (0.5f * chassis.wheelbase_m - tyres.rear_m);
    const Vector moved = {travel * course.x, travel * course.y + swing};
    const Vector shift = course_shift(heading, moved, 1.0f);

    const float sideslip = rolling_slip + share * (next.sideslip - rolling_slip);
    const float lap = choose_float(mask_of(sideslip > 0.0f), 2 * PI_F, -2 * PI_F);
    QfSlipping result = {body, was};
    result.body.heading = body.heading + 2 * half_angle;
    result.body.steering = settled(body.steering + within(to_steer * tyres.servo_blend,
                                                          -tyres.servo_reach, tyres.servo_reach));
    result.slip.sideslip =
        settled(sideslip - choose_float(mask_of(magnitude(sideslip) > PI_F), lap, 0.0f));
    result.slip.yaw_rate = settled(rolling_rate + share * (next.yaw_rate - rolling_rate));
    result.slip.shift_x = was.shift_x + shift.x;
    result.slip.shift_y = was.shift_y + shift.y;
    return result;
}
