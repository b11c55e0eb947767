// How a job is run: where, on which clock, and what is watched. None of it changes a result, and a
// simulation inside another program leaves all of it as zeros or defaults.
#pragma once

#include "gpu/devices.h"
#include "gpu/shard.h"

// How one host steps its cars.
typedef struct {
    Backend backend;
    DeviceSet devices; // for OpenCL; workers take them in turn
    int cpu_threads;   // for each worker, natively or on a CPU device
} Engine;

static inline int engine_device(const Engine *engine, int32_t worker) {
    return engine->devices.count ? engine->devices.of[worker % engine->devices.count] : -1;
}

typedef struct {
    bool realtime;
    bool is_backend_free;                // the scenario names neither a backend nor a device
    bool is_managed;                     // by a program that drives no car, for which the run waits
    double timeout_s, program_timeout_s; // 0 for none
    int32_t hosts, rank; // the latter, and the engine, are of the host that has this copy
    Engine engine;
    uint32_t kernel_features; // to build, which may be more than this job uses
    int32_t replayed_cars;    // the first so many of the first world
    int32_t first_tick;       // from a checkpoint, or 0
    int32_t checkpoint_ticks; // from one to the next, or 0 to save none
    bool recording, lists_trips;
    int32_t recorded_links, recorded_beams; // of each car
    bool monitoring;                        // off only to measure what it costs
    bool profile_kernels, profile_functions, profile_memory, tracing;
} RunOptions;
