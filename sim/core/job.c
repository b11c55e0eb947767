#include "sim/core/job.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/search.h"

// X(member, how many of it a worker gets)
#define JOB_ARRAYS(X)                                                                              \
    X(route.waypoints, job->model.route.waypoint_count)                                            \
    X(route.points, job_needs_points(job) ? job->model.route.waypoint_count : 0)                   \
    X(zones.flags, job->zones.count)                                                               \
    X(network.roads, job->model.network.road_count)                                                \
    X(network.foes, job->model.network.foe_count)                                                  \
    X(network.junctions, job->model.network.junction_count + job->model.network.fork_count)        \
    X(network.ways, job->model.network.way_count)                                                  \
    X(network.trips, job->model.network.road_count ? job->model.vehicles : 0)                      \
    X(network.graph_points, qf_on_network(&job->model) ? job->model.route.waypoint_count : 0)      \
    X(network.node_ids, job->network.node_count)                                                   \
    X(city.lanes, job->model.city.lane_count + qf_in_city(&job->model))                            \
    X(city.connectors, job->model.city.connector_count)                                            \
    X(city.foes, job->model.city.foe_count)                                                        \
    X(city.light_runs, job->model.city.light_count)                                                \
    X(city.points, job->model.city.point_count)                                                    \
    X(city.types, job->model.city.type_count)                                                      \
    X(city.steps, job->model.city.step_count)                                                      \
    X(city.trips, qf_in_city(&job->model) ? job->model.vehicles : 0)                               \
    X(city.loads, job->model.city.junction_count)                                                  \
    X(walls.chains, job->walls.chain_count)                                                        \
    X(walls.nodes, job->walls.node_count)                                                          \
    X(beam_directions, job->model.surroundings.fan_count)                                          \
    X(knots, job->model.leader.knot_count)                                                         \
    X(outages, job->model.radio.outage_count)                                                      \
    X(lies, job->model.radio.lie_count)                                                            \
    X(controller_files, job->controller_files_size)                                                \
    X(exceptions, job->exception_count)                                                            \
    X(listened, job->listened_count)                                                               \
    X(plan.externals, job->plan.external_count)                                                    \
    X(plan.topology.edges, job->plan.topology.edge_count)

// The first at or behind a position; exception_count if there is none.
static int32_t exception_from(const Job *job, int32_t position) {
    return search_rank(job->exceptions, job->exception_count, sizeof(Exception), position);
}

const Exception *job_exception(const Job *job, int32_t position) {
    const int32_t index = exception_from(job, position);
    return index < job->exception_count && job->exceptions[index].position == position
               ? &job->exceptions[index]
               : NULL;
}

const CarModel *job_car_model(const Job *job, int32_t position) {
    const Exception *exception = job_exception(job, position);
    return exception ? &exception->model : &job->model.car;
}

const Equipment *job_equipment(const Job *job, int32_t position) {
    const Exception *exception = job_exception(job, position);
    return exception ? &exception->equipment : &job->equipment;
}

double job_initial_speed(const Job *job, int32_t position) {
    const Exception *exception = job_exception(job, position);
    return exception ? exception->initial_speed : job->initial_speed;
}

bool job_car_follows(const Job *job, int32_t position) {
    return position > 0 || job->model.leader.follows;
}

bool job_car_is_external(const Job *job, int32_t position) {
    return job_car_follows(job, position)
               ? job_car_model(job, position)->follower.controller == CONTROLLER_EXTERNAL
               : job->leader_is_external;
}

bool job_car_is_listened(const Job *job, int32_t position) {
    const int32_t index =
        search_rank(job->listened, job->listened_count, sizeof(int32_t), position);
    return index < job->listened_count && job->listened[index] == position;
}

double job_starting_distance_m(const Job *job, int32_t position) {
    const int32_t behind = exception_from(job, position + 1);
    return (job->plan.topology.vehicles - 1 - position) * job->initial_pitch_m +
           (behind < job->exception_count ? job->exceptions[behind].extra_gaps_m : 0);
}

int32_t job_replayed_cars_of(const Job *job, int32_t worker) {
    const Block block = plan_block(&job->plan, worker);
    return MAX(MIN(block.count, job->run.replayed_cars - block.first), 0);
}

// A process speaks twice a second, and a pause of the whole run counts for up to one more.
#define SILENCE_SLACK_S 1.5

// A worker says nothing while it steps.
double job_worker_timeout_s(const Job *job) {
    enum { SLOWEST_STEPS_PER_S = 1000000 };
    const double steps = (double)plan_block(&job->plan, 0).count * job->model.steps_per_tick;
    return job->run.timeout_s > 0
               ? job->run.timeout_s + SILENCE_SLACK_S + steps / SLOWEST_STEPS_PER_S
               : 0;
}

double job_start_timeout_s(const Job *job) {
    return job->run.timeout_s > 0 ? 10 * (job->run.timeout_s + SILENCE_SLACK_S) : 0;
}

// TCP doubles its wait at each retry, so after a partition it can take as long again to resume.
double job_host_timeout_s(const Job *job) {
    return job->run.timeout_s > 0 ? 2 * (job->run.timeout_s + SILENCE_SLACK_S) : 0;
}

static bool array_write(FILE *file, const void *array, int32_t count, size_t size) {
    return !count || fwrite(array, size, (size_t)count, file) == (size_t)count;
}

static void *array_read(FILE *file, int32_t count, size_t size, bool *ok) {
    void *array = memory_allocate((size_t)count, size);
    *ok = *ok && fread(array, size, (size_t)count, file) == (size_t)count;
    return array;
}

size_t job_bytes(const Job *job) {
    size_t bytes = sizeof *job;
#define ARRAY_SIZE_ADD(member, count) bytes += (size_t)(count) * sizeof *job->member;
    JOB_ARRAYS(ARRAY_SIZE_ADD)
    return bytes;
}

bool job_write(const Job *job, FILE *stream) {
    bool ok = array_write(stream, job, 1, sizeof *job);
#define ARRAY_WRITE(member, count)                                                                 \
    ok = ok && array_write(stream, job->member, count, sizeof *job->member);
    JOB_ARRAYS(ARRAY_WRITE)
    return ok;
}

bool job_read(Job *job, FILE *stream) {
    bool ok = fread(job, sizeof *job, 1, stream) == 1;
    if (!ok)
        *job = (Job){0};
#define ARRAY_READ(member, count) job->member = array_read(stream, count, sizeof *job->member, &ok);
    JOB_ARRAYS(ARRAY_READ)
    return ok;
}

bool job_save(const Job *job, const char *path, Error *error) {
    FILE *file = fopen(path, "wbe");
    bool ok = file && job_write(job, file);
    ok = file && fclose(file) == 0 && ok;
    return ok || FAIL(error, STATUS_FAILED, "cannot write %s: %s", path, strerror(errno));
}

bool job_load(Job *job, const char *path, Error *error) {
    FILE *file = fopen(path, "rbe");
    *job = (Job){0};
    if (!file && errno == ENOMEM)
        memory_required(file);
    const bool ok = file && job_read(job, file);
    if (file)
        fclose(file);
    return ok || FAIL(error, STATUS_FAILED, "cannot read the job in %s", path);
}

void job_free(Job *job) {
#define ARRAY_FREE(member, count) free(job->member);
    JOB_ARRAYS(ARRAY_FREE)
    *job = (Job){0};
}
