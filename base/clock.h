// Monotonic time, which every process of one host shares.
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)
#define CLOCK_NEVER UINT64_MAX

static inline uint64_t clock_from_timespec(struct timespec time) {
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

static inline struct timespec clock_to_timespec(uint64_t ns) {
    return (struct timespec){.tv_sec = (time_t)(ns / NS_PER_S), .tv_nsec = (long)(ns % NS_PER_S)};
}

static inline uint64_t clock_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return clock_from_timespec(now);
}

// The time of day, to the millisecond.
static inline double clock_unix_s(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const uint64_t milliseconds = clock_from_timespec(now) / NS_PER_MS;
    return (double)milliseconds / 1e3;
}

static inline uint64_t clock_thread_cpu_ns(void) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return clock_from_timespec(used);
}

// Time for which this process has been running, so that a pause of a whole run uses up no time
// limit. Advance it more often than once a second. All zero to begin with.
typedef struct {
    uint64_t read_ns, awake_ns;
} AwakeClock;

static inline void awake_clock_advance(AwakeClock *clock) {
    const uint64_t now_ns = clock_now_ns();
    const uint64_t passed_ns = clock->read_ns ? now_ns - clock->read_ns : 1;
    clock->awake_ns += passed_ns < NS_PER_S ? passed_ns : NS_PER_S;
    clock->read_ns = now_ns;
}

// Negative if `to_ns` is the earlier.
static inline double clock_seconds_between(uint64_t from_ns, uint64_t to_ns) {
    return (double)(int64_t)(to_ns - from_ns) / 1e9;
}
