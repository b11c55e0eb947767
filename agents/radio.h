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

INLINE Beacon beacon_choose(bool first, Beacon a, Beacon b) {
    Beacon chosen;
#define BEACON_CHOOSE(type, field) chosen.field = first ? a.field : b.field;
    BEACON_FIELDS(BEACON_CHOOSE)
    return chosen;
}
