#include "sim/core/car_figures.h"

#include <math.h>

#define FIGURE_NAME(ID, name) #name,
const char *const car_figure_names[FIGURE_COUNT + 1] = {CAR_FIGURES(FIGURE_NAME) NULL};

INLINE int32_t ahead_of(const Job *job, int32_t position, const CarView *car) {
    return qf_on_network(&job->model) ? car->ahead : plan_car_ahead(&job->plan, position);
}

INLINE double figure_of(const Job *job, const CarModel *own, int32_t position, int64_t mark,
                        const CarView *car, CarFigure figure) {
    const bool is_belief = figure >= FIGURE_EST_X;
    const Place *place = is_belief ? &car->believed_place : &car->place;
    const bool has_network = qf_on_network(&job->model);
    if (car->is_absent)
        return NAN;
    switch (figure) {
    case FIGURE_X:
    case FIGURE_EST_X:
        return job->route.points[place->waypoint].x + place->x;
    case FIGURE_Y:
    case FIGURE_EST_Y:
        return job->route.points[place->waypoint].y + place->y;
    case FIGURE_HEADING:
    case FIGURE_EST_HEADING:
        return angle_to_radians(is_belief ? car->believed_heading : car->body.heading);
    case FIGURE_SPEED:
    case FIGURE_EST_SPEED:
        return is_belief ? car->measured_speed : car->body.speed;
    case FIGURE_S:
    case FIGURE_EST_S:
        return route_distance_m(&job->route, mark, place->mark, place->along);
    case FIGURE_GAP:
    case FIGURE_EST_GAP:
        return !car_view_sees_a_car(car, ahead_of(job, position, car) >= 0) ? NAN
               : is_belief ? car->measured_range.gap
                           : car->range.gap;
    case FIGURE_GAP_ERROR:
        return car->sight == QF_SEES_NONE ||
                       (has_network && (!car->platoon_place || car->ahead < 0))
                   ? NAN
                   : job_gap_error_m(job, position, &own->follower, car->range.gap,
                                     car->body.speed);
    case FIGURE_AHEAD:
        return ahead_of(job, position, car) < 0 || car->sight != QF_SEES_USUAL
                   ? NAN
                   : (double)ahead_of(job, position, car);
    case FIGURE_PLACE:
        return has_network ? car->platoon_place : position;
    case FIGURE_ACCEL:
        return car->body.accel;
    case FIGURE_STEERING:
        return car->body.steering;
    case FIGURE_CROSS_TRACK:
        return place->cross_track;
    case FIGURE_COMMAND:
        return car->command.accel;
    case FIGURE_THROTTLE:
        return own->vehicle.has_motor ? car->body.throttle : NAN;
    case FIGURE_STALE:
        return car->wariness.stale;
    default:
        return car->wariness.caution;
    }
}

double car_figure(const Job *job, int32_t position, int64_t mark, const CarView *car,
                  CarFigure figure) {
    return figure_of(job, job_car_model(job, position), position, mark, car, figure);
}

// `figure` is a constant, so that only what it needs is read.
INLINE void figures_gather(const Job *job, const ShardData *data, CarFigure figure,
                           double *values) {
    for (int32_t world = 0; world < job->plan.worlds; world++) {
        const WorldSlots slots = layout_world(data->shape.layout, world);
        for (int32_t position = 0; position < job->model.vehicles; position++) {
            const uint32_t slot = (uint32_t)(slots.first + position * slots.stride);
            const int32_t tile = (int32_t)(slot / TILE_LANES);
            const int lane = (int)(slot % TILE_LANES);
            const CarModel own =
                car_model(&data->model, &data->fleet, (Tile){.index = tile}, lane, true);
            const CarView view = car_view_of(data, tile, lane);
            *values++ = figure_of(job, &own, position, 0, &view, figure);
        }
    }
}

void car_figures_gather(const Job *job, const ShardData *data, CarFigure figure, double *values) {
#define FIGURE_GATHER(ID, name)                                                                    \
    if (figure == FIGURE_##ID)                                                                     \
        figures_gather(job, data, FIGURE_##ID, values);
    CAR_FIGURES(FIGURE_GATHER)
}
