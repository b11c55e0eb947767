// A car's chassis, tyres and sensors. Stages read them from a tile: the one that all cars share, or
// with QF_FEATURE_MIXED_PARTS their own. So no loop needs a second form for cars that differ.
#pragma once

#include "agents/math/arithmetic.h"

// The body's origin is midway between the axles.
#define QF_CHASSIS_FIELDS(X)                                                                       \
    X(float, wheelbase_m)                                                                          \
    X(float, inverse_wheelbase)                                                                    \
    X(float, steering_limit)                                                                       \
    X(float, steering_bias) /* of the wheels, from the servo's angle */                            \
    X(float, servo_blend)   /* these two are a Lag */                                              \
    X(float, servo_mean_blend)
DEFINE_TILED(QfChassis, qf_chassis, QF_CHASSIS_FIELDS)

// For QF_FEATURE_TYRES. Forces are for each kilogram of the car.
#define QF_TYRES_FIELDS(X)                                                                         \
    X(float, slips)   /* 1, or 0 for a kinematic car */                                            \
    X(float, front_m) /* from the centre of mass to each axle, and to the road */                  \
    X(float, rear_m)                                                                               \
    X(float, height_m)                                                                             \
    X(float, mass_per_inertia)                                                                     \
    X(float, friction)                                                                             \
    X(float, front_stiffness) /* the share of its grip that a tyre gives, for each radian */       \
    X(float, rear_stiffness)                                                                       \
    X(float, max_power)                                                                            \
    X(float, servo_blend) /* these three are over one substep */                                   \
    X(float, servo_mean_blend)                                                                     \
    X(float, servo_reach)
DEFINE_TILED(QfTyres, qf_tyres, QF_TYRES_FIELDS)

// The first six are standard deviations.
#define QF_SENSOR_FIELDS(X)                                                                        \
    X(float, fix_m)                                                                                \
    X(float, heading_rad)                                                                          \
    X(float, encoder_m_per_s)                                                                      \
    X(float, gyro_rad_per_s)                                                                       \
    X(float, gap_m)                                                                                \
    X(float, gap_rate_m_per_s)                                                                     \
    X(float, gyro_bias)                                                                            \
    X(uint32_t, dropout_threshold)  /* of 2^16 */                                                  \
    X(uint32_t, fix_phase_per_step) /* in 2^-31 of the time between fixes */                       \
    X(int32_t, fix_delay_steps)
DEFINE_TILED(QfSensors, qf_sensors, QF_SENSOR_FIELDS)

typedef struct {
    QfChassis chassis;
    QfTyres tyres;
    QfSensors sensors;
} QfParts;

typedef struct {
    QfChassisTile chassis;
    QfTyresTile tyres;
    QfSensorsTile sensors;
} QfPartsTile;

// Beam i points at first_angle + i * angle_step from ahead, positive to the left.
typedef struct {
    int32_t beams;     // 0 for a car that has no lidar
    int32_t first_fan; // of its beams, in the table of those
    float first_angle, angle_step, beams_per_rad;
    float range_m, min_range_m;
    float noise_m, relative_noise;
    Vector offset;           // from the body's centre: ahead, and to the left
    uint32_t phase_per_step; // in 2^-31 of the time between scans
} QfLidarModel;
