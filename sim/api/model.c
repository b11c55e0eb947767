// The library's models.

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "sim/api/handles.h"

static bool scenario_load(qfleet_model *model, const char *name, const char *const *settings,
                          Error *error) {
    Settings *values = &model->scenario.settings;
    bool ok = (!name || scenario_find(name, &model->path, error)) &&
              settings_read(values, name ? model->path.text : NULL, error);
    for (; ok && settings && *settings; settings++) {
        char *copy = memory_required(strdup(*settings));
        APPEND(model->settings, model->setting_count) = copy;
        ok = settings_override(values, copy, copy, error);
    }
    return ok && scenario_resolve(&model->scenario, error);
}

static bool model_load(const char *name, const char *const *settings, qfleet_model **loaded,
                       Error *error) {
    *loaded = NULL;
    qfleet_model *model = memory_allocate(1, sizeof *model);
    if (!scenario_load(model, name, settings, error)) {
        qfleet_model_free(model);
        return false;
    }
    model->scenario.job.plan.workers = 1;
    model->digest = scenario_identity(&model->scenario);
    *loaded = model;
    return true;
}

bool qfleet_model_load(const char *scenario, const char *const *settings, qfleet_model **model,
                       qfleet_error *error) {
    RETURN_CALL(error, model_load(scenario, settings, model, &call.error));
}

void qfleet_model_free(qfleet_model *model) {
    if (!model)
        return;
    scenario_free(&model->scenario);
    for (size_t i = 0; i < model->setting_count; i++)
        free(model->settings[i]);
    free(model->settings);
    free(model);
}

int32_t qfleet_model_worlds(const qfleet_model *model) {
    return model ? model->scenario.job.plan.worlds : 0;
}

int32_t qfleet_model_vehicles(const qfleet_model *model) {
    return model ? model->scenario.job.model.vehicles : 0;
}

int32_t qfleet_model_ticks(const qfleet_model *model) {
    return model ? model->scenario.job.ticks : 0;
}

double qfleet_model_tick_s(const qfleet_model *model) {
    return model ? model->scenario.job.tick_s : 0;
}

const char *qfleet_model_note(const qfleet_model *model, size_t index) {
    return model ? json_string_value(json_array_get(model->scenario.notes, index)) : NULL;
}
