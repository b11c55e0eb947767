// The followers' controllers. Each is a row of CONTROLLERS, a list of gains, and a function from
// what the car sees to the acceleration that it asks for.
#pragma once

#include "agents/control/car.h"

enum { HEARS_PREDECESSOR = 1, HEARS_LEADER = 2, HEARS_ANYONE = 4 };

// X(identifier, name, type of its gains, whom it must hear, whether its gap grows with speed)
#define CONTROLLERS(X)                                                                             \
    X(PLOEG, ploeg, PloegGains, HEARS_PREDECESSOR, true)                                           \
    X(ACC, acc, AccGains, 0, true)                                                                 \
    X(IDM, idm, IdmGains, 0, true)                                                                 \
    X(PATH, path, PathGains, HEARS_PREDECESSOR | HEARS_LEADER, false)                              \
    X(LINEAR, linear, LinearGains, HEARS_ANYONE, false)                                            \
    X(CONSENSUS, consensus, ConsensusGains, HEARS_LEADER, true)                                    \
    X(EXTERNAL, external, ExternalGains, 0, true)

#define CONTROLLER_ENUMERATOR(ID, name, Gains, hears, has_headway) CONTROLLER_##ID,
typedef enum { CONTROLLERS(CONTROLLER_ENUMERATOR) CONTROLLER_FIRST_FILE } Controller;

enum {
    MAX_CONTROLLER_FILES = 4,
    FEATURE_EXTERNAL = FEATURE_FIRST_CONTROLLER << CONTROLLER_EXTERNAL,
    FEATURE_FILES = ((1 << MAX_CONTROLLER_FILES) - 1) * FEATURE_FIRST_CONTROLLER
                    << CONTROLLER_FIRST_FILE,
};

// A list of gains has rows X(name, default, least value). From it: a struct, and `name_gains` to
// fill that from an array.
#define GAIN_MEMBER(name, usual, least) float name;
#define GAIN_READ(name, usual, least) gains.name = *values++;
#define DEFINE_GAINS(Type, name, LIST)                                                             \
    typedef struct {                                                                               \
        char none; /* so that a list may be empty */                                               \
        LIST(GAIN_MEMBER)                                                                          \
    } Type;                                                                                        \
    INLINE Type name##_gains(const float *values) {                                                \
        Type gains = {0};                                                                          \
        LIST(GAIN_READ)                                                                            \
        return gains;                                                                              \
    }

// Cooperative cruise control (Ploeg et al. 2011).
#define PLOEG_GAINS(X) X(kp, 0.2, 0) X(kd, 0.7, 0)
DEFINE_GAINS(PloegGains, ploeg, PLOEG_GAINS)

INLINE float ploeg_control(Car *car, PloegGains gains) {
    const float error = car->gap - (car->standstill + car->headway * car->speed);
    const float error_rate = car->gap_rate - car->headway * car->accel;
    const float target = gains.kp * error + gains.kd * error_rate + car->predecessor.command;
    car->fall_back = !car->predecessor.fresh;
    return car->last_command + (target - car->last_command) * car->headway_blend;
}

// Adaptive cruise control with a constant time gap.
#define USUAL_LAMBDA 0.1
#define ACC_GAINS(X) X(lambda, USUAL_LAMBDA, 0)
DEFINE_GAINS(AccGains, acc, ACC_GAINS)

INLINE float acc_control(Car *car, AccGains gains) {
    const float error = car->gap - (car->standstill + car->headway * car->speed);
    return (car->gap_rate + gains.lambda * error) / car->headway;
}

// The intelligent driver model (Treiber et al. 2000).
#define IDM_GAINS(X) X(a, 1, 0.001) X(b, 1.5, 0.001) X(v0, 1.5, 0.001) X(delta, 4, 0.5)
DEFINE_GAINS(IdmGains, idm, IDM_GAINS)
enum { QF_IDM_V0 = 2 }; // its place among them

INLINE float idm_free_road(IdmGains gains, float speed) {
    return 1.0f - power(speed / gains.v0, gains.delta);
}

// The gap that a car wants, over the gap that it has.
INLINE float qf_idm_crowding(float standstill, float time_gap, float speed, float gap) {
    return (standstill + at_least(speed * time_gap, 0.0f)) / at_least(gap, 1e-3f);
}

INLINE float idm_control(Car *car, IdmGains gains) {
    const float closing = -car->gap_rate / (2.0f * SQUARE_ROOT(gains.a * gains.b));
    const float crowding =
        qf_idm_crowding(car->standstill, car->headway + closing, car->speed, car->gap);
    return gains.a * (idm_free_road(gains, car->speed) - crowding * crowding);
}

// Rajamani's controller of the California PATH programme, which keeps a constant gap.
#define PATH_GAINS(X) X(c1, 0.5, 0) X(xi, 1, 1) X(wn, 0.2, 0)
DEFINE_GAINS(PathGains, path, PATH_GAINS)

INLINE float path_control(Car *car, PathGains gains) {
    const float to_leader = gains.c1 * (gains.xi + SQUARE_ROOT(gains.xi * gains.xi - 1.0f));
    car->fall_back = !(car->predecessor.fresh & car->leader.fresh);
    return (1.0f - gains.c1) * car->predecessor.command + gains.c1 * car->leader.command -
           (2.0f * gains.xi - to_leader) * gains.wn * (car->speed - car->predecessor.speed) -
           to_leader * gains.wn * (car->speed - car->leader.speed) +
           gains.wn * gains.wn * (car->gap - car->standstill);
}

// Linear feedback on every car that is heard (Zheng et al. 2016). On a network it leaves out other
// platoons, and the cars behind, which may be held at a junction that it must clear for them.
#define LINEAR_GAINS(X) X(k1, 1, 0) X(k2, 2, 0) X(k3, 1, 0)
DEFINE_GAINS(LinearGains, linear, LINEAR_GAINS)

INLINE float linear_control(Car *car, LinearGains gains) {
    float sum = 0.0f;
    bool hears_ahead = false;
    for (int32_t link = 0; link < car->link_count; link++) {
        const Heard other = car_hears(car, link);
        const float error = other.distance - (float)other.places * (car->standstill + car->length);
        const float term = gains.k1 * error + gains.k2 * (other.speed - car->speed) +
                           gains.k3 * (other.accel - car->accel);
        const bool is_ignored = qf_on_network(car->inbox.model) & (other.places <= 0);
        sum += choose_float(mask_of(other.fresh & !is_ignored), term, 0.0f);
        hears_ahead |= other.fresh & (other.places > 0);
    }
    car->fall_back = !hears_ahead;
    return sum;
}

// Consensus on the leader's speed and on the positions of the cars ahead.
#define CONSENSUS_GAINS(X) X(b, 1.8, 0) X(k, 0.47, 0)
DEFINE_GAINS(ConsensusGains, consensus, CONSENSUS_GAINS)

INLINE float consensus_control(Car *car, ConsensusGains gains) {
    const float pitch = car->standstill + car->length + car->headway * car->leader.speed;
    float sum = 0.0f;
    float count = 0.0f;
    for (int32_t link = 0; link < car->link_count; link++) {
        const Heard other = car_hears(car, link);
        const uint32_t counts = mask_of(other.fresh & (other.places > 0));
        sum += choose_float(counts, other.distance - (float)other.places * pitch, 0.0f);
        count += choose_float(counts, 1.0f, 0.0f);
    }
    car->fall_back = !car->leader.fresh;
    return gains.b * (car->leader.speed - car->speed) + gains.k * sum / at_least(count, 1.0f);
}

// A program drives this car, and cars_obey puts its order in place of this.
#define EXTERNAL_GAINS(X)
DEFINE_GAINS(ExternalGains, external, EXTERNAL_GAINS)

INLINE float external_control(Car *car, ExternalGains gains) {
    return 0.0f;
}

#ifdef HAS_CONTROLLER_FILES // then the host adds this, and the files, at the end of the kernel
INLINE float file_command(int32_t file, Car *car, const float *gains);
#else
INLINE float file_command(int32_t file, Car *car, const float *gains) {
    return 0.0f;
}
#endif

#define CONTROLLER_CALL(ID, name, Gains, hears, has_headway)                                       \
    if (controller == CONTROLLER_##ID)                                                             \
        return name##_control(car, name##_gains(gains));

INLINE float follower_command(Controller controller, Car *car, const float *gains) {
    CONTROLLERS(CONTROLLER_CALL)
    return file_command((int32_t)controller - CONTROLLER_FIRST_FILE, car, gains);
}

// The gap at which a follower settles at a steady speed. IDM's grows without bound towards v0; this
// stops at 100 times the headway gap. Without `may_be_idm`, its powers are not worked out.
INLINE float follower_spacing(const FollowerModel *follower, float speed, bool may_be_idm) {
    const float spacing = follower->standstill_m + follower->headway_s * speed;
    if (!may_be_idm)
        return spacing;
    const float free_road = at_least(idm_free_road(idm_gains(follower->gains), speed), 1e-4f);
    return choose_float(mask_of(follower->controller == CONTROLLER_IDM),
                        spacing / SQUARE_ROOT(free_road), spacing);
}

// On stale data: ACC, at a headway that widens with the car's caution. Once data is fresh again,
// the controller's `own` command takes over as the caution fades.
INLINE float fallback_command(const FollowerModel *follower, Car car, Wariness wariness,
                              float own) {
    const float widened = car.headway + wariness.caution * (follower->fallback_s - car.headway);
    const float error = car.gap - (car.standstill + widened * car.speed);
    // A constant gap is a headway of 0, by which ACC's law cannot divide.
    const float safe = (car.gap_rate + (float)USUAL_LAMBDA * error) / at_least(widened, 0.3f);
    return choose_float(-wariness.stale, safe, own + wariness.caution * (safe - own));
}
