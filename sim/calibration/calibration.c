#include "sim/calibration/calibration.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "monitor/metrics/statistics.h"
#include "monitor/report/page.h"
#include "sim/calibration/conclusions.h"

// A fit is poor if the error that is not noise exceeds this share of what was measured, or if this
// share of the readings are far off.
#define MOST_MISFIT 0.04
#define MOST_FAR_OFF 0.12

// From the differences between neighbouring residuals, in which a model's slow errors cancel.
static double noise_of(const Residuals *residuals, Channel channel) {
    Values steps = {memory_allocate(residuals->log->count, sizeof(double)), 0};
    double last = NAN;
    for (size_t i = 0; i < residuals->log->count; i++) {
        const double measured = residuals->log->rows[i].measured[channel];
        const double residual = residuals->residuals.of[channel][i].of[0];
        if (isnan(measured) || measured == 0 || isnan(residual) ||
            residuals->trust[channel][i] <= OUTLIER_TRUST)
            continue;
        if (!isnan(last))
            steps.of[steps.count++] = fabs(residual - last);
        last = residual;
    }
    values_sort(steps);
    const double noise = values_quantile(steps, 0.8) / (1.2816 * M_SQRT2);
    free(steps.of);
    return fmax(noise, 0);
}

// What a channel's errors are large or small against: for a position, a second of driving.
static double size_of(const Residuals *residuals, Channel channel) {
    if (channel == CHANNEL_HEADING)
        return 1;
    channel = channel == CHANNEL_YAW_RATE ? channel : CHANNEL_SPEED;
    double squares = 0;
    for (size_t i = 0; i < residuals->log->count; i++) {
        const double measured = residuals->log->rows[i].measured[channel];
        if (!isnan(measured) && residuals->trust[channel][i] > OUTLIER_TRUST)
            squares += measured * measured;
    }
    return fmax(sqrt(squares / (double)residuals->log->samples[channel]), 0.05);
}

static json_t *channel_judge(const Fit *fit, Channel channel) {
    const Residuals *residuals = &fit->residuals;
    const double samples = (double)residuals->log->samples[channel];
    const double size = size_of(residuals, channel);
    const double rms = residuals_rms(residuals, channel);
    const double noise = noise_of(residuals, channel);
    double outliers = 0;
    double far_off = 0;
    for (size_t i = 0; i < residuals->log->count; i++) {
        if (isnan(residuals->log->rows[i].measured[channel]) ||
            residuals->trust[channel][i] > OUTLIER_TRUST)
            continue;
        outliers++;
        far_off += !(fabsf(residuals->residuals.of[channel][i].of[0]) < MOST_MISFIT * size);
    }
    const double misfit = sqrt(fmax(rms * rms - noise * noise, 0));
    const double chance = noise * fmax(0.5, 2.5 / pow(samples, 0.25));
    const bool is_poor =
        misfit > fmax(MOST_MISFIT * size, chance) || far_off > MOST_FAR_OFF * samples;
    return json_pack("{ss so so so so so sb}", "unit", channel_specs[channel].unit, "readings",
                     json_figure(samples), "outliers", json_figure(outliers), "noise",
                     json_figure(noise), "rms", json_figure(rms), "held_out_rms",
                     json_figure(fit->held_out_rms[channel]), "poor", is_poor);
}

static void errors_add(json_t *result, const Fit *fit) {
    const DriveLog *log = fit->residuals.log;
    json_t *errors = json_object();
    Text poor = {""};
    for (Channel channel = 0; channel < CHANNEL_COUNT; channel++) {
        if (!log->samples[channel])
            continue;
        json_t *judged = channel_judge(fit, channel);
        json_object_set_new(errors, channel_specs[channel].name, judged);
        if (json_is_true(json_object_get(judged, "poor")))
            text_append(&poor, "%s%s", poor.text[0] ? ", " : "", channel_specs[channel].name);
    }
    Text verdict = text_format("The model follows the log.");
    if (poor.text[0])
        verdict = text_format(
            "The model fits this log badly, in %s, so trust neither the values nor their "
            "uncertainties. Check the units, that steering and turns are positive to the left, and "
            "that the speed is negative in reverse.",
            poor.text);
    if (poor.text[0] && !text_starts_with(poor.text, "speed"))
        text_append(&verdict, model_has_tyres(fit->residuals.model)
                                  ? " If the car spins, cut that part out."
                                  : " If the tyres slip, try --model qcar2-dynamic or f1tenth.");
    json_set_text(result, "fit", poor.text[0] ? "poor" : "good");
    json_set_text(result, "verdict", verdict.text);
    json_set_figure(result, "held_out_from_s", log->rows[log->held_out].time_s);
    json_set_figure(result, "window_s", drive_log_has_fixes(log) ? fit->residuals.window_s : NAN);
    json_object_set_new(result, "errors", errors);
}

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
    errors_add(result, &fit);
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
