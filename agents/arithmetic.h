// Elementary functions from basic operations, since no two maths libraries round alike.
#pragma once

#include "agents/portable.h"

#define PI_F 3.14159265358979f

// An angle in 2^-32 turns: it wraps by itself, and is as fine after a million laps as at first.
typedef uint32_t Angle;

#define RADIANS_PER_ANGLE (2.0f * PI_F / 4294967296.0f)

typedef struct {
    float x, y;
} Vector;

typedef union {
    float real;
    uint32_t bits;
} FloatBits;

INLINE uint32_t float_to_bits(float real) {
    FloatBits both;
    both.real = real;
    return both.bits;
}

INLINE float float_from_bits(uint32_t bits) {
    FloatBits both;
    both.bits = bits;
    return both.real;
}

INLINE float magnitude(float x) {
    return float_from_bits(float_to_bits(x) & 0x7FFFFFFFu);
}

// These three pass on a NaN in `x`, so that it reaches the check for non-finite state.
INLINE float at_least(float x, float low) {
    return x < low ? low : x;
}

INLINE float at_most(float x, float high) {
    return x > high ? high : x;
}

INLINE float within(float x, float low, float high) {
    return at_most(at_least(x, low), high);
}

// Choices by a mask of all ones (`a`) or all zeros. With `?:`, gcc loads each side only when it is
// chosen, and then cannot vectorise the loop.
INLINE uint32_t choose_uint32_t(uint32_t mask, uint32_t a, uint32_t b) {
    return (a & mask) | (b & ~mask);
}

INLINE int32_t choose_int32_t(uint32_t mask, int32_t a, int32_t b) {
    return (int32_t)choose_uint32_t(mask, (uint32_t)a, (uint32_t)b);
}

INLINE float choose_float(uint32_t mask, float a, float b) {
    return float_from_bits(choose_uint32_t(mask, float_to_bits(a), float_to_bits(b)));
}

INLINE uint32_t mask_of(bool condition) {
    return -(uint32_t)condition;
}

// For states that decay: denormals are slow on a CPU, and a GPU may flush them.
INLINE float settled(float x) {
    return magnitude(x) < 1e-9f ? 0.0f : x;
}

// The nearest integer within +-limit. Defined for NaN too, unlike a bare conversion.
INLINE int32_t nearest_integer(float x, float limit) {
    const float above = x > -limit ? x : -limit;
    const float bounded = above < limit ? above : limit;
    return (int32_t)(bounded + (bounded < 0.0f ? -0.5f : 0.5f));
}

// From -pi to pi.
INLINE float angle_to_radians(Angle angle) {
    return (float)(int32_t)angle * RADIANS_PER_ANGLE;
}

// For turns of up to a quarter circle either way.
INLINE Angle angle_from_radians(float radians) {
    return (Angle)nearest_integer(radians * (1.0f / RADIANS_PER_ANGLE), 1073741824.0f);
}

// Cosine and sine by their Taylor series, to 1e-7 for |radians| <= pi/4.
INLINE Vector direction_of_small(float radians) {
    const float z = radians * radians;
    const float cosine = -1.0f / 2 + z * (1.0f / 24 + z * (-1.0f / 720 + z * (1.0f / 40320)));
    const float sine = -1.0f / 6 + z * (1.0f / 120 + z * (-1.0f / 5040 + z * (1.0f / 362880)));
    const Vector direction = {1.0f + z * cosine, radians + radians * z * sine};
    return direction;
}

// Cosine and sine, to 2e-7.
INLINE Vector direction_of(Angle angle) {
    const uint32_t quarter = (angle + 0x20000000u) >> 30;
    const Vector small = direction_of_small(angle_to_radians(angle - (quarter << 30)));
    const float x = quarter & 1 ? -small.y : small.x;
    const float y = quarter & 1 ? small.x : small.y;
    const Vector direction = {quarter & 2 ? -x : x, quarter & 2 ? -y : y};
    return direction;
}

// atan(y / x) for x > 0, to 3e-7 (Abramowitz and Stegun, formula 4.4.49).
INLINE float arctangent(float y, float x) {
    const float rise = magnitude(y);
    const bool steep = rise > x;
    const float t = (steep ? x : rise) / (steep ? rise : x);
    const float z = t * t;
    const float high =
        -0.0752896400f + z * (0.0429096138f + z * (-0.0161657367f + z * 0.0028662257f));
    const float low = -0.3333314528f +
                      z * (0.1999355085f + z * (-0.1420889944f + z * (0.1065626393f + z * high)));
    const float flat = t + t * z * low;
    const float angle = steep ? PI_F / 2 - flat : flat;
    return y < 0.0f ? -angle : angle;
}

// The natural logarithm of a positive normal number, to a relative 3e-7.
INLINE float logarithm(float x) {
    // x = m 2^exponent with m between sqrt(1/2) and sqrt(2); then log m = 2 atanh((m-1)/(m+1)).
    const int32_t exponent = (int32_t)((float_to_bits(x) + 0x004AFB0Du) >> 23) - 127;
    const float m = float_from_bits(float_to_bits(x) - ((uint32_t)exponent << 23));
    const float t = (m - 1.0f) / (m + 1.0f);
    const float z = t * t;
    const float series = 2.0f + z * (2.0f / 3 + z * (2.0f / 5 + z * (2.0f / 7 + z * (2.0f / 9))));
    return (float)exponent * 0.693147181f + t * series;
}

// e^x to a relative 3e-7. x is held within +-60, so the result is always a normal number.
INLINE float exponential(float x) {
    const float bounded = within(x, -60.0f, 60.0f);
    const int32_t twos = nearest_integer(bounded * 1.44269504f, 100.0f);
    // ln 2 in two parts, the first with few enough bits to multiply exactly.
    const float r = (bounded - (float)twos * 0.693359375f) + (float)twos * 2.12194440e-4f;
    const float tail = 1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720 + r * (1.0f / 5040)));
    const float series = 1.0f + r * (1.0f + r * (1.0f / 2 + r * (1.0f / 6 + r * tail)));
    return series * float_from_bits((uint32_t)(twos + 127) << 23);
}

// base^exponent for base >= 0 and exponent > 0.
INLINE float power(float base, float exponent) {
    return settled(exponential(exponent * logarithm(at_least(base, 1e-30f))));
}
