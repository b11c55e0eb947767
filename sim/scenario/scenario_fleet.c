// The fleet as a whole: its size, its steering, and whether it fits on the route.

#include <math.h>
#include <string.h>

#include "agents/control/steering.h"
#include "base/memory.h"
#include "sim/scenario/profile_limits.h"
#include "sim/scenario/scenario.h"
#include "sim/settings/gains.h"

static bool steering_resolve(Settings *settings, Model *model, Error *error) {
    static const GainSpec stanley[] = GAIN_SPECS(STANLEY_GAINS);
    static const GainSpec pursuit[] = GAIN_SPECS(PURSUIT_GAINS);
    const char *name = settings_text(settings, KEY_STEERING);
    const bool pursues = text_equal(name, "pure_pursuit");
    model->features |= pursues ? FEATURE_PURSUIT : 0;
    return gains_resolve(settings, KEY_STEERING_GAINS, name, pursues ? pursuit : stanley,
                         model->steering.gains, error);
}

// The cars whose gap is `even` share what the others leave of the loop, and so does car 0.
static bool even_gap_find(const Scenario *scenario, double *gap_m, Error *error) {
    const Settings *settings = &scenario->settings;
    const Job *job = &scenario->job;
    const double usual_m = settings_number(settings, KEY_INITIAL_GAP);
    double given = isnan(usual_m) ? 0 : job->model.vehicles - 1;
    double left_m = job->route.length_m -
                    job->model.vehicles * settings_number(settings, KEY_LENGTH) -
                    (isnan(usual_m) ? 0 : given * usual_m);
    bool is_wanted = isnan(usual_m);
    for (const Exception *car = job->exceptions; car < job->exceptions + job->exception_count;
         car++) {
        if (!car->position)
            continue;
        is_wanted |= isnan(car->initial_gap_m);
        given += isnan(usual_m) - isnan(car->initial_gap_m);
        left_m += fmax(usual_m, 0) - fmax(car->initial_gap_m, 0);
    }
    *gap_m = left_m / (job->model.vehicles - given);
    const Origin origin = BLAME(settings, KEY_INITIAL_GAP, KEY_CARS);
    if (is_wanted && !job->plan.closed)
        return REFUSE(error, origin,
                      "an initial_gap of even spreads the cars round a loop, but this route is "
                      "open; give the gap in metres");
    return !is_wanted || left_m >= 0 ||
           REFUSE(error, origin,
                  "%d cars need %.1f m but the route is %.1f m long, so no gap is left to share",
                  job->model.vehicles, job->route.length_m - left_m, job->route.length_m);
}

static bool gaps_resolve(Scenario *scenario, Error *error) {
    Job *job = &scenario->job;
    double even_m = 0;
    if (!even_gap_find(scenario, &even_m, error))
        return false;
    const double given_m = settings_number(&scenario->settings, KEY_INITIAL_GAP);
    const double usual_m = isnan(given_m) ? even_m : given_m;
    job->initial_pitch_m = settings_number(&scenario->settings, KEY_LENGTH) + usual_m;
    double extra_m = 0;
    for (int32_t i = job->exception_count - 1; i >= 0; i--) {
        Exception *car = &job->exceptions[i];
        car->initial_gap_m = isnan(car->initial_gap_m) ? even_m : car->initial_gap_m;
        car->extra_gaps_m = extra_m += car->initial_gap_m - usual_m;
    }
    return true;
}

static void bunching_warn(Scenario *scenario) {
    const Job *job = &scenario->job;
    if (!job->model.leader.follows)
        return;
    const double others_m = job_starting_distance_m(job, 0);
    const double pitch_m = others_m / (job->model.vehicles - 1);
    if (job->route.length_m - others_m > 2 * pitch_m)
        scenario_note(scenario,
                      "the ring starts bunched: car 0 has a gap of %.1f m, and the others %.1f m "
                      "on average%s",
                      job->route.length_m - others_m - job->model.length_m,
                      pitch_m - job->model.length_m,
                      isnan(settings_number(&scenario->settings, KEY_INITIAL_GAP))
                          ? ""
                          : "; fleet.initial_gap: even spreads them");
}

static bool room_check(const Scenario *scenario, Error *error) {
    const Job *job = &scenario->job;
    const double vehicles = job->plan.topology.vehicles;
    // On a loop the leader needs its gap to the last car too.
    const double needed_m =
        job_starting_distance_m(job, 0) + (job->plan.closed ? job->initial_pitch_m : 0);
    const double too_many = ceil((needed_m - job->route.length_m) / job->initial_pitch_m - 1e-9);
    return too_many <= 0 || vehicles == 1 ||
           REFUSE(error, BLAME(&scenario->settings, KEY_VEHICLES, KEY_INITIAL_GAP, KEY_CARS),
                  "%.0f cars need %.1f m but the route is %.1f m long; at most %.0f fit", vehicles,
                  needed_m, job->route.length_m, fmax(vehicles - too_many, 1));
}

static bool external_check(Scenario *scenario, Error *error) {
    const Settings *settings = &scenario->settings;
    Job *job = &scenario->job;
    const Origin origin = BLAME(settings, KEY_CARS, KEY_CONTROLLER);
    for (int32_t car = 0; model_uses(&job->model, FEATURE_EXTERNAL) && car < job->model.vehicles;
         car++) {
        if (job_car_is_external(job, car))
            APPEND(job->plan.externals, job->plan.external_count) = car;
        if (job->plan.external_count > MAX_EXTERNAL_CARS)
            return REFUSE(error, origin, "more than the limit of %d external cars",
                          MAX_EXTERNAL_CARS);
    }
    job->has_external_cars = job->plan.external_count;
    if (job->has_external_cars && !qf_on_network(&job->model))
        job->model.features |= QF_FEATURE_STRAYS | FEATURE_OUTLINES;
    job->run.program_timeout_s = settings_number(settings, KEY_PROGRAM_TIMEOUT);
    return true;
}

static void growth_warn(Scenario *scenario) {
    const Job *job = &scenario->job;
    const double speed = fmin(scenario->cruising_speed, job_car_model(job, 0)->vehicle.max_speed);
    const double vehicles = job->plan.topology.vehicles;
    const double usual_m = scenario_steady_gap_m(&job->model.car, speed);
    double platoon_m = vehicles * job->model.length_m + (vehicles - 1) * usual_m;
    for (const Exception *car = job->exceptions; car < job->exceptions + job->exception_count;
         car++)
        platoon_m += car->position ? scenario_steady_gap_m(&car->model, speed) - usual_m : 0;
    if (job->plan.closed && !job->model.leader.follows && vehicles > 1 &&
        platoon_m > job->route.length_m)
        scenario_note(scenario,
                      "at %g m/s the platoon grows to %.1f m, longer than its loop of %.1f m: "
                      "the leader will run into the last car",
                      speed, platoon_m, job->route.length_m);
}

void scenario_join_controller_files(Scenario *scenario) {
    Job *job = &scenario->job;
    job->controller_files =
        controller_files_join(scenario->controller_files, scenario->controller_file_count);
    job->controller_files_size =
        job->controller_files ? (int32_t)strlen(job->controller_files) + 1 : 0;
}

bool scenario_resolve_cars(Scenario *scenario, Error *error) {
    Settings *settings = &scenario->settings;
    Job *job = &scenario->job;
    Model *model = &job->model;
    const double vehicles =
        qf_on_network(model) ? model->vehicles : settings_number(settings, KEY_VEHICLES);
    const double worlds = settings_number(settings, KEY_WORLDS);
    if (vehicles * worlds > MAX_CARS)
        return REFUSE(error, BLAME(settings, KEY_WORLDS, KEY_VEHICLES),
                      "%s cars in all are too many for memory; the limit is %s",
                      text_count(vehicles * worlds).text, text_count(MAX_CARS).text);
    model->vehicles = job->plan.topology.vehicles = (int32_t)vehicles;
    job->plan.worlds = (int32_t)worlds;
    job->first_world = (uint32_t)fmax(settings_number(settings, KEY_FIRST_WORLD), 0);
    if (!job->first_world) // so that the scenario matches one without the key
        settings_drop(settings, KEY_FIRST_WORLD);
    model->caution_per_step =
        (float)fmin(job->step_s / settings_number(settings, KEY_FALLBACK_TIME), 1);
    job->initial_speed = settings_number(settings, KEY_INITIAL_SPEED);
    if (!steering_resolve(settings, model, error) ||
        !scenario_resolve_car(scenario, settings, ANY_CAR, &model->car, &job->equipment, error) ||
        !scenario_resolve_exceptions(scenario, error))
        return false;
    model->length_m = (float)settings_number(settings, KEY_LENGTH);
    model->width_m = (float)settings_number(settings, KEY_WIDTH);
    scenario_join_controller_files(scenario);
    return external_check(scenario, error);
}

bool scenario_resolve_fleet(Scenario *scenario, Error *error) {
    Job *job = &scenario->job;
    Model *model = &job->model;
    if (!scenario_resolve_cars(scenario, error) || !gaps_resolve(scenario, error) ||
        !room_check(scenario, error) || !scenario_resolve_poses(scenario, error))
        return false;
    profile_limits_apply(job, &job_car_model(job, 0)->vehicle);
    model->leader.stop_brake = job_car_model(job, 0)->vehicle.max_brake / 5;
    growth_warn(scenario);
    bunching_warn(scenario);
    return true;
}
