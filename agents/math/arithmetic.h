// Elementary functions from basic operations, since no two maths libraries round alike.
#pragma once

#include "agents/math/portable.h"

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

// Choices by a mask of all ones (`a`) or all zeros. Both sides are worked out first: with a bare
// `?:`, gcc loads each only when it is chosen, and then cannot vectorise the loop.
INLINE uint32_t choose_uint32_t(uint32_t mask, uint32_t a, uint32_t b) {
    return (int32_t)mask < 0 ? a : b;
}

INLINE int32_t choose_int32_t(uint32_t mask, int32_t a, int32_t b) {
    return (int32_t)mask < 0 ? a : b;
}

INLINE float choose_float(uint32_t mask, float a, float b) {
    return (int32_t)mask < 0 ? a : b;
}

INLINE uint32_t mask_of(bool condition) {
    return -(uint32_t)condition;
}

// For states that decay: denormals are slow on a CPU, and a GPU may flush them.
INLINE float settled(float x) {
    return magnitude(x) < 1e-9f ? 0.0f : x;
}

// Within +-limit even for NaN, so that a conversion to an integer is defined.
INLINE float convertible(float x, float limit) {
    const float above = x > -limit ? x : -limit;
    return above < limit ? above : limit;
}

INLINE int32_t nearest_integer(float x, float limit) {
    const float bounded = convertible(x, limit);
    const float rounding =
        float_from_bits((float_to_bits(bounded) & 0x80000000u) | float_to_bits(0.5f));
    return (int32_t)(bounded + rounding);
}

// From -pi to pi.
INLINE float angle_to_radians(Angle angle) {
    return (float)(int32_t)angle * RADIANS_PER_ANGLE;
}

// For turns of up to a quarter circle either way.
INLINE Angle angle_from_radians(float radians) {
    return (Angle)(int32_t)convertible(radians * (1.0f / RADIANS_PER_ANGLE), 1073741824.0f);
}

// Cosine and sine by their Taylor series, to 1e-7 for |radians| <= pi/4.
INLINE Vector direction_of_small(float radians) {
    const float z = radians * radians;
    const float cosine = -1.0f / 2 + z * (1.0f / 24 + z * (-1.0f / 720 + z * (1.0f / 40320)));
    const float sine = -1.0f / 6 + z * (1.0f / 120 + z * (-1.0f / 5040 + z * (1.0f / 362880)));
    const Vector direction = {1.0f + z * cosine, radians + radians * z * sine};
    return direction;
}

// Cosine and sine, to 3e-7: minimax polynomials over half a turn, negated for the other half.
INLINE Vector direction_of(Angle angle) {
    const uint32_t flip = (angle + 0x40000000u) & 0x80000000u;
    const float r = angle_to_radians(angle ^ flip);
    const float z = r * r;
    const float cosine =
        -4.999993229e-1f + z * (4.166398944e-2f + z * (-1.385592709e-3f + z * 2.319438420e-5f));
    const float sine =
        -1.666665710e-1f + z * (8.333017290e-3f + z * (-1.980661509e-4f + z * 2.600054539e-6f));
    const Vector direction = {float_from_bits(float_to_bits(1.0f + z * cosine) ^ flip),
                              float_from_bits(float_to_bits(r + r * z * sine) ^ flip)};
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
