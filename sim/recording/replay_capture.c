#include "sim/recording/replay_capture.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

_Static_assert((int)FILMED_LINKS == (int)GLIMPSED_LINKS && (int)FILMED_CARS <= (int)TILE_LANES,
               "a frame is made from a glimpse, and cars in order are filmed in one tile");

Camera camera_make(const Job *job, int32_t worker, Shard *shard) {
    return (Camera){job, shard, plan_block(&job->plan, worker).first,
                    .reel = reel_make(job_filmed_cars_of(job, worker))};
}

static Frame frame_of(Camera *camera, int32_t car) {
    const Job *job = camera->job;
    const int32_t position = camera->first_position + car;
    const Glimpse *seen =
        &camera->shard->data.fleet.glimpses[car * GLIMPSED_TICKS + camera->tick % GLIMPSED_TICKS];
    const float error_m = job_gap_error_m(job, position, seen->gap, seen->speed);
    camera->marks[car] = route_unwrap(camera->marks[car], seen->mark);
    Frame frame = {route_distance_m(&job->route, camera->marks[car], seen->mark, seen->along),
                   camera->tick,
                   seen->cross_track,
                   angle_to_radians(seen->heading),
                   {0},
                   plan_car_ahead(&job->plan, position) >= 0 ? seen->gap : NAN,
                   seen->speed,
                   seen->speed,
                   error_m,
                   error_m};
    memcpy(frame.dropped, seen->dropped, sizeof frame.dropped);
    return frame;
}

bool camera_follow(Camera *camera, int32_t end_tick, bool now, Error *error) {
    if (!camera->reel.cars ||
        end_tick - camera->tick < (now ? 1 : GLIMPSED_TICKS - MOST_LEAP_TICKS))
        return true;
    if (!shard_pull_all(camera->shard, BUFFER_glimpses, error))
        return false;
    for (; camera->tick < end_tick; camera->tick++) {
        Frame frames[FILMED_CARS];
        for (int32_t car = 0; car < camera->reel.cars; car++)
            frames[car] = frame_of(camera, car);
        reel_add(&camera->reel, frames);
    }
    return true;
}

// [s, x, y] wherever the route has turned by `turn_rad` since the last; NULL if that is too many.
static json_t *route_outline(const Route *route, double turn_rad) {
    enum { MOST_POINTS = 10000 };
    const int32_t count = route->model.waypoint_count;
    const int32_t last = count - !route->model.closed;
    json_t *outline = json_array();
    double turned_rad = INFINITY;
    for (int32_t i = 0; i <= last && json_array_size(outline) <= MOST_POINTS; i++) {
        const double here_rad = fabs(route->waypoints[i % count].curvature * route->spacing_m);
        // Where a bend begins, the straight before it must end.
        const bool bend_begins = turned_rad < here_rad / 4 && here_rad > turn_rad / 4;
        turned_rad += here_rad;
        if (turned_rad < turn_rad && !bend_begins && i < last)
            continue;
        const Point point = route->points[i % count];
        json_array_append_new(outline,
                              json_pack("[fff]", round(i * route->spacing_m * 1e4) / 1e4,
                                        round(point.x * 1e4) / 1e4, round(point.y * 1e4) / 1e4));
        turned_rad = here_rad;
    }
    if (json_array_size(outline) <= MOST_POINTS)
        return outline;
    json_decref(outline);
    return NULL;
}

json_t *camera_describe_set(const Job *job) {
    json_t *route = NULL;
    for (int doublings = 0; !route; doublings++)
        route = route_outline(&job->route, ldexp(0.03, doublings));
    const Topology *topology = &job->plan.topology;
    json_t *senders = json_array();
    for (int32_t car = 0; car < job->filmed_cars; car++) {
        json_t *own = json_array();
        for (int32_t link = 0; link < MIN(topology_sender_count(topology, car), FILMED_LINKS);
             link++)
            json_array_append_new(own, json_integer(topology_sender(topology, car, link)));
        json_array_append_new(senders, own);
    }
    return json_pack("{sf sf sf so sb so}", "tick_s", job->tick_s, "length_m",
                     (double)job->model.length_m, "width_m", (double)job->model.width_m, "route",
                     route, "closed", job->route.model.closed, "senders", senders);
}
