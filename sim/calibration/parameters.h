// The numbers that describe a candidate car, and how each is searched for and judged.
#pragma once

#include <stdbool.h>

#include "sim/calibration/drive_log.h"

typedef enum {
    // Added to the car's state at the start of every stretch.
    PARAMETER_START_SPEED,
    PARAMETER_START_STEERING,
    START_PARAMETERS,

    PARAMETER_MOTOR_GAIN = START_PARAMETERS,
    PARAMETER_DEAD_BAND,
    PARAMETER_MOTOR_LAG,
    PARAMETER_WHEELBASE,
    PARAMETER_SERVO_LAG,
    PARAMETER_STEERING_BIAS,
    PARAMETER_STEERING_LIMIT,
    PARAMETER_STEERING_RATE,
    PARAMETER_FRICTION,
    // Until a fit ends, these two are as at the model's friction, which then only sets a limit.
    PARAMETER_FRONT_STIFFNESS,
    PARAMETER_REAR_STIFFNESS,
    PARAMETER_GYRO_BIAS,
    PARAMETER_FIX_DELAY,

    // These are no keys of a scenario, but would spoil the others if they were ignored.
    PARAMETER_THROTTLE_LIMIT,
    PARAMETER_GYRO_DELAY,
    PARAMETER_COMMAND_DELAY, // from its row; negative where a logger writes it after the step
    PARAMETER_COUNT
} Parameter;

typedef struct {
    const char *key, *unit; // NULL if it is no key
    double least, most;
    // It is fitted as asinh(value / knee): by differences below the knee and by ratios above it.
    double knee;
    bool is_linear;      // near enough for a derivative from one side
    double tolerance;    // it counts as known within this, or else within a fifth of itself
    double search[2];    // where to look first; both 0 to start from its usual value
    const char *driving; // that would show it
} ParameterSpec;

// A descent needs a lane for the car, one for each linear parameter and two for each other. These
// fill a tile.
extern const ParameterSpec parameter_specs[PARAMETER_COUNT];

typedef struct {
    double of[PARAMETER_COUNT];
} Candidate;

// Each stretch's speed and servo angle as it begins.
typedef struct {
    double of[MOST_STRETCHES][START_PARAMETERS];
} Starts;
