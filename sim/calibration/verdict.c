#include "sim/calibration/verdict.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"
#include "monitor/metrics/statistics.h"

// The error that is not noise, as a share of what was measured.
#define ROUGH_MISFIT 0.005
#define POOR_MISFIT 0.04
// The share of readings that are outliers by more than that. One alone is the sensor's fault.
#define ROUGH_FAR_OFF 0.04
#define POOR_FAR_OFF 0.12

typedef enum { GRADE_GOOD, GRADE_ROUGH, GRADE_POOR } Grade;
static const char *const grade_names[] = {"good", "rough", "poor"};

static bool is_judged(const Residuals *residuals, Channel channel, size_t row) {
    return !isnan(residuals->log->rows[row].measured[channel]) &&
           !residuals->log->rows[row].is_idle;
}

static bool is_inlier(const Residuals *residuals, Channel channel, size_t row) {
    return is_judged(residuals, channel, row) && residuals->trust[channel][row] > OUTLIER_TRUST;
}

// From the differences between neighbouring residuals, in which a model's slow errors cancel.
static double noise_of(const Residuals *residuals, Channel channel) {
    Values steps = {memory_allocate(residuals->log->count, sizeof(double)), 0};
    double last = NAN;
    for (size_t i = 0; i < residuals->log->count; i++) {
        if (!is_inlier(residuals, channel, i))
            continue;
        const double residual = residuals->residuals.of[channel][i].of[0];
        if (!isnan(residual - last))
            steps.of[steps.count++] = fabs(residual - last);
        last = residual;
    }
    values_sort(steps);
    const double noise = values_quantile(steps, 0.8) / (1.2816 * M_SQRT2);
    free(steps.of);
    return noise;
}

// What a channel's errors are large or small against: for a position, a second of driving.
static double size_of(const Residuals *residuals, Channel channel) {
    if (channel == CHANNEL_HEADING)
        return 1;
    channel = channel == CHANNEL_YAW_RATE ? channel : CHANNEL_SPEED;
    double squares = 0;
    double count = 0;
    for (size_t i = 0; i < residuals->log->count; i++) {
        if (!is_inlier(residuals, channel, i))
            continue;
        squares += pow(residuals->log->rows[i].measured[channel], 2);
        count++;
    }
    return fmax(sqrt(squares / count), 0.1);
}

static Grade channel_judge(const Fit *fit, Channel channel, json_t *errors) {
    const Residuals *residuals = &fit->residuals;
    const double size = size_of(residuals, channel);
    const double rms = residuals_rms(residuals, channel);
    const double noise = noise_of(residuals, channel);
    double judged = 0, outliers = 0, far_off = 0;
    bool was_far = false;
    for (size_t i = 0; i < residuals->log->count; i++) {
        if (isnan(residuals->log->rows[i].measured[channel]))
            continue;
        const bool is_outlier = residuals->trust[channel][i] <= OUTLIER_TRUST;
        const bool is_far =
            is_outlier && !(fabsf(residuals->residuals.of[channel][i].of[0]) < POOR_MISFIT * size);
        judged += is_judged(residuals, channel, i);
        outliers += is_outlier;
        far_off += is_far && was_far;
        was_far = is_far;
    }
    double misfit = sqrt(fmax(rms * rms - noise * noise, 0));
    if (misfit < noise * fmax(0.5, 2.5 / pow(judged, 0.25))) // as by chance
        misfit = 0;
    // Headings in another unit wrap so often that they look like noise.
    const bool is_scrambled = channel == CHANNEL_HEADING && rms > 1;
    Grade grade = misfit > ROUGH_MISFIT * size || far_off > ROUGH_FAR_OFF * judged;
    if (misfit > POOR_MISFIT * size || far_off > POOR_FAR_OFF * judged || is_scrambled)
        grade = GRADE_POOR;
    json_object_set_new(errors, channel_specs[channel].name,
                        json_pack("{ss so so so so so ss}", "unit", channel_specs[channel].unit,
                                  "readings", json_figure((double)residuals->log->samples[channel]),
                                  "outliers", json_figure(outliers), "noise", json_figure(noise),
                                  "rms", json_figure(rms), "held_out_rms",
                                  json_figure(fit->held_out_rms[channel]), "fit",
                                  grade_names[grade]));
    return grade;
}

static Text verdict_text(const Fit *fit, Grade grade, const char *channels) {
    if (grade == GRADE_GOOD)
        return text_format("The model follows the log.");
    if (grade == GRADE_ROUGH)
        return text_format("The model follows the log only roughly, in %s. The car does something "
                           "that the model does not, so a value may be off by more than its "
                           "uncertainty.",
                           channels);
    Text text =
        text_format("The model fits this log badly, in %s, so trust neither the values nor their "
                    "uncertainties. Check the units, that steering and turns are positive to the "
                    "left, that x and y are of the body's centre, and that the speed is negative "
                    "in reverse.",
                    channels);
    if (!text_starts_with(channels, "speed"))
        text_append(&text, model_has_tyres(fit->residuals.model)
                               ? " If the car spins, cut that part out."
                               : " If the tyres slip, try --model qcar2-dynamic or f1tenth.");
    return text;
}

void verdict_add(json_t *result, const Fit *fit) {
    const DriveLog *log = fit->residuals.log;
    json_t *errors = json_object();
    Text channels[GRADE_POOR + 1] = {0};
    Grade worst = fit->strays ? GRADE_ROUGH : GRADE_GOOD;
    for (Channel channel = 0; channel < CHANNEL_COUNT; channel++) {
        if (!log->samples[channel])
            continue;
        const Grade grade = channel_judge(fit, channel, errors);
        text_append(&channels[grade], "%s%s", channels[grade].text[0] ? ", " : "",
                    channel_specs[channel].name);
        worst = MAX(worst, grade);
    }
    json_set_text(result, "fit", grade_names[worst]);
    json_set_text(
        result, "verdict",
        verdict_text(fit, worst, channels[worst].text[0] ? channels[worst].text : "its path").text);
    json_set_figure(result, "held_out_from_s", log->rows[log->held_out].time_s);
    json_set_figure(result, "window_s", drive_log_has_fixes(log) ? fit->residuals.window_s : NAN);
    json_object_set_new(result, "errors", errors);
}
