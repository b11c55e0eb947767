// A scenario reduced to what workers need. The launcher leaves it in the run's folder, so that the
// user's files are read once, by one process.
#pragma once

#include "comms/plan.h"
#include "gpu/devices.h"
#include "gpu/shard.h"
#include "sim/zones.h"

enum { MAX_EXTERNAL_CARS = 1000 };

// A car that the scenario sets apart from the rest.
typedef struct {
    int32_t position;
    double extra_gaps_m; // at the start: over the usual, summed over this car and those behind it
    CarModel model;
} Exception;

typedef struct {
    Model model;
    Plan plan;
    Route route;
    Zones zones;
    Knot *knots;
    Schedule *outages;
    Lie *lies;
    Exception *exceptions; // by position
    int32_t exception_count;
    char *controller_files; // as text for the kernel
    int32_t controller_files_size;
    bool has_external_cars, leader_is_external;
    double program_timeout_s; // 0 for none
    double initial_speed;
    double initial_pitch_m; // from one car's centre to the next
    int32_t ticks;
    double tick_s, step_s;
    bool realtime;

    Backend backend;
    DeviceSet devices;        // for OpenCL; workers take them in turn
    uint32_t kernel_features; // to build, which may be more than this job uses
    int cpu_threads;          // for each worker, on a CPU device
    bool recording;
    int32_t recorded_links; // of each car
    bool monitoring;        // off only to measure what it costs
    bool profile_kernels, profile_functions, profile_memory, tracing;
} Job;

static inline bool job_is_profiled(const Job *job) {
    return job->profile_kernels || job->profile_functions || job->profile_memory || job->tracing;
}

// Otherwise workers are spared the route's `points`.
static inline bool job_needs_points(const Job *job) {
    return model_uses(&job->model, FEATURE_OUTLINES) || job->has_external_cars;
}

static inline int job_device(const Job *job, int32_t worker) {
    return job->devices.count ? job->devices.of[worker % job->devices.count] : -1;
}

// What a worker's shard is opened with.
static inline ShardOptions job_shard_options(const Job *job, int32_t worker) {
    return (ShardOptions){.backend = job->backend,
                          .device = job_device(job, worker),
                          .features = job->kernel_features,
                          .controller_files =
                              job->controller_files_size ? job->controller_files : NULL};
}

const CarModel *job_car_model(const Job *job, int32_t position);
bool job_car_is_external(const Job *job, int32_t position);
bool job_car_follows(const Job *job, int32_t position);

// From the last car's centre to this one's, at the start.
double job_starting_distance_m(const Job *job, int32_t position);

// The file is the structs as they lie in memory: only this same binary reads it, on this host.
#define JOB_FILE "job"
bool job_save(const Job *job, const char *path, Error *error);
bool job_load(Job *job, const char *path, Error *error);
void job_free(Job *job);
