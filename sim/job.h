// A scenario reduced to what workers need. The launcher leaves it in the run's folder, so that the
// user's files are read once, by one process.
#pragma once

#include "comms/plan.h"
#include "gpu/shard.h"
#include "sim/route.h"

typedef struct {
    Model model;
    Plan plan;
    Route route;
    Knot *knots;
    double initial_speed;
    double initial_pitch_m; // from one car's centre to the next
    int32_t ticks;
    double tick_s;
    bool realtime;

    Backend backend;
    int device;
    int cpu_threads; // for each worker, on a CPU device
    bool recording;
    bool monitoring; // off only to measure what it costs
    bool profile_kernels, profile_functions, profile_memory, tracing;
} Job;

static inline bool job_is_profiled(const Job *job) {
    return job->profile_kernels || job->profile_functions || job->profile_memory || job->tracing;
}

// The file is the structs as they lie in memory: only this same binary reads it, on this host.
bool job_save(const Job *job, const char *folder, Error *error);
bool job_load(Job *job, const char *folder, Error *error);
void job_free(Job *job);
