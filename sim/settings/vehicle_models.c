#include "sim/settings/vehicle_models.h"

#include <float.h>
#include <math.h>
#include <stddef.h>

#include "agents/models/tyres.h"

#define QCAR_BODY                                                                                  \
    .length = 0.425, .width = 0.192, .max_accel = 1.5, .max_brake = 1.5, .wheelbase = 0.256,       \
    .steering_limit = PI_F / 6, .servo_lag = 0.16

// From the motor's constant, the gears and the wheel's radius.
#define VOLTS_PER_SPEED(constant) ((constant) / (13.0 / 70 * 19 / 37 * 0.033))
#define QCAR2_WINDING .motor_ohms = 0.40, .motor_volts_per_speed = VOLTS_PER_SPEED(0.0047)
#define QCAR2_MOTOR .motor_gain = 6.62, .motor_dead_band = 0.053, .motor_lag = 0.45, QCAR2_WINDING
#define F1TENTH_TYRES .friction = 1.0489, .front_stiffness = 4.718, .rear_stiffness = 5.4562

#define VEHICLE_MODELS(X)                                                                          \
    X("qcar2", QCAR_BODY, QCAR2_MOTOR)                                                             \
    X("qcar2-qlabs", QCAR_BODY, .motor_gain = 6.74, .motor_dead_band = 0.007, .motor_lag = 0.30,   \
      QCAR2_WINDING)                                                                               \
    X("qcar1", QCAR_BODY, .motor_gain = 14.0, .motor_lag = 1.72, .motor_ohms = 0.47,               \
      .motor_volts_per_speed = VOLTS_PER_SPEED(0.0027))                                            \
    X("lag", QCAR_BODY, QCAR2_WINDING)                                                             \
    X("qcar2-dynamic", QCAR_BODY, QCAR2_MOTOR, F1TENTH_TYRES, .mass = 2.7, .inertia = 0.044,       \
      .height = 0.05, .front_share = 0.5)                                                          \
    X("f1tenth", .length = 0.58, .width = 0.31, .max_accel = 9.51, .max_brake = 9.51,              \
      .max_speed = 20, .wheelbase = 0.3302, .steering_limit = 0.4189, .servo_lag = 0.02,           \
      .steering_rate = 3.2, QCAR2_WINDING, F1TENTH_TYRES, .mass = 3.74, .inertia = 0.04712,        \
      .height = 0.074, .front_share = 0.17145 / 0.3302, .full_power_speed = 7.319)

#define MODEL_NAME(name, ...) name,
#define MODEL_SPEC(name, ...) {__VA_ARGS__},

const char *const vehicle_model_names[] = {VEHICLE_MODELS(MODEL_NAME) NULL};
const VehicleSpec vehicle_model_specs[] = {VEHICLE_MODELS(MODEL_SPEC)};

Lag lag_make(double time_constant_s, double rate_hz) {
    const double steps = time_constant_s * rate_hz;
    const double blend = steps > 0 ? -expm1(-1 / steps) : 1;
    return (Lag){(float)blend, (float)(1 - blend * steps)};
}

int32_t vehicle_substeps(double control_rate_hz) {
    enum { LEAST_RATE_HZ = 400 };
    return (int32_t)ceil(LEAST_RATE_HZ / control_rate_hz);
}

bool vehicle_spec_needs_substeps(const VehicleSpec *spec) {
    return spec->friction > 0 || spec->steering_rate > 0;
}

VehicleModel vehicle_spec_drive(const VehicleSpec *spec, double max_speed, double drive_lag_s,
                                double control_rate_hz) {
    const bool has_motor = spec->motor_gain > 0;
    const double throttle = has_motor ? max_speed / spec->motor_gain + spec->motor_dead_band : 0;
    const double grip = spec->friction > 0 ? spec->friction * QF_GRAVITY : INFINITY;
    return (VehicleModel){
        .max_speed = (float)fmin(max_speed, FLT_MAX),
        .max_accel = (float)fmin(spec->max_accel, grip),
        .max_brake = (float)fmin(spec->max_brake, grip),
        .drive = lag_make(drive_lag_s, control_rate_hz),
        .has_motor = has_motor,
        .motor_gain = has_motor ? (float)spec->motor_gain : 1,
        .motor_dead_band = (float)spec->motor_dead_band,
        .max_throttle = (float)fmax(throttle, USUAL_MAX_THROTTLE),
        .motor = lag_make(spec->motor_lag, control_rate_hz),
    };
}

QfChassis vehicle_spec_chassis(const VehicleSpec *spec, double control_rate_hz) {
    const Lag servo = lag_make(spec->servo_lag, control_rate_hz);
    return (QfChassis){.wheelbase_m = (float)spec->wheelbase,
                       .inverse_wheelbase = 1 / (float)spec->wheelbase,
                       .steering_limit = (float)spec->steering_limit,
                       .steering_bias = (float)spec->steering_bias,
                       .servo_blend = servo.blend,
                       .servo_mean_blend = servo.mean_blend};
}

// A kinematic car among others that slip has tyres that give no force, and set no limit.
QfTyres vehicle_spec_tyres(const VehicleSpec *spec, double control_rate_hz) {
    const float unlimited = 1e9f;
    const double rate_hz = control_rate_hz * vehicle_substeps(control_rate_hz);
    const Lag servo = lag_make(spec->servo_lag, rate_hz);
    const bool slips = spec->friction > 0;
    const double rear_m = spec->wheelbase * (slips ? spec->front_share : 0.5);
    return (QfTyres){.slips = slips,
                     .front_m = (float)(spec->wheelbase - rear_m),
                     .rear_m = (float)rear_m,
                     .height_m = (float)spec->height,
                     .mass_per_inertia = slips ? (float)(spec->mass / spec->inertia) : 0,
                     .friction = slips ? (float)spec->friction : unlimited,
                     .front_stiffness = (float)spec->front_stiffness,
                     .rear_stiffness = (float)spec->rear_stiffness,
                     .max_power = spec->full_power_speed > 0
                                      ? (float)(spec->full_power_speed * spec->max_accel)
                                      : unlimited,
                     .servo_blend = servo.blend,
                     .servo_mean_blend = servo.mean_blend,
                     .servo_reach = spec->steering_rate > 0 ? (float)(spec->steering_rate / rate_hz)
                                                            : unlimited};
}
