// Samples over time, in constant space: when full, neighbours merge and the stride doubles.
#pragma once

#include "base/json.h"

// X(name, how neighbouring samples merge)
#define SERIES_COLUMNS(X)                                                                          \
    X(t_s, LAST) /* wall time since the launch */                                                  \
    X(ticks, LAST)                                                                                 \
    X(missed, LAST)                                                                                \
    X(cpu_percent, MEAN)                                                                           \
    X(memory_bytes, PEAK)                                                                          \
    X(anonymous_bytes, PEAK)                                                                       \
    X(heap_bytes, PEAK)                                                                            \
    X(threads, PEAK)                                                                               \
    X(queue_depth, PEAK)                                                                           \
    X(tick_mean_ms, PEAK)                                                                          \
    X(latency_mean_ms, PEAK)

#define SAMPLE_MEMBER(name, merge) double name;
typedef struct {
    SERIES_COLUMNS(SAMPLE_MEMBER)
} Sample;

enum { SERIES_CAPACITY = 128 };

// All zero is empty.
typedef struct {
    Sample samples[SERIES_CAPACITY];
    size_t count;
    unsigned halvings;
    size_t merged; // into the last sample so far
} Series;

void series_add(Series *series, Sample sample);
json_t *series_to_json(const Series *series);
