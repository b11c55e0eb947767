// The range sensor, and when position fixes come.
#pragma once

#include "agents/path.h"

// Only on a closed route is anyone ahead of car 0: the last car, whose marks are a lap behind.
INLINE uint32_t lap_for(const Model *model, bool over_the_line) {
    return mask_of(over_the_line) & (uint32_t)model->route.waypoint_count;
}

// `ahead` is the true state of the car ahead.
INLINE Range range_sample(const Model *model, Identity identity, Place place, float own_speed,
                          Beacon ahead) {
    const uint32_t lap = lap_for(model, identity.position == 0);
    const float distance = place_distance_to(&model->route, place, ahead.mark + lap, ahead.along);
    const Range range = {distance - model->length_m, ahead.speed - own_speed};
    return range;
}

// At the end of a control step, counted from the start of the run.
INLINE bool fix_is_due(const SensorModel *sensors, int64_t step) {
    const uint32_t phase = (uint32_t)step * sensors->fix_phase_per_step & 0x7FFFFFFFu;
    return phase + sensors->fix_phase_per_step >= 0x80000000u;
}
