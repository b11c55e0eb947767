// The metrics, declared once for the reports, the live views and comparisons.
#pragma once

#include "base/json.h"
#include "base/text.h"

typedef enum {
    UNIT_COUNT,
    UNIT_RATE,
    UNIT_RATIO,
    UNIT_PERCENT,
    UNIT_S,
    UNIT_MS,
    UNIT_US,
    UNIT_BYTES,
    UNIT_M,
    UNIT_ID
} Unit;

typedef enum { BETTER_LOWER = -1, BETTER_NEITHER = 0, BETTER_HIGHER = 1 } Direction;

typedef enum {
    KIND_RESULT,   // exact, and a function of the scenario and seed alone
    KIND_EXACT,    // exact, but it depends on how the run is divided
    KIND_TIMING,   // it varies from run to run
    KIND_DECIDING, // a timing that can decide a comparison's verdict
} MetricKind;

// X(identifier, name, unit, which way is better, kind)
#define METRICS(X)                                                                                 \
    X(COLLISIONS, "fleet.collisions", COUNT, LOWER, RESULT)                                        \
    X(MIN_GAP, "fleet.min_gap_m", M, HIGHER, RESULT)                                               \
    X(RMS_GAP_ERROR, "fleet.rms_gap_error_m", M, LOWER, RESULT)                                    \
    X(MAX_CROSS_TRACK, "fleet.max_cross_track_m", M, LOWER, RESULT)                                \
    X(V2V_EXPECTED, "v2v.expected", COUNT, NEITHER, RESULT)                                        \
    X(V2V_DELIVERED, "v2v.delivered", COUNT, NEITHER, RESULT)                                      \
    X(V2V_DROPPED, "v2v.dropped", COUNT, NEITHER, RESULT)                                          \
    X(V2V_IN_FLIGHT, "v2v.in_flight", COUNT, NEITHER, RESULT)                                      \
    X(THROUGHPUT, "throughput.vehicle_steps_per_s", RATE, HIGHER, DECIDING)                        \
    X(REALTIME_FACTOR, "throughput.realtime_factor", RATIO, HIGHER, TIMING)                        \
    X(WALL, "time.wall_s", S, LOWER, TIMING)                                                       \
    X(STARTUP, "time.startup_s", S, LOWER, TIMING)                                                 \
    X(TICK_P50, "tick.p50_ms", MS, LOWER, DECIDING)                                                \
    X(TICK_P99, "tick.p99_ms", MS, LOWER, TIMING)                                                  \
    X(TICK_MAX, "tick.max_ms", MS, LOWER, TIMING)                                                  \
    X(TICK_MISSED, "tick.missed", COUNT, LOWER, TIMING)                                            \
    X(DEVICE_BUSY, "device.busy_percent", PERCENT, NEITHER, TIMING)                                \
    X(LAUNCH_P50, "device.launch_p50_ms", MS, LOWER, TIMING)                                       \
    X(LAUNCH_P99, "device.launch_p99_ms", MS, LOWER, TIMING)                                       \
    X(BATCHES, "transport.batches", COUNT, NEITHER, EXACT)                                         \
    X(BYTES, "transport.bytes", BYTES, NEITHER, EXACT)                                             \
    X(LOST, "transport.lost", COUNT, LOWER, EXACT)                                                 \
    X(LATENCY_P50, "latency.p50_ms", MS, LOWER, TIMING)                                            \
    X(LATENCY_P99, "latency.p99_ms", MS, LOWER, TIMING)                                            \
    X(QUEUE_MAX_DEPTH, "queue.max_depth", COUNT, LOWER, TIMING)                                    \
    X(CPU_SECONDS, "cpu.seconds", S, LOWER, DECIDING)                                              \
    X(CPU_PERCENT, "cpu.percent", PERCENT, NEITHER, TIMING)                                        \
    X(PEAK_THREADS, "cpu.peak_threads", COUNT, NEITHER, TIMING)                                    \
    X(PEAK_MEMORY, "memory.peak_bytes", BYTES, LOWER, DECIDING)                                    \
    X(PEAK_HEAP, "memory.peak_heap_bytes", BYTES, LOWER, TIMING)

#define METRIC_ENUMERATOR(ID, ...) METRIC_##ID,
typedef enum { METRICS(METRIC_ENUMERATOR) METRIC_COUNT } Metric;

typedef struct {
    const char *name;
    Unit unit;
    Direction better;
    MetricKind kind;
} MetricSpec;

extern const MetricSpec metric_specs[METRIC_COUNT];

// From a report or a live sample; NaN if it is absent.
double metric_in(const json_t *report, Metric metric);

// For a person: "54.3 M/s", "412 us"; "-" for NaN.
Text unit_format(Unit unit, double value);
