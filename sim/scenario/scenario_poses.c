// Cars that start at a `pose` of their own, wherever that is.

#include <math.h>

#include "sim/scenario/scenario.h"

#define FURTHEST_M 2000

bool scenario_read_pose(const YamlNode *node, Exception *car, Error *error) {
    const Bounds coordinate = {-1e7, 1e7, false};
    double numbers[3];
    if (!yaml_node_to_numbers(node, "[x, y, heading in radians]", 3,
                              (Bounds[]){coordinate, coordinate, {-7, 7, false}}, numbers, error))
        return false;
    car->has_pose = true;
    car->pose = (Pose){numbers[0], numbers[1], numbers[2]};
    return true;
}

static const YamlNode *pose_node(const Scenario *scenario, int32_t car) {
    const YamlNode *entries = scenario->settings.of[KEY_CARS].node;
    const Group *group = scenario_group_of(scenario, car);
    for (size_t i = 0; entries && i < entries->count; i++) {
        double number = -1;
        if (text_to_number(entries->items[i].key, &number) && number == car &&
            yaml_node_given(&entries->items[i], "pose"))
            return yaml_node_given(&entries->items[i], "pose");
    }
    return yaml_node_given(group ? group->entry : NULL, "pose");
}

static double distance_m(const Job *job, int32_t waypoint, Pose pose) {
    return hypot(job->route.points[waypoint].x - pose.x, job->route.points[waypoint].y - pose.y);
}

// On a route that is the nearest waypoint. On a network a car that has no way never leaves its
// anchor, which is the start of a lane.
static void anchor_choose(Job *job, Exception *car) {
    const bool on_network = qf_on_network(&job->model);
    const int32_t count =
        on_network ? job->model.network.road_count : job->model.route.waypoint_count;
    int32_t nearest = 0;
    car->anchor = on_network ? job->network.roads[0].first_waypoint : 0;
    for (int32_t i = 1; i < count && (!on_network || job->network.roads[i].junction == QF_NONE);
         i++) {
        const int32_t waypoint = on_network ? job->network.roads[i].first_waypoint : i;
        if (distance_m(job, waypoint, car->pose) < distance_m(job, car->anchor, car->pose)) {
            car->anchor = waypoint;
            nearest = i;
        }
    }
    if (on_network)
        job->network.trips[car->position] =
            (QfTrip){.road = nearest,
                     .initial_speed =
                         job_car_is_external(job, car->position) ? (float)car->initial_speed : 0,
                     .is_placed = true,
                     .centre = {(float)(car->pose.x - job->route.points[0].x),
                                (float)(car->pose.y - job->route.points[0].y)},
                     .heading = angle_of(car->pose.heading)};
}

bool scenario_resolve_poses(Scenario *scenario, Error *error) {
    Job *job = &scenario->job;
    for (Exception *car = job->exceptions; car < job->exceptions + job->exception_count; car++) {
        if (!car->has_pose)
            continue;
        const Origin origin = pose_node(scenario, car->position)->origin;
        if (!qf_on_network(&job->model) && !job_car_is_external(job, car->position))
            return REFUSE(error, origin,
                          "on a route only an external car can have a pose, and car %d is not one",
                          car->position);
        if (qf_on_network(&job->model) && job->network.trips[car->position].depart_tick)
            return REFUSE(error, origin,
                          "a car with a pose is there from the start, so it cannot depart later");
        anchor_choose(job, car);
        if (distance_m(job, car->anchor, car->pose) > FURTHEST_M)
            return REFUSE(error, origin, "this pose is %.0f m from the road; the limit is %d m",
                          distance_m(job, car->anchor, car->pose), FURTHEST_M);
        job->model.network.has_placed_cars = qf_on_network(&job->model);
    }
    return true;
}
