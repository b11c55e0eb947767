#include <stdlib.h>

#include "base/histogram.h"
#include "check.h"

static int value_compare(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void quantiles_are_within_three_percent_of_the_sorted_values(void **state) {
    enum { COUNT = 20000 };
    static uint64_t values[COUNT];
    static Histogram histogram;
    uint64_t seed = 1;
    for (int i = 0; i < COUNT; i++) {
        values[i] = (uint64_t)exp(5 + 20 * random_unit(&seed));
        histogram_add(&histogram, values[i]);
    }
    qsort(values, COUNT, sizeof *values, value_compare);
    for (int percent = 1; percent < 100; percent++) {
        const int rank = COUNT / 100 * percent;
        const double exact = (double)values[rank - 1];
        assert_near(histogram_quantile(&histogram, percent / 100.0), exact, 0.03 * exact);
    }
    assert_near(histogram_quantile(&histogram, 0), (double)values[0], 0);
    assert_near(histogram_quantile(&histogram, 1), (double)values[COUNT - 1], 0);
}

static void merging_parts_equals_adding_all(void **state) {
    static Histogram whole;
    static Histogram parts[3];
    static Histogram merged;
    uint64_t seed = 2;
    for (int i = 0; i < 3000; i++) {
        const uint64_t value = (uint64_t)exp(40 * random_unit(&seed)); // some past the range
        histogram_add(&whole, value);
        histogram_add(&parts[random_below(&seed, 2)], value); // the third stays empty
    }
    for (int part = 0; part < 3; part++)
        histogram_merge(&merged, &parts[part]);
    assert_memory_equal(&merged, &whole, sizeof whole);
}

static void an_empty_histogram_has_no_quantile(void **state) {
    static Histogram empty;
    assert_true(isnan(histogram_quantile(&empty, 0.5)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantiles_are_within_three_percent_of_the_sorted_values),
        cmocka_unit_test(merging_parts_equals_adding_all),
        cmocka_unit_test(an_empty_histogram_has_no_quantile),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
