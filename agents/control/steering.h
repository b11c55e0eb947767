// The steering controllers, from a car's estimate of its place, heading and speed.
#pragma once

#include "agents/control/followers.h"

// The route's heading, plus a correction for the front axle's offset.
#define STANLEY_GAINS(X) X(k, 1, 0) X(v_soft, 0.1, 0.001)
DEFINE_GAINS(StanleyGains, stanley, STANLEY_GAINS)

// Not yet located.
INLINE Place stanley_front_axle(QfChassis chassis, Place place, Angle heading) {
    const Vector forward = direction_of(heading);
    place.x += chassis.wheelbase_m / 2 * forward.x;
    place.y += chassis.wheelbase_m / 2 * forward.y;
    return place;
}

INLINE float stanley_command(const Model *model, Place axle, Angle heading, float speed) {
    const StanleyGains gains = stanley_gains(model->steering.gains);
    const float correction =
        arctangent(-gains.k * settled(axle.cross_track), magnitude(speed) + gains.v_soft);
    return angle_to_radians(axle.path_heading - heading) + correction;
}

// The arc from the rear axle through the point of the route that is `lookahead` further along.
#define PURSUIT_GAINS(X) X(lookahead, 0.5, 0.05)
DEFINE_GAINS(PursuitGains, pursuit, PURSUIT_GAINS)

// From the car's waypoint to that point.
INLINE float qf_pursuit_reach(const Model *model, QfChassis chassis, Place place) {
    return place.along + pursuit_gains(model->steering.gains).lookahead - chassis.wheelbase_m / 2;
}

// `advance` is by that reach.
INLINE float pursuit_command(const Model *model, QfChassis chassis,
                             GLOBAL const Waypoint *waypoints, Place place, Angle heading,
                             Advance advance) {
    const float rest =
        qf_pursuit_reach(model, chassis, place) - (float)advance.count * model->route.spacing_m;
    const Vector tangent = direction_of(waypoints[advance.waypoint].heading);
    const Vector forward = direction_of(heading);
    const float x = coordinate_difference(waypoints[advance.waypoint].x, place.origin_x) +
                    rest * tangent.x - (place.x - chassis.wheelbase_m / 2 * forward.x);
    const float y = coordinate_difference(waypoints[advance.waypoint].y, place.origin_y) +
                    rest * tangent.y - (place.y - chassis.wheelbase_m / 2 * forward.y);
    const float left = settled(y * forward.x - x * forward.y);
    return arctangent(2.0f * chassis.wheelbase_m * left, x * x + y * y + 1e-9f);
}

INLINE float steering_limit(QfChassis chassis, float wanted) {
    return within(wanted, -chassis.steering_limit, chassis.steering_limit);
}

// The command that brings the servo from one angle to another in a step, as far as its limit lets
// it. Its lag would carry a car some centimetres wide in a bend, and into the oncoming lane.
INLINE float qf_servo_command(QfChassis chassis, float angle, float wanted) {
    return steering_limit(chassis, angle + (wanted - angle) * (1.0f / chassis.servo_blend));
}
