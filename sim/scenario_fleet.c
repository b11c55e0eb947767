// The `fleet`, `followers` and `steering` sections.

#include <float.h>
#include <math.h>
#include <string.h>

#include "sim/scenario.h"
#include "sim/vehicle_models.h"

static Lag lag_of(const Settings *settings, double time_constant_s) {
    const double steps = time_constant_s * settings_number(settings, KEY_CONTROL_RATE);
    const double blend = steps > 0 ? -expm1(-1 / steps) : 1;
    return (Lag){(float)blend, (float)(1 - blend * steps)};
}

static bool vehicle_resolve(Scenario *scenario, Error *error) {
    Settings *settings = &scenario->settings;
    Model *model = &scenario->job.model;
    const Motor motor = vehicle_model_motors[settings_word(settings, KEY_MODEL)];
    const bool has_motor = motor.gain > 0;
    if (has_motor)
        settings_derive(
            settings, KEY_MAX_SPEED,
            json_real(round(1e6 * motor.gain * (USUAL_MAX_THROTTLE - motor.dead_band)) / 1e6),
            "the model, at its usual throttle limit");
    const double max_speed = fmin(settings_number(settings, KEY_MAX_SPEED), FLT_MAX);
    // A higher top speed opens the throttle; a lower one leaves acceleration as it was.
    const double throttle = has_motor ? max_speed / motor.gain + motor.dead_band : 0;
    if (throttle > 1)
        return REFUSE(error, BLAME(settings, KEY_MAX_SPEED),
                      "at full throttle a %s reaches %.2f m/s; for more, use fleet.model: lag",
                      settings_text(settings, KEY_MODEL), motor.gain * (1 - motor.dead_band));
    if (settings_number(settings, KEY_INITIAL_SPEED) > max_speed)
        return REFUSE(error, BLAME(settings, KEY_INITIAL_SPEED),
                      "fleet.initial_speed is above fleet.max_speed (%.3g m/s)", max_speed);
    if (scenario->cruising_speed > max_speed)
        scenario_note(scenario, "the leader aims for %g m/s, but fleet.max_speed is %.3g m/s",
                      scenario->cruising_speed, max_speed);
    scenario->cruising_speed = fmin(scenario->cruising_speed, max_speed);

    model->vehicle = (VehicleModel){
        .length_m = (float)settings_number(settings, KEY_LENGTH),
        .max_speed = (float)max_speed,
        .max_accel = (float)settings_number(settings, KEY_MAX_ACCEL),
        .max_brake = (float)settings_number(settings, KEY_MAX_BRAKE),
        .drive = lag_of(settings, settings_number(settings, KEY_LAG)),
        .servo = lag_of(settings, SERVO_TIME_CONSTANT_S),
        .has_motor = has_motor,
        .motor_gain = has_motor ? (float)motor.gain : 1,
        .motor_dead_band = (float)motor.dead_band,
        .max_throttle = (float)fmax(throttle, USUAL_MAX_THROTTLE),
        .motor = lag_of(settings, motor.time_constant_s),
    };
    model->leader.stop_brake = model->vehicle.max_brake / 5;
    model->steering = (SteeringModel){(float)settings_number(settings, KEY_STANLEY_K),
                                      (float)settings_number(settings, KEY_STANLEY_V_SOFT)};
    return true;
}

static bool gains_resolve(Settings *settings, FollowerModel *follower, Error *error) {
    const Key first = KEY_FIRST_GAIN + follower->controller * MAX_GAINS;
    Text names = {" "};
    for (Key key = first; key < first + MAX_GAINS && key_specs[key].path; key++) {
        follower->gains[key - first] = (float)settings_number(settings, key);
        text_append(&names, "%s ", strrchr(key_specs[key].path, '.') + 1);
    }
    for (Key key = KEY_FIRST_GAIN; key < KEY_COUNT; key++) {
        if (!key_specs[key].path || (key >= first && key < first + MAX_GAINS))
            continue;
        const char *name = strrchr(key_specs[key].path, '.') + 1;
        if (settings_given(settings, key) && !strstr(names.text, text_format(" %s ", name).text))
            return REFUSE(error, BLAME(settings, key), "%s has no gain '%s'; it has:%.*s",
                          settings_text(settings, KEY_CONTROLLER), name,
                          (int)strlen(names.text) - 1, names.text);
        settings_drop(settings, key);
    }
    return true;
}

static bool followers_resolve(Scenario *scenario, Error *error) {
    Settings *settings = &scenario->settings;
    FollowerModel *follower = &scenario->job.model.follower;
    const double headway_s = settings_number(settings, KEY_HEADWAY);
    *follower = (FollowerModel){.controller = settings_word(settings, KEY_CONTROLLER),
                                .headway_s = (float)headway_s,
                                .standstill_m = (float)settings_number(settings, KEY_STANDSTILL),
                                .headway = lag_of(settings, headway_s)};
    if (!gains_resolve(settings, follower, error))
        return false;
    if (follower->controller == CONTROLLER_ACC && headway_s < 1e-3)
        return REFUSE(error, BLAME(settings, KEY_HEADWAY),
                      "acc needs a followers.headway of at least 0.001");
    if (follower->controller != CONTROLLER_IDM || settings_number(settings, KEY_VEHICLES) == 1)
        return true;
    const float free_speed = follower->gains[IDM_V0];
    if ((float)settings_number(settings, KEY_INITIAL_SPEED) >= free_speed &&
        !settings_given(settings, KEY_INITIAL_GAP))
        return REFUSE(error, BLAME(settings, KEY_INITIAL_SPEED),
                      "idm has no steady gap at or above its gain v0 (%g m/s); raise "
                      "followers.gains.v0, or give fleet.initial_gap",
                      free_speed);
    if (scenario->cruising_speed >= free_speed)
        scenario_note(scenario,
                      "idm cars stay below followers.gains.v0 (%g m/s), so the leader will "
                      "leave them behind",
                      free_speed);
    return true;
}

static double steady_gap_m(const Model *model, double speed) {
    // Rounded, so that the figure in a report can be typed back in and give the same run.
    return round(1e6 *
                 follower_spacing(model->follower.controller, &model->follower, (float)speed)) /
           1e6;
}

static bool line_up_resolve(Scenario *scenario, Error *error) {
    Settings *settings = &scenario->settings;
    Job *job = &scenario->job;
    const double vehicles = settings_number(settings, KEY_VEHICLES);
    const double worlds = settings_number(settings, KEY_WORLDS);
    const double length_m = settings_number(settings, KEY_LENGTH);
    job->initial_speed = settings_number(settings, KEY_INITIAL_SPEED);
    settings_derive(settings, KEY_INITIAL_GAP,
                    json_real(steady_gap_m(&job->model, job->initial_speed)),
                    "the controller's steady gap at initial_speed");
    job->initial_pitch_m = length_m + settings_number(settings, KEY_INITIAL_GAP);

    // On a loop the leader needs its gap to the last car too.
    const double spare = job->plan.closed ? 0 : 1;
    const double fitting =
        fmax(floor(job->route.length_m / job->initial_pitch_m + 1e-9) + spare, 1);
    if (vehicles > fitting)
        return REFUSE(error, BLAME(settings, KEY_VEHICLES, KEY_INITIAL_GAP),
                      "%.0f cars need %.1f m but the route is %.1f m long; at most %.0f fit",
                      vehicles, (vehicles - spare) * job->initial_pitch_m, job->route.length_m,
                      fitting);
    if (vehicles * worlds > MAX_CARS)
        return REFUSE(error, BLAME(settings, KEY_WORLDS, KEY_VEHICLES),
                      "%s cars in all are too many for memory; the limit is %s",
                      text_count(vehicles * worlds).text, text_count(MAX_CARS).text);
    const double cruising_m =
        (vehicles - 1) * (length_m + steady_gap_m(&job->model, scenario->cruising_speed)) +
        length_m;
    if (job->plan.closed && vehicles > 1 && cruising_m > job->route.length_m)
        scenario_note(scenario,
                      "at %g m/s the platoon grows to %.1f m, longer than its loop of %.1f m: "
                      "the leader will run into the last car",
                      scenario->cruising_speed, cruising_m, job->route.length_m);
    job->plan.topology.vehicles = (int32_t)vehicles;
    job->plan.worlds = (int32_t)worlds;
    return true;
}

bool scenario_resolve_fleet(Scenario *scenario, Error *error) {
    return vehicle_resolve(scenario, error) && followers_resolve(scenario, error) &&
           line_up_resolve(scenario, error);
}
