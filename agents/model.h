// Everything about a run that does not change while it goes. The Model is a kernel argument, so a
// change of gains or loss compiles nothing. SI units; no bool, whose size OpenCL leaves open.
#pragma once

#include "agents/arithmetic.h"

// The QCar's published geometry and steering. The body origin is midway between the axles.
#define WHEELBASE_M 0.256f
#define STEERING_LIMIT_RAD (PI_F / 6)

// A first-order lag, discretised exactly: over one control step its output covers `blend` of the
// way to a constant input, and on average stands at `mean_blend` of the way.
typedef struct {
    float blend, mean_blend;
} Lag;

typedef struct {
    float length_m;
    float max_speed, max_accel, max_brake;
    Lag drive, servo;
    // tau dv/dt = gain sign(u) max(|u| - dead_band, 0) - v, for throttle u
    int32_t has_motor;
    float motor_gain, motor_dead_band, max_throttle;
    Lag motor;
} VehicleModel;

enum { MAX_GAINS = 6 };

typedef struct {
    int32_t controller; // a Controller
    float headway_s, standstill_m;
    Lag headway; // the headway as a time constant
    float gains[MAX_GAINS];
} FollowerModel;

typedef struct {
    float gain, soft_speed;
} SteeringModel;

// From control step `step` until the next knot, the leader's reference speed follows this line.
typedef struct {
    int64_t step;
    float speed, slope;
} Knot;

typedef struct {
    uint64_t sine_phase_per_step; // in 2^-64 turns
    float sine_amplitude, sine_radians_per_s;
    int32_t knot_count; // at least one, the first at step 0
    float stop_brake;   // towards the end of an open route
} LeaderModel;

// Coordinates in 2^-20 m, modulo 2^32. Only differences between nearby points are ever taken, and
// those are exact however far the route runs.
typedef uint32_t Coordinate;
#define METRES_PER_COORDINATE (1.0f / 1048576.0f)

// A route is evenly spaced waypoints, so a distance along it is an index and nothing searches.
typedef struct {
    Coordinate x, y;
    Angle heading;
    float curvature; // per metre, positive to the left
} Waypoint;

typedef struct {
    int32_t waypoint_count;
    int32_t closed;
    float spacing_m, waypoints_per_m;
} RouteModel;

typedef struct {
    uint32_t loss_threshold; // of 2^31, so that certain loss fits
    uint32_t seed_low, seed_high;
    // A beacon arrives `delay_ticks` after it was sent, at control step `arrival_step` of that
    // tick.
    int32_t delay_ticks, arrival_step;
    float timeout_steps;
    int32_t history_ticks; // delay_ticks + 2: back to what arrives now, and room for the next
} RadioModel;

typedef struct {
    LeaderModel leader;
    RadioModel radio;
    VehicleModel vehicle;
    FollowerModel follower;
    SteeringModel steering;
    RouteModel route;
    int32_t steps_per_tick;
    float step_s, steps_per_s;
} Model;
