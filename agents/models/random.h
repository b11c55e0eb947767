// Random numbers that are a pure function of the seed and of what they are for, so it cannot matter
// who draws them, or in what order.
#pragma once

#include "agents/models/state.h"

// The fewest for which Threefry4x32's authors know of no statistical flaw. It has no wide
// multiplication, and so takes under half the instructions of Philox in a vector.
enum { THREEFRY_ROUNDS = 12 };

typedef enum {
    STREAM_LOSS,
    STREAM_CHANNEL,
    STREAM_LIE,
    STREAM_RANGE,
    STREAM_ODOMETRY,
    STREAM_FIX,
    QF_STREAM_WAY,
    QF_STREAM_NEW_LINK,
    QF_STREAM_LIDAR,
    QF_STREAM_ACCELEROMETER,
    QF_STREAM_EQUIPMENT,
    QF_STREAM_ENTRY
} Stream;

typedef struct {
    uint32_t a, b, c, d;
} Draw;

// `who` is any car of the world that it is for.
INLINE Draw random_draw(Identity who, Stream stream, uint32_t car, uint32_t which, int32_t when) {
    const threefry4x32_ctr_t counter = {{who.world, car, which, (uint32_t)when}};
    const threefry4x32_key_t key = {{who.seed_low, who.seed_high, (uint32_t)stream, 0}};
    const threefry4x32_ctr_t words = threefry4x32_R(THREEFRY_ROUNDS, counter, key);
    const Draw draw = {words.v[0], words.v[1], words.v[2], words.v[3]};
    return draw;
}

// True with a probability of `threshold` in 2^31.
INLINE bool random_chance(uint32_t word, uint32_t threshold) {
    return word / 2 < threshold;
}

// Above 0, and up to 1.
INLINE float random_uniform(uint32_t word) {
    return (float)(int32_t)((word >> 8) + 1) * (1.0f / 16777216.0f);
}

// Two independent standard normal numbers (Box and Muller).
INLINE Vector random_normals(uint32_t first, uint32_t second) {
    const float radius = SQUARE_ROOT(magnitude(2.0f * logarithm(random_uniform(first))));
    const Vector direction = direction_of(second);
    const Vector normals = {radius * direction.x, radius * direction.y};
    return normals;
}
