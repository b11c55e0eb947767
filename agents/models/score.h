// A car's results and its share of the fingerprint, from true values.
#pragma once

#include "agents/models/state.h"

INLINE Sum sum_add(Sum sum, float value) {
    const float term = value - sum.excess;
    const float total = sum.total + term;
    const Sum next = {total, (total - sum.total) - term};
    return next;
}

// At the start of a tick, when the car ahead is known too.
INLINE GapScore score_gap(GapScore score, bool has_car_ahead, Range range, float error) {
    const float closing = -range.gap_rate / at_least(range.gap, 1e-9f);
    score.min_gap = has_car_ahead ? at_most(range.gap, score.min_gap) : score.min_gap;
    score.max_closing = has_car_ahead ? at_least(closing, score.max_closing) : score.max_closing;
    score.peak_error = at_least(magnitude(error), score.peak_error);
    return score;
}

// Takes two words into a car's hash. For any two it maps the hash one to one, so a difference, once
// there, stays. It is in 32-bit halves because processors multiply those eight at a time.
INLINE StateScore score_hash(StateScore score, uint32_t first, uint32_t second) {
    const uint32_t a = (score.hash_a ^ first) * 0x9E3779B1u;
    const uint32_t b = (score.hash_b ^ second) * 0x85EBCA77u;
    score.hash_b = b + (a >> 15);
    score.hash_a = a ^ (score.hash_b >> 13);
    return score;
}

// SplitMix64's finaliser.
INLINE uint64_t hash_mix(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ul;
    x = (x ^ (x >> 27)) * 0x94D049BB133111EBul;
    return x ^ (x >> 31);
}

// The fingerprint is the sum of these over all cars.
INLINE uint64_t score_fingerprint(StateScore score, Identity identity) {
    const uint64_t who = hash_mix((uint64_t)identity.world << 32 | identity.position);
    return hash_mix(who + ((uint64_t)score.hash_a << 32 | score.hash_b));
}

// At the end of a tick.
INLINE StateScore score_state(StateScore score, int32_t tick, Place place, Body body,
                              Command command) {
    score = score_hash(score, (uint32_t)tick, place.mark);
    score = score_hash(score, float_to_bits(place.x), float_to_bits(place.y));
    score = score_hash(score, body.heading, float_to_bits(body.steering));
    score = score_hash(score, float_to_bits(body.speed), float_to_bits(body.accel));
    score = score_hash(score, float_to_bits(body.drive), float_to_bits(command.accel));
    score.max_cross_track = at_least(magnitude(place.cross_track), score.max_cross_track);

    const float all = place.x + place.y + body.speed + body.drive + body.steering + command.accel;
    const bool finite = magnitude(all) < 1e37f;
    const int32_t verdict = finite ? NEVER : tick;
    score.broken_tick = score.broken_tick == NEVER ? verdict : score.broken_tick;
    return score;
}
