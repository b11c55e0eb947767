// Against the C library in double precision, to the accuracy that the header states.

#include "agents/math/arithmetic.h"
#include "check.h"

enum { CASES = 200000 };

static void sine_and_cosine_hold_all_round_the_circle(void **state) {
    uint64_t seed = 1;
    for (int i = 0; i < CASES; i++) {
        const Angle angle = i < 8 ? (Angle)i << 29 : (Angle)(random_unit(&seed) * 0x1p32);
        const Vector direction = direction_of(angle);
        assert_near(direction.x, cos(angle * (2 * M_PI / 0x1p32)), 3e-7);
        assert_near(direction.y, sin(angle * (2 * M_PI / 0x1p32)), 3e-7);
    }
}

static void arctangent_holds_at_every_slope(void **state) {
    uint64_t seed = 2;
    for (int i = 0; i < CASES; i++) {
        const float y = (float)((random_unit(&seed) - 0.5) * exp(12 * random_unit(&seed) - 6));
        const float x = (float)exp(12 * random_unit(&seed) - 6);
        assert_near(arctangent(y, x), atan2((double)y, (double)x), 3e-7);
    }
}

static void logarithm_and_exponential_hold_over_their_range(void **state) {
    uint64_t seed = 3;
    for (int i = 0; i < CASES; i++) {
        const float x = (float)((i % 2 ? 120 : 2) * (random_unit(&seed) - 0.5));
        const double grown = exp((double)x);
        assert_near(exponential(x), grown, 3e-7 * grown);
        const double shrunk = log((double)(float)grown);
        assert_near(logarithm((float)grown), shrunk, 3e-7 * fabs(shrunk));
    }
    assert_near(power(0, 4), 0, 0);
    assert_near(power(0.5f, 4), 0.0625, 1e-7);
}

static void clamps_pass_nan_on_but_conversion_does_not(void **state) {
    assert_true(isnan(within(NAN, -1, 1)));
    assert_true(isnan(settled(NAN)));
    assert_int_equal(nearest_integer(NAN, 100), -100);
    assert_int_equal(nearest_integer(1e30f, 100), 100);
    assert_int_equal(nearest_integer(-2.6f, 100), -3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sine_and_cosine_hold_all_round_the_circle),
        cmocka_unit_test(arctangent_holds_at_every_slope),
        cmocka_unit_test(logarithm_and_exponential_hold_over_their_range),
        cmocka_unit_test(clamps_pass_nan_on_but_conversion_does_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
