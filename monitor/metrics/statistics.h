// Statistics for comparing two sets of runs: by ranks, or by the differences within pairs.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define SIGNIFICANCE 0.05

// Ascending, after values_sort.
typedef struct {
    double *of;
    size_t count;
} Values;

void values_sort(Values values);

// Linear between neighbours; NaN with none.
double values_quantile(Values values, double share);

// The two-sided p-value of the Mann-Whitney test, with mid-ranks for ties: twice the smaller tail.
// It is exact up to about 70 runs a side, and beyond that from the normal approximation.
double mann_whitney_p(Values a, Values b);

typedef struct {
    double low, high;
} Interval;

// The Hodges-Lehmann 95% interval of b / a, or of b - a. NaN if there are too few values for one.
Interval shift_interval(Values a, Values b, bool as_ratio);

typedef struct {
    double mean, p;
    Interval interval; // at 95%
} TrimmedMean;

// Tukey and McLaughlin's two-sided test that differences centre on 0, with Yuen's standard error. A
// fifth of them is trimmed from each end, but with fewer than seven it is Student's paired test. A
// test of ranks could confirm nothing from so few. With one, p is 1 and the interval NaN.
TrimmedMean trimmed_mean_test(Values differences);

// Holm's correction, in place, for testing `count` things at once.
void holm_adjust(double *p, size_t count);

// The smallest p-value that so many runs could give.
double least_possible_p(size_t a_count, size_t b_count);

// Wilson's 95% interval for a probability, from so many `hits` in so many `trials`.
Interval proportion_interval(double hits, double trials);
