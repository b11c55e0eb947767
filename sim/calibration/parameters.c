#include "sim/calibration/parameters.h"

#define LEVELS "drive at two or more well separated throttles, for a few seconds each"
#define TURNS "turn both left and right, by several amounts, while the car moves"
#define SWERVES "steer in sudden steps to both sides, at several high speeds"

const ParameterSpec parameter_specs[PARAMETER_COUNT] = {
    [PARAMETER_START_SPEED] = {NULL, NULL, -1e3, 1e3, 1, .is_linear = true},
    [PARAMETER_START_STEERING] = {NULL, NULL, -1, 1, 0.1, .is_linear = true},
    [PARAMETER_MOTOR_GAIN] = {"fleet.motor.gain", "m/s", 0.05, 500, 0.01, .search = {1, 40},
                              .driving = LEVELS},
    [PARAMETER_DEAD_BAND] = {"fleet.motor.dead_band", "", 0, 0.29, 0.1, .tolerance = 0.01,
                             .driving = LEVELS},
    [PARAMETER_MOTOR_LAG] = {"fleet.motor.lag", "s", 0.005, 20, 0.01, .search = {0.05, 4},
                             .driving = "change the throttle in steps"},
    [PARAMETER_WHEELBASE] = {"fleet.wheelbase", "m", 0.02, 10, 0.01, .search = {0.1, 3},
                             .driving = TURNS},
    [PARAMETER_SERVO_LAG] = {"fleet.servo_lag", "s", 0, 5, 0.02, .tolerance = 0.015,
                             .search = {0.02, 0.8},
                             .driving = "steer in sudden steps while the car moves"},
    [PARAMETER_STEERING_BIAS] = {"fleet.steering_bias", "rad", -0.3, 0.3, 0.1, .tolerance = 0.01,
                                 .driving = TURNS},
    [PARAMETER_STEERING_LIMIT] = {"fleet.steering_limit", "rad", 0.02, 0.8, 0.01,
                                  .search = {0.15, 0.8},
                                  .driving = "steer past full lock, and also by smaller amounts"},
    [PARAMETER_STEERING_RATE] = {"fleet.steering_rate", "rad/s", 0.05, 1000, 0.01,
                                 .search = {0.3, 10},
                                 .driving = "steer suddenly from lock to lock while the car moves"},
    [PARAMETER_FRICTION] = {"fleet.tyres.friction", "", 0.05, 10, 0.01, .search = {0.2, 1.5},
                            .driving = "corner so fast that the tyres slide"},
    [PARAMETER_FRONT_STIFFNESS] = {"fleet.tyres.front_stiffness", "1/rad", 0.5, 100, 0.01,
                                   .search = {2, 20}, .driving = SWERVES},
    [PARAMETER_REAR_STIFFNESS] = {"fleet.tyres.rear_stiffness", "1/rad", 0.5, 100, 0.01,
                                  .search = {2, 20}, .driving = SWERVES},
    [PARAMETER_GYRO_BIAS] = {"sensors.gyro_bias", "rad/s", -1, 1, 0.1, true, 0.01,
                             .driving = "let the car stand for a few seconds"},
    [PARAMETER_FIX_DELAY] = {"sensors.fix_delay", "s", 0, 2, 0.1, true, 0.025,
                             .driving = "speed up, slow down and turn sharply"},
    [PARAMETER_THROTTLE_LIMIT] = {NULL, NULL, 0.05, 1, 0.01, .search = {0.1, 1}},
    [PARAMETER_GYRO_DELAY] = {NULL, NULL, 0, 0.03, 0.1, .is_linear = true},
    [PARAMETER_COMMAND_DELAY] = {NULL, NULL, -0.5, 0.5, .knee = 0.1},
};
