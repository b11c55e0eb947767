// A log-linear histogram of durations. It has a fixed size, merges by addition, and gives quantiles
// to within 3%; count, sum, minimum and maximum are exact. All zero is empty.
#pragma once

#include <stdint.h>

enum {
    HISTOGRAM_SUB_BITS = 5,
    HISTOGRAM_RANGE_BITS = 40, // 18 minutes in nanoseconds; more shares the last bucket
    HISTOGRAM_BUCKETS = (HISTOGRAM_RANGE_BITS - HISTOGRAM_SUB_BITS + 1) << HISTOGRAM_SUB_BITS,
};

typedef struct {
    uint64_t count, sum, min, max;
    uint64_t buckets[HISTOGRAM_BUCKETS];
} Histogram;

unsigned histogram_bucket(uint64_t value);
void histogram_add(Histogram *histogram, uint64_t value);
void histogram_add_shares(Histogram *histogram, uint64_t total, uint64_t count); // equal ones
void histogram_merge(Histogram *into, const Histogram *from);

// `share` is from 0 (the minimum) to 1 (the maximum). NaN when empty.
double histogram_quantile(const Histogram *histogram, double share);
