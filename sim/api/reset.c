// The library's resets.

#include <stdlib.h>

#include "base/memory.h"
#include "sim/api/handles.h"
#include "sim/core/simulation_state.h"
#include "sim/scenario/variant.h"

typedef struct Variant {
    Job job;
    struct Variant *earlier;
} Variant;

// All is checked and made before any world changes.
typedef struct {
    WorldStart *starts;
    size_t count;
    Variant *latest;
    uint32_t *places; // of each world among the starts, from 1
} Reset;

static bool settings_repeat(const qfleet_episodes *episodes, size_t index) {
    const char *const *own = episodes->settings + index * episodes->setting_count;
    for (size_t i = 0; index && i < episodes->setting_count; i++)
        if (!text_equal(own[i], (own - episodes->setting_count)[i]))
            return false;
    return index > 0;
}

static bool variant_choose(qfleet_simulation *simulation, const qfleet_episodes *episodes,
                           size_t index, Reset *reset, WorldStart *start, Error *error) {
    const qfleet_model *model = simulation->model;
    const char *const *settings = episodes->settings + index * episodes->setting_count;
    for (size_t i = 0; i < episodes->setting_count; i++)
        if (!settings[i])
            return FAIL(error, STATUS_BAD_INPUT, "a setting for world %d is NULL", start->world);
    if (!settings_repeat(episodes, index)) {
        Variant *variant = memory_allocate(1, sizeof *variant);
        variant->earlier = reset->latest;
        reset->latest = variant;
        if (!variant_make(&model->scenario, &model->given, settings, episodes->setting_count,
                          &variant->job, simulation->reset_notes, error))
            return error_locate(error, text_format("world %d", start->world).text);
    }
    start->job = &reset->latest->job;
    return true;
}

// Of a world that is listed twice, the later entry counts.
static bool reset_plan(qfleet_simulation *simulation, const qfleet_episodes *episodes, Reset *reset,
                       Error *error) {
    const Job *job = simulation->core.job;
    for (size_t i = 0; i < episodes->count; i++) {
        const int32_t world = episodes->worlds ? episodes->worlds[i] : (int32_t)i;
        if (world < 0 || world >= job->plan.worlds)
            return FAIL(error, STATUS_BAD_INPUT, "there is no world %d; the model has %d, from 0",
                        world, job->plan.worlds);
        WorldStart start = world_start(job, world);
        start.number = episodes->numbers ? episodes->numbers[i] : start.number;
        start.seed = episodes->seeds ? episodes->seeds[i] : start.seed;
        if (episodes->settings && episodes->setting_count &&
            !variant_choose(simulation, episodes, i, reset, &start, error))
            return false;
        if (!reset->places[world]) {
            APPEND(reset->starts, reset->count) = start;
            reset->places[world] = (uint32_t)reset->count;
        }
        reset->starts[reset->places[world] - 1] = start;
    }
    return true;
}

static bool worlds_reset(qfleet_simulation *simulation, const qfleet_episodes *episodes,
                         Error *error) {
    if (!episodes)
        return FAIL(error, STATUS_BAD_INPUT, "the episodes are NULL");
    json_decref(simulation->reset_notes);
    simulation->reset_notes = json_array();
    Reset reset = {
        .places = memory_allocate((size_t)simulation->core.job->plan.worlds, sizeof(uint32_t))};
    const bool ok = reset_plan(simulation, episodes, &reset, error) &&
                    handle_begin_change(simulation) &&
                    simulation_reset(&simulation->core, reset.starts, reset.count, error) &&
                    handle_end_change(simulation);
    for (Variant *variant; (variant = reset.latest); free(variant)) {
        reset.latest = variant->earlier;
        variant_free(&variant->job);
    }
    free(reset.starts);
    free(reset.places);
    return ok;
}

bool qfleet_reset_as(qfleet_simulation *simulation, const qfleet_episodes *episodes,
                     qfleet_error *error) {
    RETURN_SIMULATION_CALL(simulation, error, worlds_reset(simulation, episodes, &call.error));
}

bool qfleet_reset(qfleet_simulation *simulation, const int32_t *worlds, const uint32_t *numbers,
                  size_t count, qfleet_error *error) {
    return qfleet_reset_as(simulation, &(qfleet_episodes){count, worlds, .numbers = numbers},
                           error);
}

const char *qfleet_reset_note(const qfleet_simulation *simulation, size_t index) {
    return simulation ? json_string_value(json_array_get(simulation->reset_notes, index)) : NULL;
}
