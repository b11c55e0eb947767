// One car's vehicle: its model, with the keys that replace that model's figures.

#include <math.h>

#include "base/memory.h"
#include "sim/scenario/scenario.h"
#include "sim/settings/vehicle_models.h"

#define FIGURE(ID, member)                                                                         \
    { KEY_##ID, offsetof(VehicleSpec, member) }
static const struct {
    Key key;
    size_t offset;
} figures[] = {
    FIGURE(LENGTH, length),
    FIGURE(WIDTH, width),
    FIGURE(MAX_ACCEL, max_accel),
    FIGURE(MAX_BRAKE, max_brake),
    FIGURE(WHEELBASE, wheelbase),
    FIGURE(STEERING_LIMIT, steering_limit),
    FIGURE(STEERING_BIAS, steering_bias),
    FIGURE(STEERING_RATE, steering_rate),
    FIGURE(SERVO_LAG, servo_lag),
    FIGURE(MOTOR_GAIN, motor_gain),
    FIGURE(MOTOR_DEAD_BAND, motor_dead_band),
    FIGURE(MOTOR_LAG, motor_lag),
    FIGURE(FRICTION, friction),
    FIGURE(FRONT_STIFFNESS, front_stiffness),
    FIGURE(REAR_STIFFNESS, rear_stiffness),
    FIGURE(MASS, mass),
    FIGURE(INERTIA, inertia),
    FIGURE(MASS_HEIGHT, height),
    FIGURE(FRONT_SHARE, front_share),
};

// A key that has a default shows the model's figure. The others stay absent, so that a scenario
// still matches its earlier reports.
static VehicleSpec spec_resolve(Settings *settings) {
    VehicleSpec spec = vehicle_model_specs[settings_word(settings, KEY_MODEL)];
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        const Key key = figures[i].key;
        double *figure = (double *)((char *)&spec + figures[i].offset);
        if (settings_given(settings, key))
            *figure = settings_number(settings, key);
        else if (key_specs[key].usual && settings_number(settings, key) != *figure)
            settings_derive(settings, key, json_figure(*figure), "the model");
    }
    return spec;
}

static bool parts_check(const Settings *settings, const VehicleSpec *spec, Error *error) {
    const VehicleSpec *model = &vehicle_model_specs[settings_word(settings, KEY_MODEL)];
    const char *name = settings_text(settings, KEY_MODEL);
    for (Key key = KEY_FRICTION; key <= KEY_FRONT_SHARE; key++)
        if (settings_given(settings, key) && !(model->friction > 0))
            return REFUSE(error, BLAME(settings, key),
                          "%s needs tyres that slip, which the model %s lacks; use qcar2-dynamic "
                          "or f1tenth",
                          key_specs[key].path, name);
    const bool has_any = spec->motor_gain > 0 || spec->motor_dead_band > 0 || spec->motor_lag > 0;
    return !has_any || (spec->motor_gain > 0 && spec->motor_lag > 0) ||
           REFUSE(error, BLAME(settings, KEY_MOTOR_GAIN, KEY_MOTOR_DEAD_BAND, KEY_MOTOR_LAG),
                  "the model %s has no motor; to give it one, set both motor.gain and motor.lag",
                  name);
}

static bool speed_resolve(Scenario *scenario, Settings *settings, const VehicleSpec *spec,
                          Error *error) {
    const double usual = spec->motor_gain * (USUAL_MAX_THROTTLE - spec->motor_dead_band);
    if (spec->motor_gain > 0)
        settings_derive(settings, KEY_MAX_SPEED, json_real(round(1e6 * usual) / 1e6),
                        "the model, at its usual throttle limit");
    else if (spec->max_speed > 0)
        settings_derive(settings, KEY_MAX_SPEED, json_figure(spec->max_speed), "the model");
    const double max_speed = settings_number(settings, KEY_MAX_SPEED); // NaN for no limit
    if (spec->motor_gain > 0 && max_speed / spec->motor_gain + spec->motor_dead_band > 1)
        return REFUSE(error, BLAME(settings, KEY_MAX_SPEED),
                      "at full throttle a %s reaches %.2f m/s; for more, use fleet.model: lag",
                      settings_text(settings, KEY_MODEL),
                      spec->motor_gain * (1 - spec->motor_dead_band));
    if (settings_number(settings, KEY_INITIAL_SPEED) > max_speed)
        return REFUSE(error, BLAME(settings, KEY_INITIAL_SPEED, KEY_MAX_SPEED, KEY_MODEL),
                      "initial_speed (%g m/s) is above max_speed (%.3g m/s)",
                      settings_number(settings, KEY_INITIAL_SPEED), max_speed);
    if (scenario->cruising_speed > max_speed)
        scenario_note(scenario, "the leader aims for %g m/s, but max_speed is %.3g m/s",
                      scenario->cruising_speed, max_speed);
    return true;
}

bool scenario_resolve_vehicle(Scenario *scenario, Settings *settings, VehicleModel *vehicle,
                              Equipment *equipment, Error *error) {
    const VehicleSpec spec = spec_resolve(settings);
    if (!parts_check(settings, &spec, error) || !speed_resolve(scenario, settings, &spec, error))
        return false;
    if (spec.length != settings_number(&scenario->settings, KEY_LENGTH) ||
        spec.width != settings_number(&scenario->settings, KEY_WIDTH))
        scenario_note(scenario,
                      "all cars have the fleet's length and width, also those of model %s",
                      settings_text(settings, KEY_MODEL));
    const double rate_hz = settings_number(settings, KEY_CONTROL_RATE);
    *vehicle = vehicle_spec_drive(&spec, settings_number(settings, KEY_MAX_SPEED),
                                  settings_number(settings, KEY_LAG), rate_hz);
    snprintf(equipment->model_name, sizeof equipment->model_name, "%s",
             settings_text(settings, KEY_MODEL));
    equipment->parts.chassis = vehicle_spec_chassis(&spec, rate_hz);
    equipment->parts.tyres = vehicle_spec_tyres(&spec, rate_hz);
    equipment->motor = (Motor){spec.motor_gain, spec.motor_dead_band, spec.motor_lag,
                               spec.motor_ohms, spec.motor_volts_per_speed};
    Model *model = &scenario->job.model;
    model->substeps = vehicle_substeps(rate_hz);
    model->substep_s = (float)(1 / (rate_hz * model->substeps));
    model->features |= vehicle_spec_needs_substeps(&spec) ? QF_FEATURE_TYRES : 0;
    return true;
}
