#include "sim/placement.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "monitor/host.h"
#include "sim/line_up.h"

enum {
    MOST_OPENCL_WORKERS = 8, // each pays for a driver of its own
    SMALL_FLEET = 8,         // which gets a process for each car
    CARS_WORTH_A_WORKER = 2000,
    CARS_WORTH_A_GPU = 100000,
    DESCRIPTORS_PER_WORKER = 3, // in the launcher, or in a worker linked to all others
    OTHER_DESCRIPTORS = 64,
};

// Memory besides the fleet's buffers, as measured with PoCL 3.1 and rounded.
#define MIB (1024.0 * 1024)
#define BASE_BYTES (10 * MIB)
#define WORKER_BYTES (2 * MIB)
#define DRIVER_SHARED_BYTES (60 * MIB)
#define DRIVER_WORKER_BYTES (20 * MIB)

static int32_t car_count(const Job *job) {
    return job->plan.worlds * job->plan.topology.vehicles;
}

// As many as were asked for, or 0 for "auto".
static int32_t workers_asked(const Scenario *scenario) {
    const double number = settings_number(&scenario->settings, KEY_WORKERS);
    if (!isnan(number))
        return (int32_t)number;
    return text_equal(settings_text(&scenario->settings, KEY_WORKERS), "auto")
               ? 0
               : car_count(&scenario->job);
}

static bool memory_check(const Scenario *scenario, double needed_bytes, Error *error) {
    const double usable_bytes = host_usable_memory_bytes();
    return !(needed_bytes > usable_bytes) ||
           REFUSE(
               error, BLAME(&scenario->settings, KEY_WORLDS, KEY_VEHICLES, KEY_DELAY),
               "%s cars and their links need %s of memory, but %s is available; use fewer cars or "
               "worlds, a sparser topology or a shorter delay",
               text_count(car_count(&scenario->job)).text, text_bytes(needed_bytes).text,
               text_bytes(usable_bytes).text);
}

size_t placement_least_bytes(const Job *job) {
    const double links = (double)topology_link_count(&job->plan.topology) * job->plan.worlds;
    const ShardShape shape = {.cars = car_count(job), .inbox_tiles = (int64_t)(links / TILE_LANES)};
    return shard_data_sizes(&job->model, shape, (size_t[BUFFER_COUNT]){0});
}

bool placement_check(const Scenario *scenario, Error *error) {
    const Job *job = &scenario->job;
    const Origin origin = BLAME(&scenario->settings, KEY_WORKERS);
    const int32_t workers = workers_asked(scenario);
    if (workers > car_count(job))
        return REFUSE(error, origin, "%d workers for %d car%s; each worker needs at least one",
                      workers, car_count(job), text_plural(car_count(job)));
    if (workers > MAX_WORKERS)
        return REFUSE(error, origin,
                      "a worker for each of %d cars is past the limit of %d; use --workers auto",
                      workers, MAX_WORKERS);
    if (settings_word(&scenario->settings, KEY_BACKEND) == BACKEND_NATIVE &&
        !isnan(settings_number(&scenario->settings, KEY_DEVICE)))
        return REFUSE(error, BLAME(&scenario->settings, KEY_DEVICE),
                      "run.device chooses an OpenCL device, but the backend is native");
    if (settings_word(&scenario->settings, KEY_BACKEND) == BACKEND_NATIVE && job->controller_files)
        return REFUSE(error, BLAME(&scenario->settings, KEY_BACKEND),
                      "a controller file is compiled by OpenCL, so the native backend cannot run "
                      "it; use --backend opencl");
    return memory_check(scenario, (double)placement_least_bytes(job), error);
}

// A device or a controller file asks for OpenCL as much as naming the backend does.
static bool opencl_is_required(const Scenario *scenario) {
    return settings_word(&scenario->settings, KEY_BACKEND) == BACKEND_OPENCL ||
           ((scenario->job.model.features | scenario->job.kernel_features) & FEATURE_FILES) ||
           !isnan(settings_number(&scenario->settings, KEY_DEVICE));
}

bool placement_wants_probe(const Scenario *scenario, int *device) {
    *device = (int)fmax(settings_number(&scenario->settings, KEY_DEVICE), -1);
    return opencl_is_required(scenario) ||
           (settings_word(&scenario->settings, KEY_BACKEND) == BACKEND_AUTO &&
            workers_asked(scenario) <= MOST_OPENCL_WORKERS);
}

static bool backend_choose(Scenario *scenario, const Probe *probe, Error *error) {
    Job *job = &scenario->job;
    const bool probed = placement_wants_probe(scenario, &(int){0});
    job->backend = probed && probe->usable ? BACKEND_OPENCL : BACKEND_NATIVE;
    if (job->backend == BACKEND_OPENCL)
        job->devices = probe->devices;
    else if (opencl_is_required(scenario))
        return FAIL(error, probe->why_not.status, "%s", probe->why_not.message);
    else if (probed)
        scenario_note(scenario, "using the native backend: %s", probe->why_not.message);
    else if (settings_word(&scenario->settings, KEY_BACKEND) == BACKEND_AUTO)
        scenario_note(scenario,
                      "using the native backend, since more than %d workers share this host",
                      MOST_OPENCL_WORKERS);
    return true;
}

static int32_t workers_choose(const Scenario *scenario, bool on_gpu, int cores) {
    const int32_t cars = car_count(&scenario->job);
    if (workers_asked(scenario))
        return workers_asked(scenario);
    if (scenario->job.has_external_cars) // each worker more is a message more in every step
        return 1;
    if (cars <= SMALL_FLEET)
        return cars;
    // A driver's threads share the work better than processes, but zones are judged on the host.
    if (!on_gpu && scenario->job.backend == BACKEND_OPENCL && !scenario->job.zones.count)
        return 1;
    const int32_t most =
        scenario->job.backend == BACKEND_OPENCL ? MOST_OPENCL_WORKERS : MAX_WORKERS;
    return on_gpu ? MAX(1, MIN(cars / CARS_WORTH_A_GPU, scenario->job.devices.count))
                  : MAX(1, MIN(cars / CARS_WORTH_A_WORKER, MIN(cores, most)));
}

// ZeroMQ aborts when it runs out of descriptors. Children inherit the raised limit.
static bool descriptors_secure(int32_t workers, Error *error) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    const rlim_t needed = (rlim_t)workers * DESCRIPTORS_PER_WORKER + OTHER_DESCRIPTORS;
    limit.rlim_cur = MAX(limit.rlim_cur, needed);
    return setrlimit(RLIMIT_NOFILE, &limit) == 0 ||
           FAIL(error, STATUS_UNAVAILABLE,
                "%d workers need %d open files, but the limit is %d; raise it (ulimit -n) or use "
                "fewer",
                workers, (int)needed, (int)limit.rlim_max);
}

static void memory_predict(const Job *job, Placement *placement) {
    const bool opencl = job->backend == BACKEND_OPENCL;
    const double waypoints = job->model.route.waypoint_count;
    placement->memory_bytes =
        BASE_BYTES + opencl * DRIVER_SHARED_BYTES + waypoints * (sizeof(Waypoint) + sizeof(Point));
    for (int32_t worker = 0; worker < job->plan.workers; worker++) {
        LineUp line_up = line_up_plan(job, worker);
        size_t bytes[BUFFER_COUNT];
        const size_t shard_bytes = shard_data_sizes(&job->model, line_up.shape, bytes);
        placement->memory_bytes +=
            (double)shard_bytes + WORKER_BYTES + opencl * DRIVER_WORKER_BYTES +
            waypoints * (double)(sizeof(Waypoint) + job_needs_points(job) * sizeof(Point));
        placement->largest_shard_bytes = MAX(placement->largest_shard_bytes, shard_bytes);
        for (Buffer buffer = 0; buffer < BUFFER_COUNT; buffer++) {
            placement->buffer_bytes[buffer] += bytes[buffer];
            placement->largest_buffer_bytes = MAX(placement->largest_buffer_bytes, bytes[buffer]);
        }
        free(line_up.imports);
    }
}

static bool limit_check(const Scenario *scenario, size_t bytes, uint64_t limit, const char *what,
                        const char *remedy, Error *error) {
    return bytes <= limit ||
           REFUSE(error, BLAME(&scenario->settings, KEY_WORLDS, KEY_VEHICLES),
                  "this fleet needs %s of memory %s, where the limit is %s; use %s",
                  text_bytes((double)bytes).text, what, text_bytes((double)limit).text, remedy);
}

static bool limits_check(const Scenario *scenario, const Device *device, const Placement *placement,
                         Error *error) {
    struct rlimit space;
    getrlimit(RLIMIT_AS, &space);
    size_t all_bytes = 0;
    for (Buffer buffer = 0; buffer < BUFFER_COUNT; buffer++)
        all_bytes += placement->buffer_bytes[buffer];
    return memory_check(scenario, placement->memory_bytes, error) &&
           limit_check(scenario, placement->largest_shard_bytes, space.rlim_cur,
                       "in one process (ulimit -v)", "more workers", error) &&
           (!device ||
            (limit_check(scenario,
                         all_bytes /
                             (size_t)MIN(scenario->job.devices.count, scenario->job.plan.workers),
                         device->memory_bytes, "on the device", "--backend native", error) &&
             limit_check(scenario, placement->largest_buffer_bytes, device->max_buffer_bytes,
                         "in one OpenCL buffer", "more workers", error)));
}

bool placement_choose(Scenario *scenario, const Probe *probe, Placement *placement, Error *error) {
    Job *job = &scenario->job;
    if (!backend_choose(scenario, probe, error))
        return false;
    const bool opencl = job->backend == BACKEND_OPENCL;
    const int cores = host_usable_cores();
    job->plan.workers = workers_choose(scenario, opencl && !probe->device.is_cpu, cores);
    job->cpu_threads =
        MAX(1, MIN(cores, car_count(job) / CARS_WORTH_A_WORKER) / MAX(job->plan.workers, 1));
    json_t *host = host_describe();
    *placement =
        (Placement){.device_name = text_format("%s", opencl ? probe->device.name
                                                            : json_get_text(host, "processor"))};
    json_decref(host);
    memory_predict(job, placement);
    return limits_check(scenario, opencl ? &probe->device : NULL, placement, error) &&
           descriptors_secure(job->plan.workers, error);
}

bool placement_choose_sweepers(Scenario *largest, const Probe *probe, const Placement *placement,
                               int32_t asked, int32_t points, Error *error) {
    Job *job = &largest->job;
    const int cores = host_usable_cores();
    const double fitting = fmax(floor(host_usable_memory_bytes() / placement->memory_bytes), 1);
    const int32_t most = job->backend == BACKEND_OPENCL && !probe->device.is_cpu
                             ? job->devices.count
                             : (int32_t)fmin(cores, fitting);
    job->plan.workers = MIN(asked ? asked : most, points);
    job->cpu_threads = MAX(1, MIN(cores / job->plan.workers, car_count(job) / CARS_WORTH_A_WORKER));
    return memory_check(largest, job->plan.workers * placement->memory_bytes, error) &&
           descriptors_secure(job->plan.workers, error);
}

int placement_most_workers(double open_files) {
    return (int)fmin(fmax(open_files - OTHER_DESCRIPTORS, 0) / DESCRIPTORS_PER_WORKER, MAX_WORKERS);
}
