// The leader's reference speed, and the controller that tracks it.
#pragma once

#include "agents/models/path.h"

typedef struct {
    float speed, accel;
    float catch_up; // as a Knot's
} Reference;

// At a control step counted from the start of the run.
INLINE Reference leader_reference(const Model *model, const LeaderModel *leader,
                                  GLOBAL const Knot *knots, int64_t step) {
    int32_t low = 0;
    for (int32_t high = leader->knot_count; high - low > 1;) {
        const int32_t middle = (low + high) / 2;
        if (knots[middle].step <= step)
            low = middle;
        else
            high = middle;
    }
    const float since_s = (float)(step - knots[low].step) * model->step_s;
    const Vector sine = direction_of((Angle)(((uint64_t)step * leader->sine_phase_per_step) >> 32));
    Reference reference;
    reference.speed =
        knots[low].speed + knots[low].slope * since_s + leader->sine_amplitude * sine.y;
    reference.accel =
        knots[low].slope + leader->sine_amplitude * leader->sine_radians_per_s * sine.x;
    reference.catch_up = knots[low].catch_up;
    return reference;
}

INLINE float reference_command(Reference reference, float speed) {
    return reference.accel + (reference.speed - speed); // with a gain of 1/s
}

// The speed from which to stop at the end of an open route: constant braking from afar, easing
// into a critically damped approach over the last second.
INLINE Reference leader_stop_reference(const Model *model, Place place, float speed, float brake) {
    const uint32_t end = (uint32_t)model->route.waypoint_count - 1;
    const float left = at_least(place_distance_to(&model->route, place, end, 0.0f), 0.0f);
    const float root = SQUARE_ROOT(brake * (2.0f * left + brake));
    const Reference reference = {root - brake, -brake * speed / root, 0.0f};
    return reference;
}

// `lagging` is the change of speed that the drive's lag has yet to deliver.
INLINE float leader_command(const Model *model, Reference reference, float stop_brake, Place place,
                            float speed, float lagging) {
    const bool is_late = reference.catch_up * (reference.speed - (speed + lagging)) > 0.0f;
    const float cruise =
        choose_float(mask_of(is_late), reference.catch_up, reference_command(reference, speed));
    const float stop =
        reference_command(leader_stop_reference(model, place, speed, stop_brake), speed);
    return at_most(cruise, choose_float(mask_of(route_is_closed(&model->route)), cruise, stop));
}
