#include "sim/recording/replay_capture.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "sim/recording/city_scene.h"
#include "sim/recording/traffic_scene.h"

_Static_assert((int)REPLAYED_LINKS == (int)QF_REPLAY_LINKS && (int)REPLAYED_CARS <= (int)TILE_LANES,
               "a frame is made from a replay sample, and the replayed cars lie in one tile");

int32_t replay_capture_car_count(const Job *job) {
    return MIN(qf_in_city(&job->model) ? 0 : job->model.vehicles,
               qf_on_network(&job->model) ? (int32_t)REPLAYED_TRAFFIC : (int32_t)REPLAYED_CARS);
}

ReplayShape replay_capture_shape(const Job *job, int32_t worker) {
    if (qf_in_city(&job->model))
        return job->run.monitoring ? city_capture_shape(job) : (ReplayShape){0};
    const int32_t cars = job_replayed_cars_of(job, worker);
    return qf_on_network(&job->model) ? traffic_frame_shape(job, worker)
                                      : (ReplayShape){cars, cars * (int32_t)sizeof(Frame),
                                                      REPLAY_FRAMES, .keeps_peaks = true};
}

ReplayCapture replay_capture_make(const Job *job, int32_t worker, Shard *shard,
                                  const CityFleet *city) {
    const ReplayShape shape = replay_capture_shape(job, worker);
    ReplayCapture capture = {job, shard, plan_block(&job->plan, worker).first,
                             .tick = job->run.first_tick,
                             .replay_buffer = replay_buffer_make(shape)};
    if (shape.is_of_city) {
        capture.city = city->job ? city_capture_make(city, worker, shape) : NULL;
    } else if (shape.cars && qf_on_network(&job->model)) {
        capture.traffic = memory_allocate(1, (size_t)shape.frame_bytes);
        capture.speed_step = traffic_frame_speed_step(job);
    }
    return capture;
}

void replay_capture_free(ReplayCapture *capture) {
    free(capture->traffic);
    city_capture_free(capture->city);
    replay_buffer_free(&capture->replay_buffer);
}

static Frame frame_of(ReplayCapture *capture, int32_t car) {
    const Job *job = capture->job;
    const int32_t position = capture->first_position + car;
    const qf_ReplaySample *seen =
        &capture->shard->data.fleet
             .replay_samples[car * QF_REPLAY_TICKS + capture->tick % QF_REPLAY_TICKS];
    const float error_m = job_gap_error_m(job, position, &job_car_model(job, position)->follower,
                                          seen->gap, seen->speed);
    capture->marks[car] = route_unwrap(capture->marks[car], seen->mark);
    const Point *points = job->route.points;
    Frame frame = {route_distance_m(&job->route, capture->marks[car], seen->mark, seen->along),
                   capture->tick,
                   seen->cross_track,
                   angle_to_radians(seen->heading),
                   {0},
                   plan_car_ahead(&job->plan, position) >= 0 ? seen->gap : NAN,
                   seen->speed,
                   seen->speed,
                   error_m,
                   error_m,
                   (float)(points[seen->waypoint].x - points[0].x + seen->x),
                   (float)(points[seen->waypoint].y - points[0].y + seen->y)};
    memcpy(frame.dropped, seen->dropped, sizeof frame.dropped);
    return frame;
}

static void tick_capture(ReplayCapture *capture) {
    ReplayBuffer *buffer = &capture->replay_buffer;
    if (capture->traffic) {
        traffic_frame_advance(capture->traffic, buffer->shape, capture->job, capture->speed_step,
                              capture->shard->data.fleet.traffic_samples, capture->tick);
        replay_buffer_add(buffer, capture->tick - capture->job->run.first_tick, capture->traffic);
        return;
    }
    Frame frames[REPLAYED_CARS];
    for (int32_t car = 0; car < buffer->shape.cars; car++)
        frames[car] = frame_of(capture, car);
    replay_buffer_add(buffer, capture->tick - capture->job->run.first_tick, frames);
}

bool replay_capture_follow(ReplayCapture *capture, int32_t end_tick, bool now, Error *error) {
    const ReplayShape shape = capture->replay_buffer.shape;
    if (!shape.cars || shape.is_of_city)
        return true;
    const int32_t *orders = capture->shard->data.fleet.light_orders;
    // The ticks that are still in the ring had the old orders, so they go first.
    const bool lights_change =
        !now && capture->traffic &&
        !traffic_frame_has_orders(capture->traffic, shape, capture->job, orders);
    if (!lights_change && end_tick - capture->tick < (now ? 1 : QF_REPLAY_TICKS - MOST_LEAP_TICKS))
        return true;
    if (!shard_pull_all(capture->shard,
                        capture->traffic ? BUFFER_traffic_samples : BUFFER_replay_samples, error))
        return false;
    for (; capture->tick < end_tick; capture->tick++)
        tick_capture(capture);
    if (lights_change)
        traffic_frame_set_orders(capture->traffic, shape, capture->job, orders, end_tick);
    return true;
}

void replay_capture_look(ReplayCapture *capture) {
    if (capture->city)
        city_capture_look(capture->city, &capture->replay_buffer);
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

json_t *replay_capture_describe_scene(const Job *job) {
    if (qf_in_city(&job->model))
        return city_scene_describe(job);
    if (qf_on_network(&job->model))
        return traffic_scene_describe(job);
    json_t *route = NULL;
    for (int doublings = 0; !route; doublings++)
        route = route_outline(&job->route, ldexp(0.03, doublings));
    const Topology *topology = &job->plan.topology;
    json_t *senders = json_array();
    for (int32_t car = 0; car < job->run.replayed_cars; car++) {
        json_t *own = json_array();
        for (int32_t link = 0; link < MIN(topology_sender_count(topology, car), REPLAYED_LINKS);
             link++)
            json_array_append_new(own, json_integer(topology_sender(topology, car, link)));
        json_array_append_new(senders, own);
    }
    return json_pack("{sf sf sf so sb so}", "tick_s", job->tick_s, "length_m",
                     (double)job->model.length_m, "width_m", (double)job->model.width_m, "route",
                     route, "closed", job->route.model.closed, "senders", senders);
}
