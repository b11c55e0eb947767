#include "base/histogram.h"

#include <math.h>
#include <sys/param.h>

enum { SUB_BUCKETS = 1 << HISTOGRAM_SUB_BITS };

unsigned histogram_bucket(uint64_t value) {
    if (value < SUB_BUCKETS)
        return (unsigned)value;
    const unsigned shift = 63 - (unsigned)__builtin_clzll(value) - HISTOGRAM_SUB_BITS;
    const unsigned bucket = shift * SUB_BUCKETS + (unsigned)(value >> shift);
    return MIN(bucket, HISTOGRAM_BUCKETS - 1);
}

static double bucket_start(unsigned bucket) {
    if (bucket < SUB_BUCKETS)
        return bucket;
    return ldexp(SUB_BUCKETS + bucket % SUB_BUCKETS, (int)(bucket / SUB_BUCKETS) - 1);
}

void histogram_add_shares(Histogram *histogram, uint64_t total, uint64_t count) {
    const uint64_t value = total / count;
    histogram->min = histogram->count ? MIN(histogram->min, value) : value;
    histogram->max = MAX(histogram->max, value);
    histogram->count += count;
    histogram->sum += total;
    histogram->buckets[histogram_bucket(value)] += count;
}

void histogram_add(Histogram *histogram, uint64_t value) {
    histogram_add_shares(histogram, value, 1);
}

void histogram_merge(Histogram *into, const Histogram *from) {
    if (!from->count)
        return;
    into->min = into->count ? MIN(into->min, from->min) : from->min;
    into->max = MAX(into->max, from->max);
    into->count += from->count;
    into->sum += from->sum;
    const unsigned last = histogram_bucket(from->max);
    for (unsigned bucket = histogram_bucket(from->min); bucket <= last; bucket++)
        into->buckets[bucket] += from->buckets[bucket];
}

double histogram_quantile(const Histogram *histogram, double share) {
    if (!histogram->count)
        return NAN;
    if (share <= 0)
        return (double)histogram->min;
    double rank = share * (double)histogram->count;
    for (unsigned bucket = histogram_bucket(histogram->min); bucket < HISTOGRAM_BUCKETS; bucket++) {
        const double count = (double)histogram->buckets[bucket];
        if (share < 1 && rank <= count) {
            const double start = bucket_start(bucket);
            const double value = start + (bucket_start(bucket + 1) - start) * rank / count;
            return fmin(fmax(value, (double)histogram->min), (double)histogram->max);
        }
        rank -= count;
    }
    return (double)histogram->max;
}
