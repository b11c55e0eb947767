// A scenario reduced to what workers need. The launcher leaves it in the run's folder, so that the
// user's files are read once, by one process.
#pragma once

#include <math.h>
#include <stdio.h>

#include "comms/topology/nodes.h"
#include "comms/topology/plan.h"
#include "sim/city/city.h"
#include "sim/core/run_options.h"
#include "sim/network/network.h"
#include "sim/obstacles/wall_index.h"
#include "sim/road/zones.h"

enum { MAX_TICKS = INT32_MAX - 1, MAX_EXTERNAL_CARS = 1000 };

// SI units. The gain is 0 for a car that has none.
typedef struct {
    double gain, dead_band, lag_s;
    double ohms, volts_per_speed;
} Motor;

// All that a car has besides its CarModel.
typedef struct {
    char model_name[16];
    QfParts parts;
    QfLidarModel lidar;
    double lidar_fov;
    Motor motor;
    double accelerometer_noise;
} Equipment;

// A car that the scenario sets apart from the rest.
typedef struct {
    int32_t position;
    double initial_speed;
    double initial_gap_m; // NaN for `even`, until that is worked out
    double extra_gaps_m;  // at the start: over the usual, summed over this car and those behind it
    CarModel model;
    Equipment equipment;
    bool has_pose; // at which it starts
    Pose pose;
    int32_t anchor; // the waypoint from which that is held
} Exception;

typedef struct {
    Model model;
    Equipment equipment; // of a car that is no exception
    Plan plan;
    Route route;
    Zones zones;
    RoadNetwork network;
    City city;
    WallIndex walls;
    QfFan *beam_directions;
    Knot *knots;
    Schedule *outages;
    Lie *lies;
    Exception *exceptions; // by position
    int32_t exception_count;
    char *controller_files; // as text for the kernel
    int32_t controller_files_size;
    bool has_external_cars, leader_is_external;
    int32_t *listened; // cars for which a program listens without driving them, in ascending order
    int32_t listened_count;
    double initial_speed;
    double initial_pitch_m; // from one car's centre to the next
    uint32_t first_world;   // the number of the world at index 0, which decides its random numbers
    int32_t ticks;
    double tick_s, step_s;

    RunOptions run;
} Job;

static inline bool job_is_profiled(const Job *job) {
    return job->run.profile_kernels || job->run.profile_functions || job->run.profile_memory ||
           job->run.tracing;
}

static inline bool job_has_programs(const Job *job) {
    return job->has_external_cars || job->listened_count || job->run.is_managed;
}

// Otherwise workers are spared the route's `points`.
static inline bool job_needs_points(const Job *job) {
    return model_uses(&job->model, FEATURE_OUTLINES | QF_FEATURE_NETWORK | QF_FEATURE_WALLS) ||
           job->has_external_cars || job->run.replayed_cars;
}

// At once.
static inline int32_t job_car_count(const Job *job) {
    return qf_in_city(&job->model) ? job->city.expected_cars
                                   : job->plan.worlds * job->plan.topology.vehicles;
}

// What a worker's shard is opened with.
static inline ShardOptions job_shard_options(const Job *job, int32_t worker) {
    return (ShardOptions){.backend = job->run.engine.backend,
                          .device = engine_device(&job->run.engine, worker),
                          .threads = job->run.engine.cpu_threads,
                          .features = job->run.kernel_features,
                          .controller_files =
                              job->controller_files_size ? job->controller_files : NULL};
}

static inline bool job_has_controller_files(const Job *job) {
    return (job->model.features | job->run.kernel_features) & FEATURE_FILES;
}

// A device or a controller file asks for OpenCL as much as naming the backend does.
static inline bool job_may_go_native(const Job *job) {
    return job->run.is_backend_free && !job_has_controller_files(job);
}

static inline Spread job_spread(const Job *job) {
    return (Spread){job->plan.workers, job->run.hosts};
}

// For how long a worker, or a link between hosts, may be silent; 0 for any time.
double job_worker_timeout_s(const Job *job);
double job_start_timeout_s(const Job *job); // for the building of a kernel
double job_host_timeout_s(const Job *job);

int32_t job_replayed_cars_of(const Job *job, int32_t worker);

const Exception *job_exception(const Job *job, int32_t position); // NULL for a car like the rest
const CarModel *job_car_model(const Job *job, int32_t position);
const Equipment *job_equipment(const Job *job, int32_t position);
double job_initial_speed(const Job *job, int32_t position);
bool job_car_is_external(const Job *job, int32_t position);
bool job_car_is_listened(const Job *job, int32_t position);
bool job_car_follows(const Job *job, int32_t position);

// The gap less its controller's steady one. NaN for a car that follows none.
INLINE float job_gap_error_m(const Job *job, int32_t position, const FollowerModel *follower,
                             float gap_m, float speed) {
    return job_car_follows(job, position)
               ? gap_m - follower_spacing(follower, speed, follower->controller == CONTROLLER_IDM)
               : NAN;
}

// For an Order. The kernel applies the car's own limits; this only keeps within a float's range.
static inline float job_order_value(double value) {
    return (float)fmax(fmin(value, 1e9), -1e9);
}

// From the last car's centre to this one's, at the start.
double job_starting_distance_m(const Job *job, int32_t position);

// The file is the structs as they lie in memory: only a build of the same sources reads it.
#define JOB_FILE "job"
bool job_save(const Job *job, const char *path, Error *error);
bool job_load(Job *job, const char *path, Error *error);
size_t job_bytes(const Job *job);
bool job_write(const Job *job, FILE *stream);
bool job_read(Job *job, FILE *stream);
void job_free(Job *job);
