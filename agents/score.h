// A car's results and its share of the fingerprint, from true values.
#pragma once

#include "agents/state.h"

// At the start of a tick, when the car ahead is known too.
INLINE Score score_gap(Score score, Identity identity, float gap, float spacing) {
    const bool has_car_ahead = identity.ahead_slot != NO_SLOT;
    const uint32_t touching = has_car_ahead & (gap <= 0.0f);
    score.collisions += touching & ~score.touching;
    score.touching = touching;
    score.min_gap = has_car_ahead ? at_most(gap, score.min_gap) : score.min_gap;
    score.gap_error = identity.position == 0 ? 0.0f : settled(gap - spacing);

    // Kahan's summation: a plain float32 sum stops growing after some millions of ticks.
    const float term = score.gap_error * score.gap_error - score.squared_error_extra;
    const float sum = score.squared_error + term;
    score.squared_error_extra = (sum - score.squared_error) - term;
    score.squared_error = sum;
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
INLINE Score score_state(Score score, Identity identity, int32_t tick, Place place, Body body,
                         Command command) {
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
    const int32_t verdict = finite ? STILL_FINITE : tick;
    score.broken_tick = score.broken_tick == STILL_FINITE ? verdict : score.broken_tick;
    return score;
}
