// The range sensor, and when position fixes and scans come.
#pragma once

#include "agents/models/path.h"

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

// Whether a sensor takes a sample at the end of a control step, counted from the start of the run.
INLINE bool qf_is_due(uint32_t phase_per_step, int64_t step) {
    return ((uint32_t)step * phase_per_step & 0x7FFFFFFFu) + phase_per_step >= 0x80000000u;
}

// Whether a fix arrives at the end of a tick's control step. A count of steps may wrap, but not
// within the delay.
INLINE bool fix_is_due(const Model *model, const QfSensors *sensors, int32_t tick, int32_t step) {
    const uint32_t steps = (uint32_t)tick * (uint32_t)model->steps_per_tick + (uint32_t)step;
    const int32_t delay = sensors->fix_delay_steps;
    return ((tick >= delay) | (steps >= (uint32_t)delay)) &
           qf_is_due(sensors->fix_phase_per_step, steps - (uint32_t)delay);
}

// A lidar scans as a control step begins.
INLINE bool qf_scan_is_due(GLOBAL const QfLidarModel *lidar, int64_t step) {
    return lidar->beams && (!step || qf_is_due(lidar->phase_per_step, step - 1));
}

// How many fixes are taken before a step.
INLINE int64_t qf_fixes_until(const QfSensors *sensors, int64_t step) {
    const int64_t phase = sensors->fix_phase_per_step;
    return (step >> 31) * phase + ((step & 0x7FFFFFFF) * phase >> 31);
}

// Whether a contact along the route may have begun between a car's last two samples, of which
// `after` is that of `tick`. Either its gap may have closed, or it is half through the car ahead:
// short of that, no car can reach one that is not its neighbour. At tick 1 this also covers cars
// that started in contact.
INLINE bool qf_is_close(const Model *model, int32_t tick, Range before, Range after) {
    const float quarter_tick_s = 0.25f * (float)model->steps_per_tick * model->step_s;
    const float swing = (magnitude(before.gap_rate) + magnitude(after.gap_rate)) * quarter_tick_s;
    const float least = at_most(before.gap, after.gap) - swing;
    const float most = at_least(before.gap, after.gap) + swing;
    return (least <= 0.0f) & ((most > 0.0f) | (least <= -0.5f * model->length_m) | (tick == 1));
}
