// A car's results and its share of the fingerprint, from true values.
#pragma once

#include "agents/state.h"

INLINE Sum sum_add(Sum sum, float value) {
    const float term = value - sum.excess;
    const float total = sum.total + term;
    const Sum next = {total, (total - sum.total) - term};
    return next;
}

// At the start of a tick, when the car ahead is known too.
INLINE GapScore score_gap(GapScore score, bool has_car_ahead, int32_t tick, Range range,
                          float error) {
    const uint32_t touching = has_car_ahead & (range.gap <= 0.0f);
    const float closing = -range.gap_rate / at_least(range.gap, 1e-9f);
    score.contact_tick =
        choose_int32_t(mask_of(score.collisions < touching), tick, score.contact_tick);
    score.collisions += touching & ~score.touching;
    score.touching = touching;
    score.min_gap = has_car_ahead ? at_most(range.gap, score.min_gap) : score.min_gap;
    score.max_closing = has_car_ahead ? at_least(closing, score.max_closing) : score.max_closing;
    score.peak_error = at_least(magnitude(error), score.peak_error);
    return score;
}

// The offsets keep a zero in one word from hiding the other.
INLINE uint64_t hash_pair(uint32_t a, uint32_t b, uint32_t offset) {
    return (uint64_t)(a + offset) * (uint64_t)(b + (offset ^ 0x5BD1E995u));
}

// SplitMix64's finaliser.
INLINE uint64_t hash_mix(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ul;
    x = (x ^ (x >> 27)) * 0x94D049BB133111EBul;
    return x ^ (x >> 31);
}

// At the end of a tick.
INLINE StateScore score_state(StateScore score, Identity identity, int32_t tick, Place place,
                              Body body, Command command) {
    const uint64_t digest =
        hash_pair(identity.world, identity.position, 0x9E3779B9u) +
        hash_pair((uint32_t)tick, place.mark, 0x85EBCA6Bu) +
        hash_pair(float_to_bits(place.x), float_to_bits(place.y), 0xC2B2AE35u) +
        hash_pair(body.heading, float_to_bits(body.steering), 0x27D4EB2Fu) +
        hash_pair(float_to_bits(body.speed), float_to_bits(body.accel), 0x165667B1u) +
        hash_pair(float_to_bits(body.drive), float_to_bits(command.accel), 0xD3A2646Cu);
    score.hash += hash_mix(digest);
    score.max_cross_track = at_least(magnitude(place.cross_track), score.max_cross_track);

    const float all = place.x + place.y + body.speed + body.drive + body.steering + command.accel;
    const bool finite = magnitude(all) < 1e37f;
    const int32_t verdict = finite ? NEVER : tick;
    score.broken_tick = score.broken_tick == NEVER ? verdict : score.broken_tick;
    return score;
}
