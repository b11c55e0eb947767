#include "sim/calibration/conclusions.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "sim/input/csv_table.h"

// Past this, what tells a parameter from the others may be only the rounding in the slopes.
#define MOST_VARIANCE_INFLATION 1e5

typedef struct {
    Text cause; // "" if it is determined
    const char *remedy;
} Doubt;

static bool is_of_motor(Parameter p) {
    return p >= PARAMETER_MOTOR_GAIN && p <= PARAMETER_MOTOR_LAG;
}

static bool is_of_tyres(Parameter p) {
    return p >= PARAMETER_FRICTION && p <= PARAMETER_REAR_STIFFNESS;
}

// Few cars have a limit to their steering's rate, and its absence is no news.
static bool is_reported(const Fit *fit, Parameter p) {
    const VehicleSpec *model = fit->residuals.model;
    if (p == PARAMETER_STEERING_RATE)
        return fit->is_shown[p] || model->steering_rate > 0;
    return parameter_specs[p].key && (!is_of_tyres(p) || model_has_tyres(model));
}

// What follows from the kind of log alone.
static Doubt log_doubt(const DriveLog *log, Parameter p) {
    const char *driving = parameter_specs[p].driving;
    const bool is_of_servo =
        p == PARAMETER_SERVO_LAG || p == PARAMETER_STEERING_LIMIT || p == PARAMETER_STEERING_RATE;
    if (p == PARAMETER_GYRO_BIAS)
        return log->samples[CHANNEL_YAW_RATE]
                   ? (Doubt){0}
                   : (Doubt){{"the log has no yaw_rate"}, "log the gyro"};
    if (!log->moves)
        return (Doubt){{"the car never moves"}, "give it enough throttle to drive"};
    if (p == PARAMETER_FIX_DELAY && !drive_log_has_fixes(log))
        return (Doubt){{"the log has no position fixes"}, "log x, y and heading"};
    if (!is_of_motor(p) && !drive_log_shows_turns(log))
        return (Doubt){{"nothing in the log shows how the car turns"},
                       "log yaw_rate, or x, y and heading"};
    if (log->is_recording && p == PARAMETER_FIX_DELAY)
        return (Doubt){{"a recording has the true poses"}, "log the fixes that the car gets"};
    if (log->is_recording && is_of_servo)
        return (Doubt){{"a recording has the servo's angle, and not its command"},
                       "log the commands"};
    // One angle gives one curvature, from which the wheelbase and the bias cannot both come.
    if (!is_of_motor(p) && p != PARAMETER_FIX_DELAY && !log->steering_varies)
        return (Doubt){{"the steering never changes while the car moves"}, driving};
    if (p <= PARAMETER_DEAD_BAND && !log->throttle_varies)
        return (Doubt){{"at a single throttle, the gain and the dead band trade off"}, driving};
    return (Doubt){0};
}

static Doubt absence_doubt(const Fit *fit, Parameter p) {
    const char *driving = parameter_specs[p].driving;
    if (fit->is_shown[p])
        return (Doubt){0};
    if (p == PARAMETER_STEERING_LIMIT)
        return (Doubt){text_format("no limit shows in steering of up to %.3g rad",
                                   fit->residuals.log->most_steering),
                       driving};
    if (p == PARAMETER_STEERING_RATE)
        return (Doubt){{"no limit shows in how fast the servo turns"}, driving};
    return p == PARAMETER_FRICTION
               ? (Doubt){{"the tyres never slide, so only its products with the stiffnesses show"},
                         driving}
               : (Doubt){0};
}

// The key with whose error its own goes most closely, or PARAMETER_COUNT if none does.
static Parameter rival_of(const Estimate *estimate, Parameter p) {
    Parameter rival = PARAMETER_COUNT;
    double closest = 0.8;
    for (Parameter other = 0; other < PARAMETER_COUNT; other++) {
        const double correlation =
            fabs(estimate->covariance[p][other]) /
            sqrt(estimate->covariance[p][p] * estimate->covariance[other][other]);
        if (other != p && parameter_specs[other].key && correlation > closest) {
            rival = other;
            closest = correlation;
        }
    }
    return rival;
}

static Doubt fit_doubt(const Fit *fit, Parameter p) {
    const Estimate *estimate = &fit->estimate;
    const ParameterSpec *spec = &parameter_specs[p];
    const double value = estimate->car.of[p];
    const bool is_narrow =
        estimate_uncertainty(estimate, p) <= fmax(fabs(value) / 5, spec->tolerance) &&
        estimate->covariance[p][p] * estimate->information[p] < MOST_VARIANCE_INFLATION;
    if (is_narrow && (value >= spec->most || (value <= spec->least && value != 0)))
        return (Doubt){text_format("the fit ran to %g, which is the end of its range", value),
                       "check the log's units and signs, and the model"};
    if (is_narrow)
        return (Doubt){0};
    const Parameter rival = rival_of(estimate, p);
    if (rival < PARAMETER_COUNT)
        return (Doubt){text_format("it trades off against %s", parameter_specs[rival].key),
                       spec->driving};
    return (Doubt){{"its effect on this drive is lost in the noise"}, spec->driving};
}

// So that no key needs an exponent, with which some readers of YAML would take it for text.
static double rounded(double value) {
    return round(value * 1e4) / 1e4 + 0.0;
}

// What the keys need beside them to mean the car that was fitted.
static void keys_complete(json_t *keys, const Fit *fit, json_t *notes) {
    const VehicleSpec *model = fit->residuals.model;
    json_t *fleet = json_object_get(keys, "fleet");
    const json_t *motor = json_object_get(fleet, "motor");
    const double gain = json_get_figure(motor, "gain");
    const double dead_band = json_get_figure(motor, "dead_band");
    if (motor && !(model->motor_gain > 0) && isnan(gain + json_get_figure(motor, "lag"))) {
        NOTE(notes, "this model has no motor, and gets one only from both a gain and a lag");
        json_object_del(fleet, "motor");
        return;
    }
    const double throttle = fit->estimate.car.of[PARAMETER_THROTTLE_LIMIT];
    if (throttle > USUAL_MAX_THROTTLE + 0.01 && !isnan(gain + dead_band)) {
        json_set_figure(fleet, "max_speed", rounded(gain * (throttle - dead_band) - 1e-4));
        NOTE(notes, "fleet.max_speed opens the throttle from its usual %g to the log's %.3g",
             USUAL_MAX_THROTTLE, throttle);
    }
    if (json_object_get(fleet, "tyres"))
        NOTE(notes, "the stiffnesses hold for the model's own mass and inertia");
}

// What the fit had to allow for, though no key can say it.
static void allowances_note(const Fit *fit, json_t *notes) {
    const double *car = fit->estimate.car.of;
    const double delay_ms = 1e3 * car[PARAMETER_COMMAND_DELAY];
    if (fit->is_shown[PARAMETER_THROTTLE_LIMIT])
        NOTE(notes, "the car takes no more throttle than %.3g, though the log asks for %.3g",
             car[PARAMETER_THROTTLE_LIMIT], fit->residuals.log->most_throttle);
    if (fit->is_shown[PARAMETER_COMMAND_DELAY])
        NOTE(notes, "commands act %.1f ms %s the times of their rows, which the fit allows for",
             fabs(delay_ms), delay_ms > 0 ? "after" : "before");
    if (fit->is_shown[PARAMETER_GYRO_DELAY])
        NOTE(notes, "the gyro's readings are %.1f ms late, which the fit allows for",
             1e3 * car[PARAMETER_GYRO_DELAY]);
}

static json_t *parameter_describe(const Fit *fit, Parameter p) {
    const Estimate *estimate = &fit->estimate;
    const VehicleSpec *model = fit->residuals.model;
    const bool has_usual = is_of_motor(p)
                               ? model->motor_gain > 0
                               : p != PARAMETER_STEERING_RATE || model->steering_rate > 0;
    json_t *row =
        json_pack("{so so ss so}", "value", json_figure(estimate->car.of[p]), "uncertainty",
                  json_figure(estimate_uncertainty(estimate, p)), "unit", parameter_specs[p].unit,
                  "usual", json_figure(has_usual ? estimate->usual.of[p] : NAN));
    if (is_of_tyres(p) && !fit->is_shown[PARAMETER_FRICTION])
        json_set_text(row, "condition", text_format("if the friction is %g", model->friction).text);
    if (p == PARAMETER_FIX_DELAY)
        json_set_text(row, "condition", "up to the fix's first row");
    return row;
}

void conclusions_add(json_t *result, const Fit *fit) {
    const Estimate *estimate = &fit->estimate;
    json_t *parameters = json_object();
    json_t *undetermined = json_object();
    json_t *keys = json_pack("{s{sO}}", "fleet", "model", json_object_get(result, "model"));
    for (Parameter p = 0; p < PARAMETER_COUNT; p++) {
        const ParameterSpec *spec = &parameter_specs[p];
        if (!is_reported(fit, p))
            continue;
        Doubt doubt = log_doubt(fit->residuals.log, p);
        doubt = doubt.remedy ? doubt : absence_doubt(fit, p);
        doubt = doubt.remedy ? doubt : fit_doubt(fit, p);
        if (doubt.remedy) {
            json_object_set_new(
                undetermined, spec->key,
                json_pack("{ss ss}", "cause", doubt.cause.text, "remedy", doubt.remedy));
            continue;
        }
        json_object_set_new(parameters, spec->key, parameter_describe(fit, p));
        json_set_at_path(keys, spec->key, json_figure(rounded(estimate->car.of[p])));
    }
    allowances_note(fit, json_object_get(result, "notes"));
    keys_complete(keys, fit, json_object_get(result, "notes"));
    json_object_set_new(result, "parameters", parameters);
    json_object_set_new(result, "undetermined", undetermined);
    json_object_set_new(result, "keys", keys);
}
