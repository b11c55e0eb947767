// The simulated radio channel.
#pragma once

#include "agents/state.h"

// The fewest rounds for which Philox4x32's authors know of no statistical flaw.
enum { PHILOX_ROUNDS = 8 };

// A pure function of the seed and the beacon's identity, so it cannot matter who computes it, or
// in what order.
INLINE bool radio_loses(const RadioModel *radio, uint32_t world, uint32_t sender, uint32_t receiver,
                        int32_t tick) {
    const philox4x32_ctr_t counter = {{world, sender, receiver, (uint32_t)tick}};
    const philox4x32_key_t key = {{radio->seed_low, radio->seed_high}};
    return philox4x32_R(PHILOX_ROUNDS, counter, key).v[0] / 2 < radio->loss_threshold;
}

INLINE Signal signal_of(Place place, Body body, Command command) {
    const Signal signal = {{place.mark, place.along, body.speed, body.accel, command.accel},
                           place.mark,
                           place.along,
                           body.speed};
    return signal;
}

// A choice by bit masks. With `?:`, gcc loads each side only when it is chosen, and then cannot
// vectorise the loop.
INLINE uint32_t choose_uint32_t(uint32_t mask, uint32_t a, uint32_t b) {
    return (a & mask) | (b & ~mask);
}

INLINE float choose_float(uint32_t mask, float a, float b) {
    return float_from_bits(choose_uint32_t(mask, float_to_bits(a), float_to_bits(b)));
}

// `a` if the mask is all ones, `b` if it is zero.
INLINE Beacon beacon_choose(uint32_t mask, Beacon a, Beacon b) {
    Beacon chosen;
#define BEACON_CHOOSE(type, field) chosen.field = choose_##type(mask, a.field, b.field);
    BEACON_FIELDS(BEACON_CHOOSE)
    return chosen;
}
