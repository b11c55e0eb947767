#include "gpu/shard.h"

#include <assert.h>
#include <sys/param.h>

#include "base/memory.h"

const char *const backend_names[] = {"auto", "opencl", "native", NULL};

#define STAGE_NAME(ID, name) #name,
const char *const kernel_names[KERNEL_COUNT] = {"fleet_step", STAGES(STAGE_NAME)};

bool shard_open(Shard *shard, ShardOptions options, Error *error) {
    shard->options = options;
    shard->options.features |= shard->data.model.features;
    shard->backend = options.backend == BACKEND_OPENCL ? &opencl_backend : &native_backend;
    return shard->backend->open(shard, error) && shard_load(shard, error);
}

bool shard_load(Shard *shard, Error *error) {
    assert(!(shard->data.model.features & ~shard->options.features));
    assert(!((shard->data.model.features ^ shard->options.features) &
             (QF_FEATURE_NETWORK | QF_FEATURE_CITY)));
    shard->ticks_done = 0;
    return shard->backend->load(shard, error);
}

void shard_unload(Shard *shard) {
    if (shard->backend)
        shard->backend->unload(shard);
    shard_data_free(&shard->data);
}

void shard_close(Shard *shard) {
    shard_unload(shard);
    if (shard->backend)
        shard->backend->close(shard);
    shard->backend = NULL;
}

bool shard_push_state(Shard *shard, Error *error) {
    bool ok = true;
    for (Buffer buffer = 0; ok && buffer < BUFFER_COUNT; buffer++)
        ok = shard_push_all(shard, buffer, error);
    return ok;
}

static bool advance_apart(Shard *shard, Launch whole, Error *error) {
    for (int32_t step = whole.first_step; step < whole.end_step; step++) {
        for (Stage stage = 0; stage < STAGE_COUNT; stage++) {
            Launch part = whole;
            part.first_step = step;
            part.end_step = step + 1;
            part.first_stages = 1U << stage;
            if (stage_is_due(&shard->data.model, whole, stage, step) &&
                !shard->backend->launch(shard, part, KERNEL_FIRST_STAGE + (int)stage, error))
                return false;
        }
    }
    return true;
}

enum { CACHED_TILES = 256 }; // a few megabytes

static Launch launch_of(const Shard *shard, Moment from, Moment end, uint32_t first_stages) {
    return (Launch){.tick = from.tick,
                    .first_step = from.step,
                    .end_tick = end.tick,
                    .end_step = end.step,
                    .first_stages = first_stages,
                    .tile_count = shard_tiles(shard->data.shape),
                    .prefetches =
                        end.tick == from.tick + 1 && shard_tiles(shard->data.shape) > CACHED_TILES,
                    .group_tiles = shard->data.shape.layout.group_tiles,
                    .group_count = shard->data.shape.layout.group_count,
                    .slot_tiles = shard->data.fleet.slot_tiles,
                    .ring_ticks = shard->data.fleet.ring_ticks};
}

static bool steps_launch(Shard *shard, Moment from, Moment end, uint32_t first_stages,
                         Error *error) {
    const Launch launch = launch_of(shard, from, end, first_stages);
    return shard->options.stages_apart
               ? advance_apart(shard, launch, error)
               : shard->backend->launch(shard, launch, KERNEL_WHOLE_STEP, error);
}

bool shard_advance(Shard *shard, int32_t tick, int32_t first_step, int32_t end_step, Error *error) {
    const uint32_t stages = shard->has_perceived ? ALL_STAGES & ~PERCEPTION : ALL_STAGES;
    const bool ok = steps_launch(shard, (Moment){tick, first_step}, (Moment){tick + 1, end_step},
                                 stages, error);
    shard->has_perceived = false;
    shard->ticks_done += ok && end_step == shard->data.model.steps_per_tick;
    return ok;
}

bool shard_advance_city(Shard *shard, int32_t slots, bool has_new, int32_t ticks, Error *error) {
    static const Stage stages[] = {STAGE_PUBLISH, STAGE_RECEIVE, STAGE_SENSE, STAGE_INTEGRATE};
    for (; ticks > 0; ticks--, shard->ticks_done++, has_new = false) {
        for (size_t i = !has_new; i < COUNT_OF(stages); i++) {
            const Launch launch = {
                .tick = shard->ticks_done, .first_stages = 1U << stages[i], .city_slots = slots};
            const int kernel = shard->options.stages_apart ? KERNEL_FIRST_STAGE + (int)stages[i]
                                                           : KERNEL_WHOLE_STEP;
            if (!shard->backend->launch(shard, launch, kernel, error))
                return false;
        }
    }
    return true;
}

int64_t shard_tick_cost(const Model *model) {
    enum { NOISE_COST = 2, NETWORK_COST = 5, LIDAR_COST = 50 };
    const int64_t step_cost = model_uses(model, QF_FEATURE_LIDAR) ? LIDAR_COST
                              : qf_on_network(model)              ? NETWORK_COST
                              : model_uses(model, FEATURE_NOISE)  ? NOISE_COST
                                                                  : 1;
    return step_cost * model->steps_per_tick;
}

int32_t shard_leap_ticks(const Shard *shard) {
    const int64_t car_steps = (int64_t)shard->data.shape.cars * shard->data.model.steps_per_tick;
    const int most = shard->data.shape.leaps_from_front ? PLATOON_LEAP_TICKS : MOST_LEAP_TICKS;
    return shard->can_leap && !shard->has_perceived && !shard->options.stages_apart
               ? (int32_t)MAX(MIN(MOST_LEAP_CAR_STEPS / car_steps, most), 1)
               : 1;
}

bool shard_leap(Shard *shard, int32_t tick, int32_t count, Error *error) {
    const bool ok =
        steps_launch(shard, (Moment){tick, 0},
                     (Moment){tick + count, shard->data.model.steps_per_tick}, ALL_STAGES, error);
    shard->ticks_done = ok ? tick + count : shard->ticks_done;
    return ok;
}

bool shard_perceive(Shard *shard, Moment now, Error *error) {
    const bool is_due = !shard->has_perceived && (receive_is_due(&shard->data.model, now.step) ||
                                                  model_uses(&shard->data.model, QF_FEATURE_LIDAR));
    shard->has_perceived = true;
    return !is_due ||
           steps_launch(shard, now, (Moment){now.tick + 1, now.step + 1}, PERCEPTION, error);
}

bool shard_can_perceive_ahead(const Shard *shard) {
    return shard->backend == &native_backend && shard->has_perceived && shard->can_leap &&
           shard->data.shape.layout.group_count;
}

void shard_advance_and_perceive(Shard *shard, TileVisitor between) {
    const int32_t tick = shard->ticks_done++;
    const Launch rest =
        launch_of(shard, (Moment){tick, 0}, (Moment){tick + 1, shard->data.model.steps_per_tick},
                  ALL_STAGES & ~PERCEPTION);
    Launch next = launch_of(shard, (Moment){tick + 1, 0}, (Moment){tick + 2, 1}, PERCEPTION);
    next.prefetches = false;
    native_launch_twice(shard, rest, between, next);
}

static bool part_copy(Shard *shard, Buffer buffer, const char *part, size_t size, bool to_host,
                      Error *error) {
    const size_t offset = (size_t)(part - (char *)shard_data_buffer(&shard->data, buffer));
    assert(offset + size <= shard->data.bytes[buffer]);
    return !size || shard->backend->copy(shard, buffer, offset, size, to_host, error);
}

bool shard_push_all(Shard *shard, Buffer buffer, Error *error) {
    return shard_push(shard, buffer, shard_data_buffer(&shard->data, buffer),
                      shard->data.bytes[buffer], error);
}

bool shard_pull_all(Shard *shard, Buffer buffer, Error *error) {
    return shard_pull(shard, buffer, shard_data_buffer(&shard->data, buffer),
                      shard->data.bytes[buffer], error);
}

bool shard_push(Shard *shard, Buffer buffer, const void *part, size_t size, Error *error) {
    return part_copy(shard, buffer, part, size, false, error);
}

bool shard_pull(Shard *shard, Buffer buffer, const void *part, size_t size, Error *error) {
    return part_copy(shard, buffer, part, size, true, error);
}
