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
    model->given = settings_fork(values);
    if (ok && scenario_has_city(values))
        return REFUSE(error, BLAME(values, KEY_NETWORK_FILE),
                      "a city's cars come and go, so it cannot be stepped as arrays of cars; run "
                      "it, or sweep it");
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
    model->scenario.job.run.realtime = false;
    model->digest = scenario_identity(&model->scenario);
    json_t *config = settings_to_json(&model->scenario.settings);
    model->config = json_to_text(config);
    json_decref(config);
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
    settings_free(&model->given);
    free(model->config);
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

const char *qfleet_model_config(const qfleet_model *model) {
    return model ? model->config : NULL;
}

size_t qfleet_model_externals(const qfleet_model *model, const int32_t **cars) {
    *cars = model ? model->scenario.job.plan.externals : NULL;
    return model ? (size_t)model->scenario.job.plan.external_count : 0;
}

qfleet_lidar qfleet_model_lidar(const qfleet_model *model, int32_t car) {
    if (car < 0 || car >= qfleet_model_vehicles(model))
        return (qfleet_lidar){0};
    const Equipment *own = job_equipment(&model->scenario.job, car);
    return (qfleet_lidar){own->lidar.beams, own->lidar_fov, own->lidar.range_m};
}

const char *qfleet_model_note(const qfleet_model *model, size_t index) {
    return model ? json_string_value(json_array_get(model->scenario.notes, index)) : NULL;
}
