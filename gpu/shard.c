#include "gpu/shard.h"

const char *const backend_names[] = {"auto", "opencl", "native", NULL};

#define STAGE_NAME(ID, name) #name,
const char *const kernel_names[KERNEL_COUNT] = {"fleet_step", STAGES(STAGE_NAME)};

bool shard_open(Shard *shard, ShardOptions options, Error *error) {
    shard->options = options;
    shard->backend = options.backend == BACKEND_OPENCL ? &opencl_backend : &native_backend;
    return shard->backend->open(shard, error);
}

void shard_close(Shard *shard) {
    if (shard->backend)
        shard->backend->close(shard);
    shard_data_free(&shard->data);
    shard->backend = NULL;
}

static bool advance_apart(Shard *shard, Launch whole, Error *error) {
    for (int32_t step = whole.first_step; step < whole.end_step; step++) {
        for (Stage stage = 0; stage < STAGE_COUNT; stage++) {
            Launch part = whole;
            part.first_step = step;
            part.end_step = step + 1;
            part.stages = 1U << stage;
            if (stage_is_due(&shard->data.model, part, stage, step) &&
                !shard->backend->launch(shard, part, KERNEL_FIRST_STAGE + (int)stage, error))
                return false;
        }
    }
    return true;
}

bool shard_advance(Shard *shard, int32_t tick, int32_t first_step, int32_t end_step, Error *error) {
    const ShardShape shape = shard->data.shape;
    const Launch launch = {.tick = tick,
                           .first_step = first_step,
                           .end_step = end_step,
                           .stages = ALL_STAGES,
                           .tile_count = tiles_for(shape.cars),
                           .recorded_tiles = tiles_for(shape.recorded_cars),
                           .slot_count = shard_slot_count(shape)};
    const bool ok = shard->options.stages_apart
                        ? advance_apart(shard, launch, error)
                        : shard->backend->launch(shard, launch, KERNEL_WHOLE_STEP, error);
    shard->ticks_done += ok && end_step == shard->data.model.steps_per_tick;
    return ok;
}

static bool signals_copy(Shard *shard, int32_t tick, int32_t slot, int32_t count, bool to_host,
                         Error *error) {
    const ptrdiff_t first =
        shard_data_signals(&shard->data, tick) - shard->data.fleet.signals + slot;
    return !count || shard->backend->copy(shard, BUFFER_signals, (size_t)first * sizeof(Signal),
                                          (size_t)count * sizeof(Signal), to_host, error);
}

bool shard_push_signals(Shard *shard, int32_t tick, int32_t slot, int32_t count, Error *error) {
    return signals_copy(shard, tick, slot, count, false, error);
}

bool shard_pull_signals(Shard *shard, int32_t tick, int32_t slot, int32_t count, Error *error) {
    return signals_copy(shard, tick, slot, count, true, error);
}

bool shard_pull(Shard *shard, Buffer buffer, size_t size, Error *error) {
    return !size || shard->backend->copy(shard, buffer, 0, size, true, error);
}
