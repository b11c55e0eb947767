// The library's view of the cars: the truth, what they observe, and their scans.

#include <string.h>

#include "base/memory.h"
#include "sim/api/handles.h"
#include "sim/core/car_observations.h"

static bool state_view(qfleet_simulation *simulation, const char *name, const double **values,
                       Error *error) {
    const ShardData *data = &simulation->core.shard.data;
    const int figure = text_index(car_figure_names, name);
    if (figure < 0)
        return FAIL(error, STATUS_BAD_INPUT, "a car has no '%.80s'; a recording has: %s", name,
                    text_list(car_figure_names).text);
    if (!handle_perceive(simulation, error))
        return false;
    if (!simulation->figures[figure])
        simulation->figures[figure] = memory_allocate((size_t)data->shape.cars, sizeof(double));
    car_figures_gather(simulation->core.job, data, (CarFigure)figure, simulation->figures[figure]);
    *values = simulation->figures[figure];
    return true;
}

bool qfleet_state(qfleet_simulation *simulation, const char *name, const double **values,
                  qfleet_error *error) {
    RETURN_SIMULATION_CALL(simulation, error,
                           state_view(simulation, name ? name : "", values, &call.error));
}

const char *qfleet_observation_name(size_t index) {
    const char *const *name = car_observation_names;
    while (*name && index--)
        name++;
    return *name;
}

static bool observation_find(const qfleet_simulation *simulation, const char *name,
                             const int32_t *cars, size_t count, int *observation, Error *error) {
    *observation = text_index(car_observation_names, name ? name : "");
    return (*observation >= 0 ||
            FAIL(error, STATUS_BAD_INPUT,
                 "there is no observation '%.80s'; qfleet_observation_name lists them",
                 name ? name : "")) &&
           handle_check_cars(simulation, cars, count, error);
}

static bool width_find(const qfleet_simulation *simulation, const char *name, const int32_t *cars,
                       size_t count, int32_t *width, Error *error) {
    int observation = 0;
    if (!observation_find(simulation, name, cars, count, &observation, error))
        return false;
    *width = car_observation_width(simulation->core.job, observation, cars, count);
    return true;
}

bool qfleet_observation_width(const qfleet_simulation *simulation, const char *name,
                              const int32_t *cars, size_t count, int32_t *width,
                              qfleet_error *error) {
    RETURN_SIMULATION_CALL(simulation, error,
                           width_find(simulation, name, cars, count, width, &call.error));
}

static bool cars_observe(qfleet_simulation *simulation, const char *name, const int32_t *cars,
                         size_t count, double *values, Error *error) {
    const Shard *shard = &simulation->core.shard;
    int observation = 0;
    if (!observation_find(simulation, name, cars, count, &observation, error) ||
        !handle_perceive(simulation, error))
        return false;
    car_observations_gather(simulation->core.job, &shard->data, shard->ticks_done, observation,
                            cars, count, values);
    return true;
}

bool qfleet_observe(qfleet_simulation *simulation, const char *name, const int32_t *cars,
                    size_t count, double *values, qfleet_error *error) {
    RETURN_SIMULATION_CALL(simulation, error,
                           cars_observe(simulation, name, cars, count, values, &call.error));
}

static bool lidars_check(const Job *job, const int32_t *cars, size_t count, int32_t beams,
                         Error *error) {
    for (size_t i = 0; i < count; i++) {
        const int32_t own = job_equipment(job, cars[i])->lidar.beams;
        if (!own)
            return FAIL(error, STATUS_BAD_INPUT, "car %d has no lidar; give it sensors.lidar",
                        cars[i]);
        if (own != beams)
            return FAIL(error, STATUS_BAD_INPUT,
                        "car %d has %d beams, not %d; ask for unlike lidars apart", cars[i], own,
                        beams);
    }
    return true;
}

static bool scans_copy(qfleet_simulation *simulation, const int32_t *cars, size_t count,
                       int32_t beams, float *distances, Error *error) {
    const Job *job = simulation->core.job;
    Shard *shard = &simulation->core.shard;
    if (!handle_check_cars(simulation, cars, count, error) ||
        !lidars_check(job, cars, count, beams, error) || !handle_perceive(simulation, error) ||
        !shard_pull_all(shard, BUFFER_scans, error))
        return false;
    for (int64_t world = 0; world < job->plan.worlds; world++) {
        for (size_t i = 0; i < count; i++) {
            const int64_t row = world * job->model.vehicles + cars[i];
            distances = mempcpy(distances,
                                shard->data.fleet.scans + row * job->model.surroundings.most_beams,
                                (size_t)beams * sizeof(float));
        }
    }
    return true;
}

bool qfleet_scan(qfleet_simulation *simulation, const int32_t *cars, size_t count, int32_t beams,
                 float *distances, qfleet_error *error) {
    RETURN_SIMULATION_CALL(simulation, error,
                           scans_copy(simulation, cars, count, beams, distances, &call.error));
}
