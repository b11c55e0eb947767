// The `sensors` section.

#include <math.h>

#include "base/memory.h"
#include "sim/scenario/scenario.h"

bool scenario_resolve_sensors(Scenario *scenario, Error *error) {
    const Settings *settings = &scenario->settings;
    Model *model = &scenario->job.model;
    const double fixes_per_step =
        settings_number(settings, KEY_FIX_RATE) / settings_number(settings, KEY_CONTROL_RATE);
    if (fixes_per_step > 1 && settings_given(settings, KEY_FIX_RATE))
        scenario_note(
            scenario,
            "sensors.fix_rate is above control_rate, so there is a fix in every control step");
    model->sensors = (SensorModel){
        .fix_m = (float)settings_number(settings, KEY_FIX_NOISE),
        .heading_rad = (float)settings_number(settings, KEY_HEADING_NOISE),
        .encoder_m_per_s = (float)settings_number(settings, KEY_ENCODER_NOISE),
        .gyro_rad_per_s = (float)settings_number(settings, KEY_GYRO_NOISE),
        .gap_m = (float)settings_number(settings, KEY_RANGE_NOISE),
        .gap_rate_m_per_s = (float)settings_number(settings, KEY_RANGE_RATE_NOISE),
        .dropout_threshold = (uint32_t)round(settings_number(settings, KEY_FIX_DROPOUT) * 0x1p16),
        .fix_phase_per_step = (uint32_t)ceil(fmin(fixes_per_step, 1) * 0x1p31),
    };
    static const Key flaws[] = {KEY_FIX_NOISE,       KEY_HEADING_NOISE, KEY_FIX_DROPOUT,
                                KEY_ENCODER_NOISE,   KEY_GYRO_NOISE,    KEY_RANGE_NOISE,
                                KEY_RANGE_RATE_NOISE};
    for (size_t i = 0; i < COUNT_OF(flaws); i++)
        model->features |= settings_number(settings, flaws[i]) > 0 ? FEATURE_NOISE : 0;
    return true;
}
