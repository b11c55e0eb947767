// The native backend: agents/ compiled as C, working in place on the host's arrays.

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "gpu/shard.h"

// One binary for every x86-64, with wide vectors where the processor has them.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__)
#define FOR_EACH_PROCESSOR __attribute__((target_clones("avx2", "default")))
#else
#define FOR_EACH_PROCESSOR __attribute__((noinline)) // so that profiles name it
#endif

// The model is passed by value so that the compiler knows that no store can change it.
FOR_EACH_PROCESSOR static void fleet_step(const Model model, const Fleet fleet,
                                          const Launch launch) {
    part_step(&model, fleet, launch, 0, 1);
}

static bool native_launch(Shard *shard, Launch launch, int kernel, Error *error) {
    const uint64_t began_ns = clock_now_ns();
    fleet_step(shard->data.model, shard->data.fleet, launch);
    if (shard->options.kernel_times)
        histogram_add(&shard->options.kernel_times[kernel], clock_now_ns() - began_ns);
    return true;
}

static bool native_open(Shard *shard, Error *error) {
    return true;
}

static bool native_load(Shard *shard, Error *error) {
    shard->can_leap = true;
    shard->lanes_launched = (size_t)shard_tiles(shard->data.shape) * TILE_LANES;
    return true;
}

static bool native_copy(Shard *shard, Buffer buffer, size_t offset, size_t size, bool to_host,
                        Error *error) {
    return true;
}

static bool native_time_copies(Shard *shard, size_t size, int count, Histogram *times,
                               Error *error) {
    char *halves = memory_allocate_resident(2, size);
    for (int copy = 0; copy < count; copy++) {
        const uint64_t began_ns = clock_now_ns();
        memcpy(halves + size, halves, size);
        __asm__ volatile("" : : "r"(halves) : "memory"); // or the copy would be optimised away
        histogram_add(times, clock_now_ns() - began_ns);
    }
    free(halves);
    return true;
}

static void native_release(Shard *shard) {
}

const ShardBackend native_backend = {native_open, native_load,        native_release, native_launch,
                                     native_copy, native_time_copies, native_release};
