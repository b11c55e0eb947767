// One car, and its controller: from the `fleet`, `followers` and `sensors` sections, or from those
// with an entry of `cars` laid over them.

#include <math.h>
#include <sys/param.h>

#include "sim/scenario/scenario.h"
#include "sim/settings/gains.h"
#include "sim/settings/vehicle_models.h"

// The two ways to give a controller.
static Key name_key(const Scenario *scenario) {
    return qf_in_city(&scenario->job.model) ? KEY_EQUIPPED_CONTROLLER : KEY_CONTROLLER;
}

static Key file_key(const Scenario *scenario) {
    return qf_in_city(&scenario->job.model) ? KEY_EQUIPPED_FILE : KEY_CONTROLLER_FILE;
}

// Each file joins the job once, however many cars use it. Returns NULL on failure.
static const ControllerFile *file_add(Scenario *scenario, const Settings *settings, Error *error) {
    const Path path = settings_path(settings, file_key(scenario));
    ControllerFile *file = scenario->controller_files;
    for (; file < scenario->controller_files + scenario->controller_file_count; file++)
        if (file_is_same(file->path, path.text))
            return file;
    if (scenario->controller_file_count == MAX_CONTROLLER_FILES) {
        origin_error_fill(error, BLAME(settings, file_key(scenario)),
                          "more than the limit of %d controller files", MAX_CONTROLLER_FILES);
        return NULL;
    }
    scenario->controller_file_count++;
    return scenario_require_file(scenario, BLAME(settings, file_key(scenario)), path.text, error) &&
                   controller_file_read(path.text, file, error)
               ? file
               : NULL;
}

typedef struct {
    Controller controller;
    bool has_headway;
    const char *name;
    const GainSpec *gains;
} Choice;

#define CONTROLLER_ROW(ID, name, Gains, hears, has_headway)                                        \
    {CONTROLLER_##ID, has_headway, #name, (const GainSpec[])GAIN_SPECS(ID##_GAINS)},
static const Choice built_in[] = {CONTROLLERS(CONTROLLER_ROW)};

// Of a name and a file, the one that was given last.
static bool controller_choose(Scenario *scenario, Settings *settings, int32_t position,
                              Choice *choice, Error *error) {
    const bool has_file =
        settings->of[file_key(scenario)].rank > settings->of[name_key(scenario)].rank;
    settings_drop(settings, has_file ? name_key(scenario) : file_key(scenario));
    if (!has_file) {
        *choice = built_in[settings_word(settings, name_key(scenario))];
        return true;
    }
    const ControllerFile *file = file_add(scenario, settings, error);
    if (!file)
        return false;
    *choice = (Choice){CONTROLLER_FIRST_FILE + (Controller)(file - scenario->controller_files),
                       true, file->path, file->gains};
    const bool is_fleets =
        settings->of[file_key(scenario)].node == scenario->settings.of[file_key(scenario)].node;
    json_set_text(scenario->inputs,
                  is_fleets ? key_specs[file_key(scenario)].path
                            : text_format("cars.%d.controller.file", position).text,
                  text_hex(text_digest(file->source)).text);
    return true;
}

static bool follower_resolve(Scenario *scenario, Settings *settings, int32_t position,
                             FollowerModel *follower, Error *error) {
    Choice choice;
    if (!controller_choose(scenario, settings, position, &choice, error))
        return false;
    const Controller controller = choice.controller;
    const double headway_s = choice.has_headway ? settings_number(settings, KEY_HEADWAY) : 0;
    *follower = (FollowerModel){
        .controller = controller,
        .headway_s = (float)headway_s,
        .standstill_m = (float)settings_number(settings, KEY_STANDSTILL),
        .headway_blend = lag_make(headway_s, settings_number(settings, KEY_CONTROL_RATE)).blend,
        .fallback_s = (float)(settings_number(settings, KEY_HEADWAY) +
                              settings_number(settings, KEY_FALLBACK_WIDENING))};
    if (!choice.has_headway &&
        settings->of[KEY_HEADWAY].rank >= settings->of[name_key(scenario)].rank)
        scenario_note(scenario,
                      "%s keeps a constant gap, so its headway matters only on stale data",
                      choice.name);
    // Gains that were written for a controller which has since been replaced.
    if (settings->of[KEY_GAINS].rank <
            MAX(settings->of[name_key(scenario)].rank, settings->of[file_key(scenario)].rank) &&
        !gains_fit(settings, KEY_GAINS, choice.name, choice.gains, &(Error){0})) {
        scenario_note(scenario, "followers.gains are not those of %s, so it uses its defaults",
                      choice.name);
        settings_drop(settings, KEY_GAINS);
    }
    if (controller == CONTROLLER_ACC && headway_s < 1e-3)
        return REFUSE(error, BLAME(settings, KEY_HEADWAY),
                      "acc needs a followers.headway of at least 0.001");
    return gains_resolve(settings, KEY_GAINS, choice.name, choice.gains, follower->gains, error);
}

static bool idm_check(Scenario *scenario, const Settings *settings, int32_t position,
                      IdmGains gains, Error *error) {
    const Settings *fleet = &scenario->settings;
    const bool is_fleets = settings->of[KEY_GAINS].node == fleet->of[KEY_GAINS].node &&
                           settings_word(fleet, KEY_CONTROLLER) == CONTROLLER_IDM;
    const Text owner = is_fleets ? text_format("followers") : text_format("cars.%d", position);
    if ((float)settings_number(settings, KEY_INITIAL_SPEED) >= gains.v0 &&
        !settings_given(settings, KEY_INITIAL_GAP))
        return REFUSE(error, BLAME(settings, KEY_INITIAL_SPEED),
                      "idm has no steady gap at or above its gain v0 (%g m/s); raise "
                      "%s.gains.v0, or give an initial_gap",
                      gains.v0, owner.text);
    if ((float)scenario->cruising_speed >= gains.v0)
        scenario_note(
            scenario,
            "idm cars stay below their gain v0 (%g m/s) and the leader aims for %g m/s, so "
            "they can never catch up; raise %s.gains.v0",
            gains.v0, scenario->cruising_speed, owner.text);
    return true;
}

// On a network a car wants the lesser of v0 and its group's speed, so v0 is no limit unless given.
static void idm_unlimit(const Scenario *scenario, Settings *settings, FollowerModel *follower) {
    if (yaml_node_given(settings->of[KEY_GAINS].node, "v0"))
        return;
    double fastest = qf_in_city(&scenario->job.model) ? 200 : 0.001;
    for (int32_t i = 0; i < scenario->group_count; i++)
        fastest = fmax(fastest, scenario->groups[i].speed);
    follower->gains[QF_IDM_V0] = (float)fastest;
    json_set_figure(settings->of[KEY_GAINS].value, "v0", fastest);
}

double scenario_steady_gap_m(const CarModel *car, double speed) {
    return round(1e6 * follower_spacing(&car->follower, (float)speed, true)) / 1e6;
}

bool scenario_resolve_car(Scenario *scenario, Settings *settings, int32_t position, CarModel *car,
                          Equipment *equipment, Error *error) {
    const bool follows = position == ANY_CAR ? scenario->job.model.vehicles > 1
                                             : job_car_follows(&scenario->job, position);
    scenario_resolve_sensors(scenario, settings, equipment);
    if (!scenario_resolve_vehicle(scenario, settings, &car->vehicle, equipment, error) ||
        !scenario_resolve_lidar(scenario, settings, equipment, error) ||
        !follower_resolve(scenario, settings, position, &car->follower, error))
        return false;
    CarModel spaced = *car;
    if (car->follower.controller == CONTROLLER_IDM && qf_on_network(&scenario->job.model)) {
        idm_unlimit(scenario, settings, &car->follower);
        spaced.follower.controller = CONTROLLER_ACC; // at its wanted speed IDM has no steady gap
    } else if (car->follower.controller == CONTROLLER_IDM && follows &&
               !idm_check(scenario, settings, position, idm_gains(car->follower.gains), error)) {
        return false;
    }
    settings_derive(
        settings, KEY_INITIAL_GAP,
        json_real(scenario_steady_gap_m(&spaced, settings_number(settings, KEY_INITIAL_SPEED))),
        "the controller's steady gap at initial_speed");
    scenario->job.model.features |= FEATURE_FIRST_CONTROLLER << car->follower.controller;
    return true;
}

bool scenario_resolve_equipped(Scenario *scenario, FollowerModel *follower, Error *error) {
    if (!follower_resolve(scenario, &scenario->settings, ANY_CAR, follower, error))
        return false;
    if (follower->controller == CONTROLLER_IDM)
        idm_unlimit(scenario, &scenario->settings, follower);
    scenario->job.model.features |= FEATURE_FIRST_CONTROLLER << follower->controller;
    return true;
}
