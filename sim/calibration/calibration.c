#include "sim/calibration/calibration.h"

#include <math.h>

#include "base/text.h"
#include "monitor/report/page.h"
#include "sim/calibration/conclusions.h"
#include "sim/calibration/verdict.h"

// Without outliers, which would squash the plot. A pause is a point with no values.
static json_t *series_of(const Residuals *residuals, Channel channel) {
    enum { MOST_POINTS = 1500 };
    const DriveLog *log = residuals->log;
    const size_t stride = log->samples[channel] / MOST_POINTS + 1;
    json_t *lists[3] = {json_array(), json_array(), json_array()};
    size_t seen = 0;
    for (size_t i = 0, stretch = 1; i < log->count; i++) {
        double point[3] = {log->rows[i].time_s, log->rows[i].measured[channel], NAN};
        const bool follows_pause =
            stretch < log->stretch_count && i == log->stretches[stretch].first;
        stretch += follows_pause;
        if (follows_pause)
            point[1] = NAN;
        else if (isnan(point[1]) || seen++ % stride ||
                 residuals->trust[channel][i] <= OUTLIER_TRUST)
            continue;
        point[2] = point[1] - residuals->residuals.of[channel][i].of[0];
        for (int list = 0; list < 3; list++)
            json_array_append_new(lists[list], json_figure(round(point[list] * 1e4) / 1e4));
    }
    return json_pack("{so so so}", "t", lists[0], "measured", lists[1], "fitted", lists[2]);
}

static void yaml_append(Text *yaml, json_t *keys, int indent) {
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (keys, key, value) {
        text_append(yaml, "%*s%s:", indent, "", key);
        if (json_is_object(value)) {
            text_append(yaml, "\n");
            yaml_append(yaml, value, indent + 2);
        } else if (json_is_string(value)) {
            text_append(yaml, " %s\n", json_string_value(value));
        } else {
            text_append(yaml, " %.10g\n", json_number_value(value));
        }
    }
}

static void results_make(Calibration *calibration, const DriveLog *log, const VehicleSpec *model) {
    json_t *result = calibration->result;
    json_set_figure(result, "rows", (double)log->count);
    json_set_figure(result, "driven_s", log->driven_s);
    json_set_figure(result, "pauses", (double)log->stretch_count - 1);
    json_object_set(result, "columns", log->columns);
    Fit fit;
    fit_run(&fit, log, model);
    verdict_add(result, &fit);
    conclusions_add(result, &fit);
    Text yaml = {""};
    yaml_append(&yaml, json_object_get(result, "keys"), 0);
    json_set_text(result, "yaml", yaml.text);
    for (Channel channel = 0; channel < CHANNEL_COUNT; channel++)
        if (log->samples[channel])
            json_object_set_new(calibration->series, channel_specs[channel].name,
                                series_of(&fit.residuals, channel));
    fit_free(&fit);
}

bool calibration_run(const char *path, int model, Calibration *calibration, Error *error) {
    json_t *notes = json_array();
    calibration->series = json_object();
    calibration->result = json_pack("{si so ss so}", "format", 1, "log", json_text(path), "model",
                                    vehicle_model_names[model], "notes", notes);
    DriveLog log;
    const bool ok = drive_log_read(path, &log, notes, error);
    if (ok)
        results_make(calibration, &log, &vehicle_model_specs[model]);
    drive_log_free(&log);
    return ok;
}

void calibration_free(Calibration *calibration) {
    json_decref(calibration->result);
    json_decref(calibration->series);
}

bool calibration_save_page(const Calibration *calibration, const char *path, Error *error) {
    json_t *page = page_begin("calibration");
    json_object_set(page, "result", calibration->result);
    json_object_set(page, "series", calibration->series);
    const bool ok = json_save_as(page, page_print, path, error);
    json_decref(page);
    return ok;
}
