#include "sim/hosts/needs.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "monitor/platform/host.h"
#include "sim/core/shard_builder.h"

enum {
    DESCRIPTORS_PER_WORKER = 3, // in the launcher, or in a worker linked to all others
    DESCRIPTORS_PER_HOST = 6,
    OTHER_DESCRIPTORS = 64,
};

// Memory besides the fleet's buffers, as measured with PoCL 3.1 and rounded.
#define MIB (1024.0 * 1024)
#define BASE_BYTES (10 * MIB)
#define LEAST_ADDRESS_SPACE_BYTES (128 * MIB)
#define WORKER_BYTES (2 * MIB)
#define DRIVER_SHARED_BYTES (60 * MIB)
#define DRIVER_WORKER_BYTES (20 * MIB)

// Only what this scenario leaves room for.
static Text smaller_fleet(const Job *job) {
    const Topology *topology = &job->plan.topology;
    Text ways = text_format("fewer cars%s", job->plan.worlds > 1 ? " or worlds" : "");
    if (!topology->is_mobile && topology_link_count(topology) > topology->vehicles)
        text_append(&ways, ", or a sparser topology");
    if (job->model.radio.delay_ticks > 1)
        text_append(&ways, ", or a shorter delay");
    return ways;
}

bool needs_check_memory(const Scenario *scenario, double needed_bytes, double usable_bytes,
                        Error *error) {
    return !(needed_bytes > usable_bytes) ||
           REFUSE(error,
                  BLAME(&scenario->settings, KEY_WORLDS, KEY_VEHICLES, KEY_TRAFFIC, KEY_DELAY),
                  "%s cars and their links need %s of memory, but %s is available; use %s",
                  text_count(job_car_count(&scenario->job)).text, text_bytes(needed_bytes).text,
                  text_bytes(usable_bytes).text, smaller_fleet(&scenario->job).text);
}

// Of a city's slots, only those in use take memory, and of their visits about three.
static size_t city_sizes(const Job *job, int32_t cars, size_t bytes[BUFFER_COUNT]) {
    Model model = job->model;
    model.city.slots = cars;
    const size_t total = shard_data_sizes(&model, (ShardShape){0}, bytes);
    const size_t unused = bytes[BUFFER_visits] / QF_CITY_CONNECTORS * (QF_CITY_CONNECTORS - 3);
    bytes[BUFFER_visits] -= unused;
    return total - unused;
}

size_t needs_least_bytes(const Job *job) {
    if (qf_in_city(&job->model))
        return city_sizes(job, job->city.expected_cars, (size_t[BUFFER_COUNT]){0});
    const double links = (double)topology_link_count(&job->plan.topology) * job->plan.worlds;
    const ShardShape shape = {.cars = job_car_count(job),
                              .inbox_tiles = (int64_t)(links / TILE_LANES)};
    return shard_data_sizes(&job->model, shape, (size_t[BUFFER_COUNT]){0});
}

// ZeroMQ aborts when it runs out of descriptors. The recorder has links of its own.
bool needs_check_descriptors(const Job *job, int32_t workers, double limit, Error *error) {
    const int needed =
        workers * DESCRIPTORS_PER_WORKER * (1 + (job->run.recording || job->run.lists_trips)) +
        (job->run.hosts - 1) * DESCRIPTORS_PER_HOST + OTHER_DESCRIPTORS;
    return needed <= limit ||
           FAIL(error, STATUS_UNAVAILABLE,
                "a run of %d worker%s needs %d open files, but the limit is "
                "%.0f; raise it (ulimit -n)%s",
                workers, text_plural(workers), needed, limit, workers > 1 ? " or use fewer" : "");
}

int needs_most_workers(double open_files) {
    return (int)fmin(fmax(open_files - OTHER_DESCRIPTORS, 0) / DESCRIPTORS_PER_WORKER, MAX_WORKERS);
}

// Below this the libraries crash as they start their threads.
bool needs_check_address_space(Error *error) {
    const double limit = host_address_space_bytes();
    return limit >= LEAST_ADDRESS_SPACE_BYTES ||
           FAIL(error, STATUS_UNAVAILABLE,
                "a run needs %s of address space, but the limit is %s; raise it (ulimit -v)",
                text_bytes(LEAST_ADDRESS_SPACE_BYTES).text, text_bytes(limit).text);
}

static int32_t region_cars(const Job *job, int32_t worker) {
    const int64_t whole = plan_weight(&job->plan, 0, job->plan.workers);
    return (int32_t)howmany(
        (int64_t)job->city.expected_cars * plan_weight(&job->plan, worker, worker + 1), whole);
}

MemoryNeed needs_predict(const Job *job, int32_t rank, bool opencl, size_t *buffer_bytes) {
    const double waypoints = job->model.route.waypoint_count;
    // The launcher and each worker have a copy of a city's tables, besides those in the shards.
    const double tables = qf_in_city(&job->model) ? (double)job_bytes(job) : 0;
    MemoryNeed need = {.memory_bytes = BASE_BYTES + opencl * DRIVER_SHARED_BYTES + tables +
                                       waypoints * (sizeof(Waypoint) + sizeof(Point))};
    for (int32_t worker = spread_first_worker(job_spread(job), rank);
         worker < spread_first_worker(job_spread(job), rank + 1); worker++) {
        ShardPlan shard_plan = shard_builder_plan(job, worker);
        shard_plan.shape.leaps_from_front &= !opencl;
        size_t bytes[BUFFER_COUNT];
        const double shard_bytes =
            (double)(qf_in_city(&job->model)
                         ? city_sizes(job, region_cars(job, worker), bytes)
                         : shard_data_sizes(&job->model, shard_plan.shape, bytes));
        need.memory_bytes +=
            shard_bytes + tables + WORKER_BYTES + opencl * DRIVER_WORKER_BYTES +
            waypoints * (double)(sizeof(Waypoint) + job_needs_points(job) * sizeof(Point));
        need.largest_shard_bytes = fmax(need.largest_shard_bytes, shard_bytes);
        for (Buffer buffer = 0; buffer < BUFFER_COUNT; buffer++) {
            buffer_bytes[buffer] += bytes[buffer];
            need.fleet_bytes += (double)bytes[buffer];
            need.largest_buffer_bytes = fmax(need.largest_buffer_bytes, (double)bytes[buffer]);
        }
        free(shard_plan.imports);
    }
    return need;
}

Text needs_describe_excess(double bytes, double limit, const char *where) {
    return bytes > limit ? text_format("this fleet needs %s of memory %s, where the limit is %s",
                                       text_bytes(bytes).text, where, text_bytes(limit).text)
                         : (Text){0};
}

bool needs_check_excess(const Scenario *scenario, Text excess, bool suggests_workers,
                        const char *other_way, Error *error) {
    return !excess.text[0] ||
           REFUSE(error, BLAME(&scenario->settings, KEY_WORLDS, KEY_VEHICLES, KEY_TRAFFIC),
                  "%s; use %s%s%s", excess.text, suggests_workers ? "more workers, or " : "",
                  other_way, smaller_fleet(&scenario->job).text);
}
