// An extended Kalman filter of x, y and heading. The encoder and the gyro drive its prediction, and
// position fixes correct it.
#pragma once

#include "agents/models/vehicle.h"

// Variances for what the model leaves out. They also keep exact sensors from dividing zero by zero.
#define DRIFT_M2_PER_M 1e-6f
#define LEAST_VARIANCE 1e-12f

typedef struct {
    Filter filter;
    Vector shift; // of the estimated position
} FilterStep;

// `travel` and `turn` are this control step's, as measured. A car knows its own steering angle.
INLINE FilterStep filter_predict(const Model *model, const QfSensors *sensors, Filter was,
                                 float travel, float turn, float steering) {
    const Angle half_angle = angle_from_radians(0.5f * turn);
    const Vector course = course_shift(direction_of(was.heading + half_angle),
                                       slip_of(0.5f * (was.steering + steering)), 1.0f);
    const Vector shift = {travel * course.x, travel * course.y};
    const float travel_noise = sensors->encoder_m_per_s * model->step_s;
    const float turn_noise = sensors->gyro_rad_per_s * model->step_s;
    const float along = travel_noise * travel_noise;
    const float drift = DRIFT_M2_PER_M * magnitude(travel) + LEAST_VARIANCE;

    // F P F' + Q, where F adds -shift.y to x and shift.x to y for each radian of heading.
    FilterStep step = {was, shift};
    step.filter.heading = was.heading + 2 * half_angle;
    step.filter.steering = steering;
    step.filter.xh = was.xh - shift.y * was.hh;
    step.filter.yh = was.yh + shift.x * was.hh;
    step.filter.xx =
        was.xx - shift.y * (was.xh + step.filter.xh) + (along * course.x * course.x + drift);
    step.filter.yy =
        was.yy + shift.x * (was.yh + step.filter.yh) + (along * course.y * course.y + drift);
    step.filter.xy =
        was.xy + shift.x * was.xh - shift.y * step.filter.yh + along * course.x * course.y;
    step.filter.hh = was.hh + (turn_noise * turn_noise + drift);
    return step;
}

typedef struct {
    float x, y, heading;
} Triple;

typedef struct {
    Filter filter;
    Triple change; // to the estimate, so far
} Correction;

// Cross terms decay while a car stands, and must stay clear of denormals.
INLINE float covariance_settled(float x) {
    return magnitude(x) < 1e-18f ? 0.0f : x;
}

// One measured coordinate. `column` is its column of the covariance, and `weight` the inverse of
// the variance of `residual`.
INLINE Correction filter_observe(Correction so_far, Triple column, float weight, float residual) {
    const Triple gain = {column.x * weight, column.y * weight, column.heading * weight};
    so_far.change.x += gain.x * residual;
    so_far.change.y += gain.y * residual;
    so_far.change.heading += gain.heading * residual;
    so_far.filter.xx = at_least(so_far.filter.xx - gain.x * column.x, LEAST_VARIANCE);
    so_far.filter.yy = at_least(so_far.filter.yy - gain.y * column.y, LEAST_VARIANCE);
    so_far.filter.hh = at_least(so_far.filter.hh - gain.heading * column.heading, LEAST_VARIANCE);
    so_far.filter.xy = covariance_settled(so_far.filter.xy - gain.x * column.y);
    so_far.filter.xh = covariance_settled(so_far.filter.xh - gain.x * column.heading);
    so_far.filter.yh = covariance_settled(so_far.filter.yh - gain.y * column.heading);
    return so_far;
}

// `residual` is the fix less the estimate. Its three parts have independent noise, so they are
// taken one at a time and no matrix is inverted. `arrived` is 1, or 0 for a dropout.
INLINE FilterStep filter_correct(const QfSensors *sensors, Filter filter, Triple residual,
                                 float arrived) {
    const float fix_variance = sensors->fix_m * sensors->fix_m;
    const float heading_variance = sensors->heading_rad * sensors->heading_rad;
    Correction c = {filter, {0.0f, 0.0f, 0.0f}};
    const Triple of_x = {c.filter.xx, c.filter.xy, c.filter.xh};
    c = filter_observe(c, of_x, arrived / (of_x.x + fix_variance), residual.x);
    const Triple of_y = {c.filter.xy, c.filter.yy, c.filter.yh};
    c = filter_observe(c, of_y, arrived / (of_y.y + fix_variance), residual.y - c.change.y);
    const Triple of_heading = {c.filter.xh, c.filter.yh, c.filter.hh};
    c = filter_observe(c, of_heading, arrived / (of_heading.heading + heading_variance),
                       residual.heading - c.change.heading);
    c.filter.heading += angle_from_radians(c.change.heading);
    const FilterStep step = {c.filter, {c.change.x, c.change.y}};
    return step;
}
