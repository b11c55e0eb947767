// The Stanley controller: the route's heading, plus a correction for the front axle's offset.
#pragma once

#include "agents/sensors.h"

INLINE float stanley_command(const Model *model, GLOBAL const Waypoint *waypoints,
                             Measurements seen) {
    const Vector forward = direction_of(seen.heading);
    const Vector to_axle = {WHEELBASE_M / 2 * forward.x, WHEELBASE_M / 2 * forward.y};
    const Place axle = place_shift(&model->route, waypoints, seen.place, to_axle);
    const float correction = arctangent(-model->steering.gain * settled(axle.cross_track),
                                        seen.speed + model->steering.soft_speed);
    return angle_to_radians(axle.path_heading - seen.heading) + correction;
}
