// The vehicle models' parameters, and the kernel's form of them. docs/models.md says where each
// comes from.
#pragma once

#include "agents/models/model.h"

#define USUAL_MAX_THROTTLE 0.3

// SI units.
typedef struct {
    double length, width, max_accel, max_brake;
    double max_speed; // of a model that has no motor; 0 for no limit
    double wheelbase, steering_limit, steering_bias, servo_lag;
    double steering_rate; // 0 for no limit

    // The steady speed for each unit of throttle beyond the dead band, or 0 for no motor.
    double motor_gain, motor_dead_band, motor_lag;
    double motor_ohms, motor_volts_per_speed;

    double friction; // 0 for a kinematic model, which has none of the rest
    double front_stiffness, rear_stiffness;
    double mass, inertia, height, front_share;
    double full_power_speed; // above which the most acceleration falls; 0 for none
} VehicleSpec;

extern const char *const vehicle_model_names[]; // NULL-terminated
extern const VehicleSpec vehicle_model_specs[];

Lag lag_make(double time_constant_s, double rate_hz);

// Into which the single-track model divides a control step.
int32_t vehicle_substeps(double control_rate_hz);

// Whether the car needs QF_FEATURE_TYRES.
bool vehicle_spec_needs_substeps(const VehicleSpec *spec);

// A top speed above that of the usual throttle opens the throttle. A lower one leaves acceleration
// as it was.
VehicleModel vehicle_spec_drive(const VehicleSpec *spec, double max_speed, double drive_lag_s,
                                double control_rate_hz);
QfChassis vehicle_spec_chassis(const VehicleSpec *spec, double control_rate_hz);
QfTyres vehicle_spec_tyres(const VehicleSpec *spec, double control_rate_hz);
