#include "sim/recording/traffic_frame.h"

#include <sys/param.h>

_Static_assert(sizeof(ReplayedCar) == 24 && sizeof(ReplayedOrder) == 8 && QF_ARRIVED == 3,
               "as in viewer/traffic_data.js");

static bool has_light(const Job *job, int32_t index) {
    const QfRoad *roads = job->network.roads;
    if (roads[index].junction != QF_NONE || !roads[index].next_count)
        return false;
    const int32_t junction = roads[roads[index].first_next].junction;
    return junction != QF_NONE && junction < job->model.network.junction_count &&
           job->network.junctions[junction].rule == QF_RULE_LIGHTS;
}

static size_t frame_bytes(const Job *job, int32_t cars, bool is_first) {
    size_t lights = 0;
    for (int32_t road = 0; is_first && road < job->model.network.road_count; road++)
        lights += has_light(job, road);
    return sizeof(TrafficFrame) + (size_t)cars * sizeof(ReplayedCar) +
           lights * sizeof(ReplayedOrder);
}

ReplayShape traffic_frame_shape(const Job *job, int32_t worker) {
    // Base 64 makes 18 MB of this. A road takes about as much of the page as ROAD_BYTES would.
    enum { MOST_BYTES = 13500000, ROAD_BYTES = 50, LEAST_STRETCHES = 16 };
    const int32_t cars = job_replayed_cars_of(job, worker);
    if (!cars)
        return (ReplayShape){0};
    const double room = MOST_BYTES - (double)ROAD_BYTES * job->model.network.road_count;
    const double all_bytes = (double)frame_bytes(job, job->run.replayed_cars, true);
    int32_t stretches = REPLAY_FRAMES - 1;
    while (stretches > LEAST_STRETCHES &&
           ((stretches + 1) * all_bytes > room || stretches / 2 >= job->ticks))
        stretches /= 2;
    const int32_t bytes = (int32_t)frame_bytes(job, cars, worker == 0);
    return (ReplayShape){cars, bytes, stretches + 1, .resident_bytes = bytes};
}

double traffic_frame_speed_step(const Job *job) {
    double top = 0;
    for (int32_t car = 0; car < job->run.replayed_cars; car++)
        top = fmax(top, job_car_model(job, car)->vehicle.max_speed);
    return 2 * top / INT16_MAX;
}

static void car_advance(ReplayedCar *car, const Job *job, double speed_step,
                        const QfTrafficSample *seen, int32_t tick) {
    const uint32_t was = car->waypoint_state % 4;
    const Point *points = job->route.points;
    if (was == QF_ARRIVED)
        return;
    car->x = (float)(points[seen->waypoint].x - points[0].x + seen->x);
    car->y = (float)(points[seen->waypoint].y - points[0].y + seen->y);
    car->waypoint_state = 4 * (uint32_t)seen->waypoint + (uint32_t)seen->state;
    car->mark = (uint16_t)seen->mark;
    car->heading = (uint16_t)(seen->heading >> 16);
    if (was == QF_WAITING)
        car->departed_tick = tick;
    car->speed = (int16_t)lrint(fmax(fmin(seen->speed / speed_step, INT16_MAX), INT16_MIN));
    car->predecessor =
        (int16_t)(seen->predecessor < job->run.replayed_cars ? seen->predecessor : QF_NONE);
    if (seen->state == QF_ARRIVED)
        car->arrived_tick = tick;
}

void traffic_frame_advance(TrafficFrame *frame, ReplayShape shape, const Job *job,
                           double speed_step, const QfTrafficSample *samples, int32_t tick) {
    frame->tick = tick;
    for (int32_t car = 0; car < shape.cars; car++)
        car_advance(&frame->cars[car], job, speed_step,
                    &samples[car * QF_REPLAY_TICKS + tick % QF_REPLAY_TICKS], tick);
}

bool traffic_frame_has_orders(const TrafficFrame *frame, ReplayShape shape, const Job *job,
                              const int32_t *light_orders) {
    const ReplayedOrder *order = (const ReplayedOrder *)(frame->cars + shape.cars);
    for (int32_t road = 0; (const char *)order < (const char *)frame + shape.frame_bytes; road++)
        if (has_light(job, road) && (order++)->light != light_orders[road])
            return false;
    return true;
}

void traffic_frame_set_orders(TrafficFrame *frame, ReplayShape shape, const Job *job,
                              const int32_t *light_orders, int32_t since_tick) {
    ReplayedOrder *order = (ReplayedOrder *)(frame->cars + shape.cars);
    for (int32_t road = 0; (char *)order < (char *)frame + shape.frame_bytes; road++) {
        if (!has_light(job, road))
            continue;
        if (order->light != light_orders[road])
            *order = (ReplayedOrder){light_orders[road], since_tick};
        order++;
    }
}
