#include "sim/core/car_observations.h"

#include <sys/param.h>

#include "base/text.h"
#include "sim/core/car_view.h"

// One car, as the kernel's own functions make it. The compiler leaves out whatever is not read.
typedef struct {
    const Job *job;
    const ShardData *data;
    int32_t tile;
    int lane;
    const CarModel *model;
    const Car *car;
    const CarView *view;
} Observer;

INLINE bool sees_a_car(const Observer *own) {
    const Job *job = own->job;
    return qf_on_network(&job->model)
               ? !own->view->is_absent && own->view->ahead != QF_NONE
               : car_view_sees_a_car(
                     own->view,
                     own->data->fleet.cars[own->tile].identity.ahead_slot[own->lane] != NO_SLOT);
}

INLINE double wanted_speed_of(const Observer *own) {
    return qf_on_network(&own->job->model)
               ? fminf(own->job->network.trips[own->car->id].speed, own->model->vehicle.max_speed)
               : INFINITY;
}

INLINE double safe_speed_of(const Observer *own) {
    if (!qf_on_network(&own->job->model))
        return INFINITY;
    const QfCourse course = qf_course_load(&own->data->fleet.courses[own->tile], own->lane);
    return course.on_road
               ? car_safe_speed(&own->data->model, &own->model->vehicle, course, own->car)
               : 0;
}

INLINE QfNextJunction junction_of(const Observer *own) {
    const bool has_one = !own->view->is_absent && own->car->junction.number != QF_NONE;
    return has_one ? own->car->junction : (QfNextJunction){QF_NONE, .distance = INFINITY};
}

// A beacon that is not fresh reads as zeros.
INLINE Heard if_fresh(const Observer *own, Heard heard) {
    return heard.fresh && !own->view->is_absent ? heard : (Heard){.index = NO_SENDER};
}

INLINE Heard inbox_of(const Observer *own, int32_t link) {
    return link < own->car->link_count ? if_fresh(own, car_hears(own->car, link))
                                       : (Heard){.index = NO_SENDER};
}

#define PLACE own->view->believed_place
#define HEARD_OBSERVATIONS(X, from, heard)                                                         \
    X(from##_fresh, #from ".fresh", (heard).fresh)                                                 \
    X(from##_sender, #from ".sender", (heard).index)                                               \
    X(from##_age, #from ".age", (heard).age)                                                       \
    X(from##_distance, #from ".distance", (heard).distance)                                        \
    X(from##_speed, #from ".speed", (heard).speed)                                                 \
    X(from##_accel, #from ".accel", (heard).accel)                                                 \
    X(from##_command, #from ".command", (heard).command)

// X(identifier, name, its value for the Observer `own` and its `link`)
#define OBSERVATIONS(X)                                                                            \
    X(speed, "speed", own->car->speed)                                                             \
    X(accel, "accel", own->car->accel)                                                             \
    X(steering, "steering", own->view->body.steering)                                              \
    X(last_command, "last_command", own->car->last_command)                                        \
    X(x, "x", own->job->route.points[PLACE.waypoint].x + PLACE.x)                                  \
    X(y, "y", own->job->route.points[PLACE.waypoint].y + PLACE.y)                                  \
    X(heading, "heading", angle_to_radians(own->view->believed_heading))                           \
    X(s, "s", route_distance_m(&own->job->route, 0, PLACE.mark, PLACE.along))                      \
    X(cross_track, "cross_track", PLACE.cross_track)                                               \
    X(heading_error, "heading_error",                                                              \
      angle_to_radians(own->view->believed_heading - PLACE.path_heading))                          \
    X(gap, "gap", sees_a_car(own) ? own->car->gap : INFINITY)                                      \
    X(gap_rate, "gap_rate", sees_a_car(own) ? own->car->gap_rate : 0)                              \
    X(ahead, "ahead",                                                                              \
      sees_a_car(own) && own->view->sight == QF_SEES_USUAL ? own->car->ahead : QF_NONE)            \
    X(place, "place", own->view->is_absent ? 0 : own->car->index)                                  \
    X(headway, "headway", own->car->headway)                                                       \
    X(standstill, "standstill", own->car->standstill)                                              \
    X(on_road, "on_road", !own->view->is_absent)                                                   \
    X(wanted_speed, "wanted_speed", wanted_speed_of(own))                                          \
    X(safe_speed, "safe_speed", safe_speed_of(own))                                                \
    X(junction_number, "junction.number", junction_of(own).number)                                 \
    X(junction_distance, "junction.distance", junction_of(own).distance)                           \
    X(junction_length, "junction.length", junction_of(own).length)                                 \
    X(junction_turn, "junction.turn", junction_of(own).turn)                                       \
    X(junction_light, "junction.light", junction_of(own).light)                                    \
    X(has_right_of_way, "junction.has_right_of_way", junction_of(own).has_right_of_way)            \
    HEARD_OBSERVATIONS(X, predecessor, if_fresh(own, own->car->predecessor))                       \
    HEARD_OBSERVATIONS(X, leader, if_fresh(own, own->car->leader))                                 \
    HEARD_OBSERVATIONS(X, inbox, inbox_of(own, link))                                              \
    X(inbox_x, "inbox.x", inbox_of(own, link).x)                                                   \
    X(inbox_y, "inbox.y", inbox_of(own, link).y)                                                   \
    X(inbox_heading, "inbox.heading", inbox_of(own, link).heading)

#define OBSERVATION_NAME(id, name, value) name,
const char *const car_observation_names[] = {OBSERVATIONS(OBSERVATION_NAME) NULL};

int32_t car_observation_width(const Job *job, int observation, const int32_t *cars, size_t count) {
    if (!text_starts_with(car_observation_names[observation], "inbox."))
        return 1;
    int32_t links = 0;
    for (size_t i = 0; i < count; i++)
        links = MAX(links, topology_sender_count(&job->plan.topology, cars[i]));
    return links;
}

typedef struct {
    const Job *job;
    const ShardData *data;
    int32_t tick, width;
    const int32_t *cars;
    size_t count;
} Request;

typedef double Observe(const Observer *own, int32_t link);

INLINE void values_gather(Request request, Observe *observe, double *values) {
    const ShardData *data = request.data;
    for (int32_t world = 0; world < request.job->plan.worlds; world++) {
        const WorldSlots slots = layout_world(data->shape.layout, world);
        for (size_t i = 0; i < request.count; i++) {
            const uint32_t slot = (uint32_t)(slots.first + request.cars[i] * slots.stride);
            const int32_t tile = (int32_t)(slot / TILE_LANES);
            const int lane = (int)(slot % TILE_LANES);
            const Scene scene =
                scene_of(&data->model, &data->fleet, tile, (Moment){request.tick, 0});
            const CarModel model =
                car_model(&data->model, &data->fleet, (Tile){.index = tile}, lane, true);
            const Car car = car_of(&data->model, &model.follower, scene, lane);
            const CarView view = car_view_of(data, tile, lane);
            const Observer own = {request.job, data, tile, lane, &model, &car, &view};
            for (int32_t link = 0; link < request.width; link++)
                *values++ = observe(&own, link);
        }
    }
}

#define OBSERVATION_FUNCTIONS(id, name, value)                                                     \
    static inline double id##_observe(const Observer *own, int32_t link) {                         \
        return (double)(value);                                                                    \
    }                                                                                              \
    static void id##_gather(Request request, double *values) {                                     \
        values_gather(request, id##_observe, values);                                              \
    }
OBSERVATIONS(OBSERVATION_FUNCTIONS)

void car_observations_gather(const Job *job, const ShardData *data, int32_t tick, int observation,
                             const int32_t *cars, size_t count, double *values) {
#define OBSERVATION_GATHER(id, name, value) id##_gather,
    static void (*const gathers[])(Request, double *) = {OBSERVATIONS(OBSERVATION_GATHER)};
    const int32_t width = car_observation_width(job, observation, cars, count);
    gathers[observation]((Request){job, data, tick, width, cars, count}, values);
}
