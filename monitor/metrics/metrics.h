// The metrics, declared once for the reports, the live views and comparisons.
#pragma once

#include "base/json.h"
#include "base/text.h"

// X(identifier, name for the viewer)
#define UNITS(X)                                                                                   \
    X(COUNT, "count")                                                                              \
    X(RATE, "rate")     /* a second */                                                             \
    X(RATIO, "ratio")   /* so many times */                                                        \
    X(SHARE, "share")   /* a plain quotient */                                                     \
    X(NUMBER, "number") /* in a unit that only its user knows */                                   \
    X(PERCENT, "percent")                                                                          \
    X(S, "s")                                                                                      \
    X(MS, "ms")                                                                                    \
    X(US, "us")                                                                                    \
    X(BYTES, "bytes")                                                                              \
    X(M, "m")     /* metres */                                                                     \
    X(MPS, "mps") /* metres a second */                                                            \
    X(ID, "id")   /* a number that names something */

#define UNIT_ENUMERATOR(ID, name) UNIT_##ID,
typedef enum { UNITS(UNIT_ENUMERATOR) } Unit;

extern const char *const unit_names[];

typedef enum { BETTER_LOWER = -1, BETTER_HIGHER = 1 } Direction;

typedef enum {
    KIND_RESULT, // exact, and a function of the scenario and seed alone
    KIND_EXACT,  // exact, but it depends on how the run is divided
    KIND_TIMING, // it varies from run to run
} MetricKind;

// X(identifier, name, unit, which way is better, kind, whether it only ever grows, whether it can
// decide a comparison)
#define METRICS(X)                                                                                 \
    X(COLLISIONS, "fleet.collisions", COUNT, LOWER, RESULT, COUNTER, true)                         \
    X(COLLISION_SHARE, "fleet.collided_world_share", SHARE, LOWER, RESULT, GAUGE, false)           \
    X(MIN_GAP, "fleet.min_gap_m", M, HIGHER, RESULT, GAUGE, true)                                  \
    X(MIN_TIME_TO_COLLISION, "fleet.min_time_to_collision_s", S, HIGHER, RESULT, GAUGE, false)     \
    X(RMS_GAP_ERROR, "fleet.rms_gap_error_m", M, LOWER, RESULT, GAUGE, true)                       \
    X(PEAK_GAP_ERROR, "fleet.peak_gap_error_m", M, LOWER, RESULT, GAUGE, false)                    \
    X(AMPLIFICATION, "fleet.max_amplification", SHARE, LOWER, RESULT, GAUGE, false)                \
    X(MAX_CROSS_TRACK, "fleet.max_cross_track_m", M, LOWER, RESULT, GAUGE, true)                   \
    X(RMS_ESTIMATE_ERROR, "fleet.rms_estimate_error_m", M, LOWER, RESULT, GAUGE, false)            \
    X(RMS_FIX_ERROR, "fleet.rms_fix_error_m", M, LOWER, RESULT, GAUGE, false)                      \
    X(FALLBACK, "fleet.fallback_s", S, LOWER, RESULT, COUNTER, false)                              \
    X(V2V_EXPECTED, "v2v.expected", COUNT, LOWER, RESULT, COUNTER, false)                          \
    X(V2V_DELIVERED, "v2v.delivered", COUNT, HIGHER, RESULT, COUNTER, false)                       \
    X(V2V_DROPPED, "v2v.dropped", COUNT, LOWER, RESULT, COUNTER, false)                            \
    X(V2V_IN_FLIGHT, "v2v.in_flight", COUNT, LOWER, RESULT, GAUGE, false)                          \
    X(V2V_LOSS, "v2v.loss_ratio", SHARE, LOWER, RESULT, GAUGE, false)                              \
    X(V2V_RANDOM_DROPS, "v2v.dropped_random", COUNT, LOWER, RESULT, COUNTER, false)                \
    X(V2V_BURST_DROPS, "v2v.dropped_burst", COUNT, LOWER, RESULT, COUNTER, false)                  \
    X(V2V_RANGE_DROPS, "v2v.dropped_range", COUNT, LOWER, RESULT, COUNTER, false)                  \
    X(V2V_OUTAGE_DROPS, "v2v.dropped_outage", COUNT, LOWER, RESULT, COUNTER, false)                \
    X(V2V_OVERTAKEN, "v2v.reordered", COUNT, LOWER, RESULT, COUNTER, false)                        \
    X(V2V_FALSIFIED, "v2v.falsified", COUNT, LOWER, RESULT, COUNTER, false)                        \
    X(V2V_MEAN_AGE, "v2v.mean_age_s", S, LOWER, RESULT, GAUGE, false)                              \
    X(V2V_PEAK_AGE, "v2v.peak_age_s", S, LOWER, RESULT, GAUGE, false)                              \
    X(V2V_STALE, "v2v.stale_s", S, LOWER, RESULT, COUNTER, false)                                  \
    X(DEPARTED, "traffic.departed", COUNT, HIGHER, RESULT, COUNTER, false)                         \
    X(HELD_BACK, "traffic.waiting_to_depart", COUNT, LOWER, RESULT, GAUGE, false)                  \
    X(ARRIVED, "traffic.arrived", COUNT, HIGHER, RESULT, COUNTER, true)                            \
    X(MEAN_SPEED, "traffic.mean_speed_mps", MPS, HIGHER, RESULT, GAUGE, true)                      \
    X(MEAN_TRIP, "traffic.mean_trip_s", S, LOWER, RESULT, GAUGE, true)                             \
    X(MAX_WAIT, "traffic.max_wait_s", S, LOWER, RESULT, GAUGE, true)                               \
    X(RED_LIGHTS_RUN, "traffic.red_lights_run", COUNT, LOWER, RESULT, COUNTER, true)               \
    X(GRIDLOCKS, "traffic.gridlocks", COUNT, LOWER, RESULT, GAUGE, true)                           \
    X(LANE_CHANGES, "traffic.lane_changes", COUNT, LOWER, RESULT, COUNTER, false)                  \
    X(WRONG_LANE_TURNS, "traffic.wrong_lane_turns", COUNT, LOWER, RESULT, COUNTER, false)          \
    X(THROUGHPUT, "throughput.vehicle_steps_per_s", RATE, HIGHER, TIMING, GAUGE, true)             \
    X(REALTIME_FACTOR, "throughput.realtime_factor", RATIO, HIGHER, TIMING, GAUGE, false)          \
    X(WALL, "time.wall_s", S, LOWER, TIMING, GAUGE, false)                                         \
    X(STARTUP, "time.startup_s", S, LOWER, TIMING, GAUGE, false)                                   \
    X(TICK_P50, "tick.p50_ms", MS, LOWER, TIMING, GAUGE, true)                                     \
    X(TICK_P99, "tick.p99_ms", MS, LOWER, TIMING, GAUGE, false)                                    \
    X(TICK_MAX, "tick.max_ms", MS, LOWER, TIMING, GAUGE, false)                                    \
    X(TICK_WORK_P50, "tick.work_p50_ms", MS, LOWER, TIMING, GAUGE, false)                          \
    X(TICK_WORK_P99, "tick.work_p99_ms", MS, LOWER, TIMING, GAUGE, false)                          \
    X(TICK_WORK_MAX, "tick.work_max_ms", MS, LOWER, TIMING, GAUGE, false)                          \
    X(TICK_MISSED, "tick.missed", COUNT, LOWER, TIMING, COUNTER, true)                             \
    X(DEVICE_BUSY, "device.busy_percent", PERCENT, HIGHER, TIMING, GAUGE, false)                   \
    X(LAUNCH_P50, "device.launch_p50_ms", MS, LOWER, TIMING, GAUGE, false)                         \
    X(LAUNCH_P99, "device.launch_p99_ms", MS, LOWER, TIMING, GAUGE, false)                         \
    X(BATCHES, "transport.batches", COUNT, LOWER, EXACT, COUNTER, false)                           \
    X(CONTACT_BATCHES, "transport.contact_batches", COUNT, LOWER, EXACT, COUNTER, false)           \
    X(BYTES, "transport.bytes", BYTES, LOWER, EXACT, COUNTER, false)                               \
    X(LOST, "transport.lost", COUNT, LOWER, EXACT, COUNTER, true)                                  \
    X(LATENCY_P50, "latency.p50_ms", MS, LOWER, TIMING, GAUGE, false)                              \
    X(LATENCY_P99, "latency.p99_ms", MS, LOWER, TIMING, GAUGE, false)                              \
    X(QUEUE_MAX_DEPTH, "queue.max_depth", COUNT, LOWER, TIMING, GAUGE, false)                      \
    X(CPU_SECONDS, "cpu.seconds", S, LOWER, TIMING, COUNTER, true)                                 \
    X(CPU_PERCENT, "cpu.percent", PERCENT, LOWER, TIMING, GAUGE, false)                            \
    X(PEAK_THREADS, "cpu.peak_threads", COUNT, LOWER, TIMING, GAUGE, false)                        \
    X(PEAK_MEMORY, "memory.peak_bytes", BYTES, LOWER, TIMING, GAUGE, true)                         \
    X(PEAK_HEAP, "memory.peak_heap_bytes", BYTES, LOWER, TIMING, GAUGE, false)

#define METRIC_ENUMERATOR(ID, ...) METRIC_##ID,
typedef enum { METRICS(METRIC_ENUMERATOR) METRIC_COUNT } Metric;

typedef struct {
    const char *name;
    Unit unit;
    Direction better;
    MetricKind kind;
    bool counts, decides;
} MetricSpec;

extern const MetricSpec metric_specs[METRIC_COUNT];

// A user's own metric is a result, whose direction only its report knows. Any other name that is
// not in the table is a timing. Neither decides.
MetricSpec metric_find(const char *name);

// What a metric is, in a word, where its name would mislead; otherwise "".
const char *metric_label(const char *name);
// For a person: the name, and any label, as in "tick.p50_ms (lateness)".
Text metric_caption(const char *name);

// Marks each as not measured.
void metrics_clear(double values[METRIC_COUNT]);
// From a report or a live sample; NaN if it is absent.
double metric_in(const json_t *report, Metric metric);
void metric_set(json_t *report, Metric metric, double value);

// For a person: "54.3 M/s", "412 us"; "-" for NaN.
Text unit_format(Unit unit, double value);
