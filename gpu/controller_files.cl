// What users' controller files are compiled with. They follow this in the kernel's text.
#ifdef HAS_CONTROLLER_FILES

#pragma clang diagnostic error "-Wreturn-type"
#pragma clang diagnostic error "-Wimplicit-function-declaration"
#pragma clang diagnostic error "-Wuninitialized"
#pragma clang diagnostic error "-Warray-bounds"

#define GAIN(name, usual) // the host has read these

// C's functions from our own, which give the same bits on every device and vectorise. A driver's do
// neither.
INLINE Vector file_direction(float radians) {
    const float turns = radians * (0.5f / PI_F);
    const float part = turns - (float)nearest_integer(turns, 1e9f);
    const Vector direction =
        direction_of(2 * (Angle)nearest_integer(part * 2147483648.0f, 1073741824.0f));
    const Vector checked = {direction.x + (radians - radians), direction.y + (radians - radians)};
    return checked; // NaN unless the angle is finite
}

INLINE float file_log(float x) {
    return x == INFINITY ? x
           : x > 0.0f    ? logarithm(at_least(x, 1e-37f))
           : x == 0.0f   ? -INFINITY
                         : NAN;
}

INLINE float file_exp(float x) {
    return x < -60.0f ? 0.0f : x > 60.0f ? INFINITY : exponential(x);
}

INLINE float file_min(float a, float b) {
    return a < b || b != b ? a : b;
}

INLINE float file_max(float a, float b) {
    return a > b || b != b ? a : b;
}

INLINE float file_pow(float base, float exponent) {
    const int32_t whole = nearest_integer(exponent, 1e9f);
    const float size = exponent == 0.0f ? 1.0f : file_exp(exponent * file_log(magnitude(base)));
    return base >= 0.0f ? size : (float)whole != exponent ? NAN : whole & 1 ? -size : size;
}

INLINE float file_atan2(float y, float x) {
    const float angle = arctangent(y, at_least(magnitude(x), 1e-30f));
    return x >= 0.0f ? angle : (y < 0.0f ? -PI_F : PI_F) - angle;
}

#undef sin
#undef cos
#undef atan
#undef atan2
#undef exp
#undef log
#undef pow
#undef tanh
#undef fmin
#undef fmax
#define sin(radians) (file_direction(radians).y)
#define cos(radians) (file_direction(radians).x)
#define atan(x) arctangent(x, 1.0f)
#define atan2 file_atan2
#define exp file_exp
#define log file_log
#define pow file_pow
#define tanh(x) (1.0f - 2.0f / (exponential(2.0f * (x)) + 1.0f))
#define fmin file_min
#define fmax file_max
#define sinf sin
#define cosf cos
#define atanf atan
#define atan2f atan2
#define expf exp
#define logf log
#define powf pow
#define tanhf tanh
#define fminf fmin
#define fmaxf fmax
#define fabsf magnitude
#define sqrtf(x) sqrt((float)(x))
#define floorf floor
#define ceilf ceil
#define roundf round
#define copysignf copysign

#endif
