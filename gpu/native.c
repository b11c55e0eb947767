// The native backend: agents/ compiled as C, working in place on the host's arrays.

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#ifdef QFLEET_HAS_WIDE_STEPS
#include <sys/platform/x86.h>
#endif

#include "base/clock.h"
#include "base/memory.h"
#include "base/thread_pool.h"
#include "gpu/native_step.h"
#include "gpu/shard.h"

enum { PARTS_PER_THREAD = 32 };

typedef struct {
    const ShardData *data;
    Launch launch;
    int parts, threads; // the first is a multiple of the second
} Task;

// glibc's answers, unlike the compiler's, follow GLIBC_TUNABLES=glibc.cpu.hwcaps.
static PartStep *step_for(const Model *model) {
    if (qf_in_city(model))
        return city_step;
#ifdef QFLEET_HAS_WIDE_STEPS
    const bool has_256 = CPU_FEATURE_ACTIVE(AVX2) && CPU_FEATURE_ACTIVE(BMI2);
    if (has_256 && CPU_FEATURE_ACTIVE(AVX512F) && CPU_FEATURE_ACTIVE(AVX512VL) &&
        CPU_FEATURE_ACTIVE(AVX512DQ) && CPU_FEATURE_ACTIVE(AVX512BW))
        return qf_on_network(model) ? traffic_step_avx512 : fleet_step_avx512;
    if (has_256)
        return qf_on_network(model) ? traffic_step_avx2 : fleet_step_avx2;
#endif
    return qf_on_network(model) ? traffic_step : fleet_step;
}

static void part_step_natively(const ShardData *data, Launch launch, int32_t part, int32_t parts) {
    step_for (&data->model)(&data->model, &data->fleet, launch, part, parts);
}

// Parts that run at once lie far apart. A core fetches past the end of what it walks, and would
// keep taking its neighbour's lines away.
static int part_of_turn(const Task *task, int turn) {
    return turn % task->threads * (task->parts / task->threads) + turn / task->threads;
}

static void part_run(void *context, int turn) {
    const Task *task = context;
    part_step_natively(task->data, task->launch, part_of_turn(task, turn), task->parts);
}

// A long platoon leaps a span of tiles at a time, from the front. A span can take a tick once the
// span ahead and its leader's have taken the one before, so a thread that finds those behind
// leaves the rest of that span's ticks for another round.
static void spans_leap(void *context, int turn) {
    const Task *task = context;
    const int part = part_of_turn(task, turn);
    const int64_t tiles = task->launch.tile_count;
    const int64_t vehicles = task->data->model.vehicles;
    const int32_t spans = shard_spans(task->data->shape);
    int32_t *ticks_done = task->data->fleet.unit_ticks;
    for (int64_t span = (int64_t)part * spans / task->parts;
         span < (int64_t)(part + 1) * spans / task->parts; span++) {
        const int64_t first_car = span * tiles / spans * TILE_LANES;
        const int64_t leaders_tile = first_car / vehicles * vehicles / TILE_LANES;
        const int64_t needed[] = {MAX(span - 1, 0), ((leaders_tile + 1) * spans - 1) / tiles};
        Launch one = task->launch;
        for (one.tick = ticks_done[span];
             one.tick < task->launch.end_tick &&
             __atomic_load_n(&ticks_done[needed[0]], __ATOMIC_ACQUIRE) >= one.tick &&
             __atomic_load_n(&ticks_done[needed[1]], __ATOMIC_ACQUIRE) >= one.tick;
             one.tick++) {
            one.end_tick = one.tick + 1;
            part_step_natively(task->data, one, (int32_t)span, spans);
            __atomic_store_n(&ticks_done[span], one.end_tick, __ATOMIC_RELEASE);
        }
    }
}

static void platoons_leap(ThreadPool *pool, Task *task) {
    const int32_t spans = shard_spans(task->data->shape);
    int32_t *ticks_done = task->data->fleet.unit_ticks;
    for (int32_t span = 0; span < spans; span++)
        ticks_done[span] = task->launch.tick;
    spans_leap(&(Task){task->data, task->launch, spans, 1}, 0); // on which all others wait
    for (int32_t span = 0; span < spans; span++)
        while (ticks_done[span] < task->launch.end_tick)
            thread_pool_run(pool, spans_leap, task, task->parts);
}

// That some ticks of the shard are worth. To wake one costs as much as to step a hundred tiles.
static int threads_worth(const Shard *shard, int32_t ticks) {
    enum { TILE_COST_WORTH_A_THREAD = 200 };
    const int64_t tiles = shard_tiles(shard->data.shape);
    const int64_t worth =
        tiles * ticks * shard_tick_cost(&shard->data.model) / TILE_COST_WORTH_A_THREAD;
    const bool leaps_from_front = shard->data.shape.leaps_from_front && ticks > 1;
    const int64_t room =
        leaps_from_front ? shard_spans(shard->data.shape) / PLATOON_LEAP_TICKS : tiles / 2;
    return (int)MAX(1, MIN(shard->options.threads, MIN(worth, room)));
}

static int threads_used(const Shard *shard) {
    return qf_in_city(&shard->data.model)
               ? MAX(1, shard->options.threads)
               : MAX(threads_worth(shard, 1), threads_worth(shard, MOST_LEAP_TICKS));
}

// Few lanes change in a tick.
static int city_threads(Launch launch, int most) {
    enum { CARS_WORTH_A_THREAD = 1500, FEWER_LANES = 10 };
    const int32_t work =
        launch.city_slots / (launch.first_stages == 1U << STAGE_RECEIVE ? FEWER_LANES : 1);
    return MAX(1, MIN(most, work / CARS_WORTH_A_THREAD));
}

// Threads take parts in turn, so that a slow core holds nobody up. But a part should be whole
// spans, and the first spans of each part of a long platoon must wait for another round.
static int parts_for(ShardShape shape, Launch launch, int threads) {
    const bool leaps = launch.end_tick > launch.tick + 1;
    const int32_t most = launch.city_slots        ? 8 * threads
                         : !leaps                 ? shard_spans(shape)
                         : shape.leaps_from_front ? shard_spans(shape) / (4 * PLATOON_LEAP_TICKS)
                                                  : shape.layout.group_count + 1;
    return threads * MAX(1, MIN(PARTS_PER_THREAD, most / threads));
}

static bool native_launch(Shard *shard, Launch launch, int kernel, Error *error) {
    const uint64_t began_ns = clock_now_ns();
    const int threads = launch.city_slots ? city_threads(launch, threads_used(shard))
                                          : threads_worth(shard, launch.end_tick - launch.tick);
    Task task = {&shard->data, launch,
                 threads > 1 ? parts_for(shard->data.shape, launch, threads) : 1, threads};
    if (shard->data.shape.leaps_from_front && launch.end_tick > launch.tick + 1)
        platoons_leap(shard->backend_state, &task);
    else if (threads > 1)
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

void shard_share_work(const Shard *shard, PoolTask *task, void *context, int parts) {
    if (shard->backend == &native_backend && parts > 1)
        thread_pool_run(shard->backend_state, task, context, parts);
    else
        for (int part = 0; part < parts; part++)
            task(context, part);
}

static bool native_open(Shard *shard, Error *error) {
    shard->backend_state = thread_pool_start(threads_used(shard), error);
    return shard->backend_state;
}

// Over several ticks, only whole groups and long platoons can be shared among threads.
static bool native_load(Shard *shard, Error *error) {
    const int threads = threads_worth(shard, 1);
    shard->can_leap = threads == 1 || shard->data.shape.leaps_from_front ||
                      shard->data.shape.layout.group_count >= 2 * threads;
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
