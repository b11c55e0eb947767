// The library's simulations: making, stepping, resetting, saving and restoring them.

#include <stdlib.h>

#include "base/memory.h"
#include "sim/api/handles.h"
#include "sim/core/simulation_state.h"
#include "sim/scenario/device_trial.h"

enum { MAX_THREADS = 1024 };

static bool options_resolve(const Job *job, qfleet_options given, ShardOptions *options,
                            Error *error) {
    if (given.backend > QFLEET_BACKEND_OPENCL)
        return FAIL(error, STATUS_BAD_INPUT, "there is no backend %u", given.backend);
    if (given.threads < 0 || given.threads > MAX_THREADS)
        return FAIL(error, STATUS_BAD_INPUT, "threads must be from 0 to %d, not %d", MAX_THREADS,
                    given.threads);
    if (given.device && !given.has_device)
        return FAIL(error, STATUS_BAD_INPUT, "to choose device %d, also set has_device",
                    given.device);
    if (given.device < 0)
        return FAIL(error, STATUS_BAD_INPUT, "there is no device %d", given.device);
    const bool needs_opencl = job->controller_files || given.has_device;
    if (needs_opencl && given.backend == QFLEET_BACKEND_NATIVE)
        return FAIL(error, STATUS_BAD_INPUT, "%s needs the OpenCL backend",
                    given.has_device ? "a device" : "a controller file");
    *options = (ShardOptions){.backend = BACKEND_NATIVE, .threads = given.threads};
    return (!needs_opencl && given.backend != QFLEET_BACKEND_OPENCL) ||
           device_trial_choose(job, given.has_device ? given.device : -1, options, error);
}

static bool simulation_create(const qfleet_model *model, const qfleet_options *given,
                              qfleet_simulation **created, Error *error) {
    *created = NULL;
    if (!model)
        return FAIL(error, STATUS_BAD_INPUT, "the model is NULL; did it fail to load?");
    const Job *job = &model->scenario.job;
    ShardOptions options;
    if (!options_resolve(job, given ? *given : (qfleet_options){0}, &options, error))
        return false;
    qfleet_simulation *simulation = memory_allocate(1, sizeof *simulation);
    simulation->model = model;
    ShardPlan shard_plan = shard_builder_plan(job, 0);
    shard_plan.shape.is_resettable = true;
    if (!simulation_load(&simulation->core, job, &shard_plan, options, error)) {
        qfleet_simulation_free(simulation);
        return false;
    }
    *created = simulation;
    return true;
}

bool qfleet_simulation_create(const qfleet_model *model, const qfleet_options *options,
                              qfleet_simulation **simulation, qfleet_error *error) {
    RETURN_CALL(error, simulation_create(model, options, simulation, &call.error));
}

void qfleet_simulation_free(qfleet_simulation *simulation) {
    if (!simulation)
        return;
    simulation_close(&simulation->core);
    for (CarFigure figure = 0; figure < FIGURE_COUNT; figure++)
        free(simulation->figures[figure]);
    free(simulation->collisions);
    free(simulation);
}

bool handle_check(const qfleet_simulation *simulation, Error *error) {
    if (!simulation)
        return FAIL(error, STATUS_BAD_INPUT, "the simulation is NULL; did it fail to be created?");
    return !simulation->is_broken ||
           FAIL(error, STATUS_FAILED,
                "an earlier call failed half-way, so this simulation can only be freed");
}

// Until change_end, the simulation counts as broken.
static bool change_begin(qfleet_simulation *simulation) {
    simulation->is_broken = true;
    simulation->has_totals = false;
    return true;
}

static bool change_end(qfleet_simulation *simulation) {
    simulation->is_broken = false;
    return true;
}

static bool ticks_step(qfleet_simulation *simulation, int32_t ticks, Error *error) {
    const int32_t most = MAX_TICKS - simulation->core.shard.ticks_done;
    if (ticks < 0 || ticks > most)
        return FAIL(error, STATUS_BAD_INPUT, "ticks must be from 0 to %d, not %d", most, ticks);
    return change_begin(simulation) && simulation_step(&simulation->core, ticks, error) &&
           change_end(simulation);
}

bool qfleet_step(qfleet_simulation *simulation, int32_t ticks, qfleet_error *error) {
    RETURN_SIMULATION_CALL(simulation, error, ticks_step(simulation, ticks, &call.error));
}

int32_t qfleet_world_tick(const qfleet_simulation *simulation, int32_t world) {
    if (!simulation || world < 0 || world >= qfleet_model_worlds(simulation->model))
        return -1;
    const Shard *shard = &simulation->core.shard;
    const int32_t slot = layout_slot(shard->data.shape.layout, world * shard->data.model.vehicles);
    return shard->ticks_done - shard_start_tick(&shard->data, slot);
}

static bool worlds_reset(qfleet_simulation *simulation, const int32_t *worlds,
                         const uint32_t *numbers, size_t count, Error *error) {
    for (size_t i = 0; i < count; i++) {
        const int32_t world = worlds ? worlds[i] : (int32_t)i;
        if (qfleet_world_tick(simulation, world) < 0)
            return FAIL(error, STATUS_BAD_INPUT, "there is no world %d; the model has %d, from 0",
                        world, qfleet_model_worlds(simulation->model));
    }
    return change_begin(simulation) &&
           simulation_reset(&simulation->core, worlds, numbers, count, error) &&
           change_end(simulation);
}

bool qfleet_reset(qfleet_simulation *simulation, const int32_t *worlds, const uint32_t *numbers,
                  size_t count, qfleet_error *error) {
    RETURN_SIMULATION_CALL(simulation, error,
                           worlds_reset(simulation, worlds, numbers, count, &call.error));
}

bool qfleet_save(qfleet_simulation *simulation, void **bytes, size_t *size, qfleet_error *error) {
    RETURN_SIMULATION_CALL(
        simulation, error,
        simulation_save(&simulation->core, simulation->model->digest, bytes, size, &call.error));
}

void qfleet_bytes_free(void *bytes) {
    free(bytes);
}

static bool bytes_restore(qfleet_simulation *simulation, const void *bytes, size_t size,
                          Error *error) {
    return simulation_check_saved(&simulation->core, simulation->model->digest, bytes, size,
                                  error) &&
           change_begin(simulation) && simulation_restore(&simulation->core, bytes, error) &&
           change_end(simulation);
}

bool qfleet_restore(qfleet_simulation *simulation, const void *bytes, size_t size,
                    qfleet_error *error) {
    RETURN_SIMULATION_CALL(simulation, error, bytes_restore(simulation, bytes, size, &call.error));
}
