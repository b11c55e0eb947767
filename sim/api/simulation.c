// The library's simulations: making, stepping, saving and restoring them.

#include <stdlib.h>

#include "base/memory.h"
#include "base/resource_limits.h"
#include "sim/api/handles.h"
#include "sim/core/perception.h"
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
    Job varied = *job; // a reset may make its cars differ
    varied.model.features |= FEATURE_MIXED;
    return (!needs_opencl && given.backend != QFLEET_BACKEND_OPENCL) ||
           device_trial_choose(&varied, given.has_device ? given.device : -1, options, error);
}

// Linux would grant the memory, and kill the process as it is touched.
static bool memory_check(const Job *job, ShardShape shape, Error *error) {
    const double needed = (double)shard_data_sizes(&job->model, shape, (size_t[BUFFER_COUNT]){0});
    const double usable = host_usable_memory_bytes();
    return !(needed > usable) ||
           FAIL(error, STATUS_BAD_INPUT,
                "%s cars need %s of memory, but %s is available; use fewer worlds",
                text_count(shape.cars).text, text_bytes(needed).text, text_bytes(usable).text);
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
    ShardPlan shard_plan = shard_builder_plan(job, 0);
    shard_plan.shape.is_resettable = true;
    if (!memory_check(job, shard_plan.shape, error))
        return false;
    qfleet_simulation *simulation = memory_allocate(1, sizeof *simulation);
    simulation->model = model;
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
    json_decref(simulation->reset_notes);
    free(simulation);
}

bool handle_check(const qfleet_simulation *simulation, Error *error) {
    if (!simulation)
        return FAIL(error, STATUS_BAD_INPUT, "the simulation is NULL; did it fail to be created?");
    return !simulation->is_broken ||
           FAIL(error, STATUS_FAILED,
                "an earlier call failed half-way, so this simulation can only be freed");
}

bool handle_begin_change(qfleet_simulation *simulation) {
    simulation->is_broken = true;
    simulation->has_totals = false;
    return true;
}

bool handle_end_change(qfleet_simulation *simulation) {
    simulation->is_broken = false;
    return true;
}

bool handle_perceive(qfleet_simulation *simulation, Error *error) {
    simulation->is_broken = !perception_run(&simulation->core, error);
    return !simulation->is_broken;
}

bool handle_check_cars(const qfleet_simulation *simulation, const int32_t *cars, size_t count,
                       Error *error) {
    const int32_t vehicles = qfleet_model_vehicles(simulation->model);
    for (size_t i = 0; i < count; i++)
        if (!cars || cars[i] < 0 || cars[i] >= vehicles)
            return FAIL(error, STATUS_BAD_INPUT, "there is no car %d; a world has %d, from 0",
                        cars ? cars[i] : -1, vehicles);
    return true;
}

static bool ticks_step(qfleet_simulation *simulation, int32_t ticks, Error *error) {
    const int32_t most = MAX_TICKS - simulation->core.shard.ticks_done;
    if (ticks < 0 || ticks > most)
        return FAIL(error, STATUS_BAD_INPUT, "ticks must be from 0 to %d, not %d", most, ticks);
    return handle_begin_change(simulation) && perception_step(&simulation->core, ticks, error) &&
           handle_end_change(simulation);
}

bool qfleet_step(qfleet_simulation *simulation, int32_t ticks, qfleet_error *error) {
    RETURN_SIMULATION_CALL(simulation, error, ticks_step(simulation, ticks, &call.error));
}

int32_t qfleet_tick(const qfleet_simulation *simulation) {
    return simulation ? simulation->core.shard.ticks_done : 0;
}

static int32_t tick_of(const Shard *shard, int32_t world) {
    return shard->ticks_done -
           shard_start_tick(&shard->data, layout_world(shard->data.shape.layout, world).first);
}

int32_t qfleet_world_tick(const qfleet_simulation *simulation, int32_t world) {
    const bool exists = simulation && world >= 0 && world < qfleet_model_worlds(simulation->model);
    return exists ? tick_of(&simulation->core.shard, world) : -1;
}

void qfleet_world_ticks(const qfleet_simulation *simulation, int32_t *ticks) {
    const int32_t worlds = simulation ? qfleet_model_worlds(simulation->model) : 0;
    for (int32_t world = 0; world < worlds; world++)
        ticks[world] = tick_of(&simulation->core.shard, world);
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
           handle_begin_change(simulation) && simulation_restore(&simulation->core, bytes, error) &&
           handle_end_change(simulation);
}

bool qfleet_restore(qfleet_simulation *simulation, const void *bytes, size_t size,
                    qfleet_error *error) {
    RETURN_SIMULATION_CALL(simulation, error, bytes_restore(simulation, bytes, size, &call.error));
}
