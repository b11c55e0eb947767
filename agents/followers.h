// The followers' controllers. Each is a row of CONTROLLERS, a list of gains and two functions:
//   NAME_command  the acceleration to ask for
//   NAME_spacing  the gap at which it settles at a steady speed
#pragma once

#include "agents/sensors.h"

// X(identifier, name, whether it must hear its predecessor)
#define CONTROLLERS(X)                                                                             \
    X(PLOEG, ploeg, true)                                                                          \
    X(ACC, acc, false)                                                                             \
    X(IDM, idm, false)

#define CONTROLLER_ENUMERATOR(ID, name, hears) CONTROLLER_##ID,
typedef enum { CONTROLLERS(CONTROLLER_ENUMERATOR) CONTROLLER_COUNT } Controller;

// A list of gains has rows X(index, name, default, least value).
#define GAIN_ENUMERATOR(ID, name, usual, least) ID,

INLINE float headway_spacing(const FollowerModel *follower, float speed) {
    return follower->standstill_m + follower->headway_s * speed;
}

// Cooperative cruise control (Ploeg et al. 2011). Stale data gives no feed-forward.
#define PLOEG_GAINS(X) X(PLOEG_KP, kp, 0.2, 0) X(PLOEG_KD, kd, 0.7, 0)
enum { PLOEG_GAINS(GAIN_ENUMERATOR) };

INLINE float ploeg_spacing(const FollowerModel *follower, float speed) {
    return headway_spacing(follower, speed);
}

INLINE float ploeg_command(const FollowerModel *follower, Measurements seen) {
    const float error = seen.gap - ploeg_spacing(follower, seen.speed);
    const float error_rate = seen.gap_rate - follower->headway_s * seen.accel;
    const float feed_forward = seen.predecessor_is_stale ? 0.0f : seen.predecessor.command;
    const float target =
        follower->gains[PLOEG_KP] * error + follower->gains[PLOEG_KD] * error_rate + feed_forward;
    return seen.last_command + (target - seen.last_command) * follower->headway.blend;
}

// Adaptive cruise control with a constant time gap.
#define ACC_GAINS(X) X(ACC_LAMBDA, lambda, 0.1, 0)
enum { ACC_GAINS(GAIN_ENUMERATOR) };

INLINE float acc_spacing(const FollowerModel *follower, float speed) {
    return headway_spacing(follower, speed);
}

INLINE float acc_command(const FollowerModel *follower, Measurements seen) {
    const float error = seen.gap - acc_spacing(follower, seen.speed);
    return (seen.gap_rate + follower->gains[ACC_LAMBDA] * error) / follower->headway_s;
}

// The intelligent driver model (Treiber et al. 2000).
#define IDM_GAINS(X)                                                                               \
    X(IDM_A, a, 1, 0.001)                                                                          \
    X(IDM_B, b, 1.5, 0.001) X(IDM_V0, v0, 1.5, 0.001) X(IDM_DELTA, delta, 4, 0.5)
enum { IDM_GAINS(GAIN_ENUMERATOR) };

INLINE float idm_free_road(const FollowerModel *follower, float speed) {
    return 1.0f - power(speed / follower->gains[IDM_V0], follower->gains[IDM_DELTA]);
}

// The true equilibrium grows without bound towards v0; this stops at 100 times the headway gap.
INLINE float idm_spacing(const FollowerModel *follower, float speed) {
    const float free_road = at_least(idm_free_road(follower, speed), 1e-4f);
    return headway_spacing(follower, speed) / SQUARE_ROOT(free_road);
}

INLINE float idm_command(const FollowerModel *follower, Measurements seen) {
    const float a = follower->gains[IDM_A];
    const float closing = -seen.gap_rate / (2.0f * SQUARE_ROOT(a * follower->gains[IDM_B]));
    const float margin = at_least(seen.speed * (follower->headway_s + closing), 0.0f);
    const float crowding = (follower->standstill_m + margin) / at_least(seen.gap, 1e-3f);
    return a * (idm_free_road(follower, seen.speed) - crowding * crowding);
}

#define CONTROLLER_COMMAND(ID, name, hears)                                                        \
    if (controller == CONTROLLER_##ID)                                                             \
        return name##_command(follower, seen);
#define CONTROLLER_SPACING(ID, name, hears)                                                        \
    if (controller == CONTROLLER_##ID)                                                             \
        return name##_spacing(follower, speed);

INLINE float follower_command(int32_t controller, const FollowerModel *follower,
                              Measurements seen) {
    CONTROLLERS(CONTROLLER_COMMAND)
    return 0.0f;
}

INLINE float follower_spacing(int32_t controller, const FollowerModel *follower, float speed) {
    CONTROLLERS(CONTROLLER_SPACING)
    return 0.0f;
}
