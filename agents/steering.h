// The Stanley controller: the route's heading, plus a correction for the front axle's offset.
#pragma once

#include "agents/sensors.h"

INLINE float stanley_command(const Model *model, GLOBAL const Waypoint *waypoints,
                             Measurements seen) {
    const Place axle = place_beyond(&model->route, waypoints, seen.place,
                                    direction_of(seen.heading), WHEELBASE_M / 2);
    const float correction = arctangent(-model->steering.gain * settled(axle.cross_track),
                                        seen.speed + model->steering.soft_speed);
    return angle_to_radians(axle.path_heading - seen.heading) + correction;
}
