// One car's `sensors` section, but for its lidar.

#include <math.h>
#include <sys/param.h>

#include "base/memory.h"
#include "sim/scenario/scenario.h"

static double number_or_zero(const Settings *settings, Key key) {
    return settings_given(settings, key) ? settings_number(settings, key) : 0;
}

uint32_t scenario_phase_per_step(const Scenario *scenario, double rate_hz) {
    const double per_step = rate_hz / settings_number(&scenario->settings, KEY_CONTROL_RATE);
    return (uint32_t)ceil(fmin(per_step, 1) * 0x1p31);
}

void scenario_resolve_sensors(Scenario *scenario, const Settings *settings, Equipment *equipment) {
    Model *model = &scenario->job.model;
    const double fix_rate = settings_number(settings, KEY_FIX_RATE);
    if (fix_rate > settings_number(settings, KEY_CONTROL_RATE) &&
        settings_given(settings, KEY_FIX_RATE))
        scenario_note(
            scenario,
            "sensors.fix_rate is above control_rate, so there is a fix in every control step");
    const QfSensors sensors = {
        .fix_m = (float)settings_number(settings, KEY_FIX_NOISE),
        .heading_rad = (float)settings_number(settings, KEY_HEADING_NOISE),
        .encoder_m_per_s = (float)settings_number(settings, KEY_ENCODER_NOISE),
        .gyro_rad_per_s = (float)settings_number(settings, KEY_GYRO_NOISE),
        .gap_m = (float)settings_number(settings, KEY_RANGE_NOISE),
        .gap_rate_m_per_s = (float)settings_number(settings, KEY_RANGE_RATE_NOISE),
        .gyro_bias = (float)number_or_zero(settings, KEY_GYRO_BIAS),
        .dropout_threshold = (uint32_t)round(settings_number(settings, KEY_FIX_DROPOUT) * 0x1p16),
        .fix_phase_per_step = scenario_phase_per_step(scenario, fix_rate),
        .fix_delay_steps = (int32_t)round(number_or_zero(settings, KEY_FIX_DELAY) *
                                          settings_number(settings, KEY_CONTROL_RATE)),
    };
    equipment->parts.sensors = sensors;
    equipment->accelerometer_noise = number_or_zero(settings, KEY_ACCELEROMETER_NOISE);
    static const Key flaws[] = {KEY_FIX_NOISE,        KEY_HEADING_NOISE, KEY_FIX_DROPOUT,
                                KEY_ENCODER_NOISE,    KEY_GYRO_NOISE,    KEY_RANGE_NOISE,
                                KEY_RANGE_RATE_NOISE, KEY_GYRO_BIAS,     KEY_FIX_DELAY};
    for (size_t i = 0; i < COUNT_OF(flaws); i++)
        model->features |= number_or_zero(settings, flaws[i]) != 0 ? FEATURE_NOISE : 0;
    if (!sensors.fix_delay_steps)
        return;
    model->features |= QF_FEATURE_FIX_DELAY;
    model->pending_fixes =
        MAX(model->pending_fixes, (int32_t)qf_fixes_until(&sensors, sensors.fix_delay_steps) + 2);
}
