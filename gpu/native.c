// The native backend: agents/ compiled as C, working in place on the host's arrays.

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/thread_pool.h"
#include "gpu/native_step.h"
#include "gpu/shard.h"

enum { TILES_WORTH_A_THREAD = 16, PARTS_PER_THREAD = 8 };

typedef struct {
    const ShardData *data;
    Launch launch;
    int parts;
} Task;

static void part_step_natively(const ShardData *data, Launch launch, int32_t part, int32_t parts) {
    (qf_in_city(&data->model)      ? city_step
     : qf_on_network(&data->model) ? traffic_step
                                   : fleet_step)(data->model, data->fleet, launch, part, parts);
}

static void part_run(void *context, int part) {
    const Task *task = context;
    part_step_natively(task->data, task->launch, part, task->parts);
}

static int threads_used(const Shard *shard) {
    if (qf_in_city(&shard->data.model))
        return MAX(1, shard->options.threads);
    return MAX(1,
               MIN(shard->options.threads, shard_tiles(shard->data.shape) / TILES_WORTH_A_THREAD));
}

// Few lanes change in a tick.
static int city_threads(Launch launch, int most) {
    enum { CARS_WORTH_A_THREAD = 1500, FEWER_LANES = 10 };
    const int32_t work =
        launch.city_slots / (launch.first_stages == 1U << STAGE_RECEIVE ? FEWER_LANES : 1);
    return MAX(1, MIN(most, work / CARS_WORTH_A_THREAD));
}

static bool native_launch(Shard *shard, Launch launch, int kernel, Error *error) {
    const uint64_t began_ns = clock_now_ns();
    const int threads =
        launch.city_slots ? city_threads(launch, threads_used(shard)) : threads_used(shard);
    Task task = {&shard->data, launch, threads > 1 ? threads * PARTS_PER_THREAD : 1};
    if (threads > 1)
        thread_pool_run(shard->backend_state, part_run, &task, task.parts);
    else
        part_run(&task, 0);
    if (shard->options.kernel_times)
        histogram_add(&shard->options.kernel_times[kernel], clock_now_ns() - began_ns);
    return true;
}

typedef struct {
    const ShardData *data;
    Launch first, second;
    TileVisitor between;
    int parts;
} DoubleTask;

// Group `unit`, or after the last of those, the tiles that are in none.
static void unit_step(const ShardData *data, Launch launch, int32_t unit) {
    const int32_t grouped = launch.group_count * launch.group_tiles;
    for (int32_t tile = grouped; unit == launch.group_count && tile < launch.tile_count; tile++)
        part_step_natively(data, launch, tile, launch.tile_count);
    launch.tile_count = grouped;
    if (unit < launch.group_count)
        part_step_natively(data, launch, unit, launch.group_count);
}

static void units_run_twice(void *context, int part) {
    const DoubleTask *task = context;
    const Launch first = task->first;
    const int64_t units = first.group_count + 1;
    for (int32_t unit = (int32_t)(part * units / task->parts);
         unit < (part + 1) * units / task->parts; unit++) {
        const int32_t end =
            unit < first.group_count ? (unit + 1) * first.group_tiles : first.tile_count;
        unit_step(task->data, first, unit);
        for (int32_t tile = unit * first.group_tiles; tile < end; tile++)
            task->between.visit(task->between.context, tile);
        unit_step(task->data, task->second, unit);
    }
}

void native_launch_twice(Shard *shard, Launch first, TileVisitor between, Launch second) {
    DoubleTask task = {&shard->data, first, second, between,
                       threads_used(shard) * PARTS_PER_THREAD};
    thread_pool_run(shard->backend_state, units_run_twice, &task, task.parts);
}

static bool native_open(Shard *shard, Error *error) {
    shard->backend_state = thread_pool_start(threads_used(shard), error);
    return shard->backend_state;
}

// Over several ticks, only whole groups can be shared among threads.
static bool native_load(Shard *shard, Error *error) {
    const int threads = threads_used(shard);
    shard->can_leap = threads == 1 || shard->data.shape.layout.group_count >= 2 * threads;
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

static void native_unload(Shard *shard) {
}

static void native_close(Shard *shard) {
    thread_pool_stop(shard->backend_state);
}

const ShardBackend native_backend = {native_open, native_load,        native_unload, native_launch,
                                     native_copy, native_time_copies, native_close};
