// A city: `network.file`, `network.demand` and `network.equipped`.

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "agents/models/random.h"
#include "base/memory.h"
#include "sim/scenario/scenario.h"
#include "sim/settings/vehicle_models.h"

#define LONGEST_STEP_S 0.1

bool scenario_has_city(const Settings *settings) {
    return scenario_first_given(settings, KEY_NETWORK_FILE, KEY_EQUIPPED_FILE) != KEY_COUNT;
}

static bool keys_check(Settings *settings, Error *error) {
    static const char vehicles[] = "the demand's types describe the vehicles";
    static const struct {
        Key first, last;
        const char *advice;
    } excluded[] = {
        {KEY_ROUTE_MAP, KEY_JUNCTIONS, "the network's file has the roads and their rules"},
        {KEY_TRAFFIC, KEY_VEHICLES, "network.demand has the trips"},
        {KEY_MODEL, KEY_WIDTH, vehicles},
        {KEY_MAX_SPEED, KEY_FOLLOWS, vehicles},
        {KEY_CONTROLLER, KEY_CONTROLLER_FILE, "give network.equipped a share and a controller"},
        {KEY_CARS, KEY_CARS, "network.equipped sets a share of the cars apart"},
        {KEY_STEERING, KEY_STEERING_GAINS, "a city's cars keep to their lanes without steering"},
        {KEY_FIX_RATE, KEY_CIRCLES, "a city has no sensor noise, lidar or obstacles"},
    };
    if (!settings_given(settings, KEY_NETWORK_FILE))
        return REFUSE(error,
                      BLAME(settings, KEY_DEMAND, KEY_EQUIPPED_SHARE, KEY_EQUIPPED_CONTROLLER,
                            KEY_EQUIPPED_FILE),
                      "this needs network.file, a network or a configuration of SUMO's");
    for (size_t i = 0; i < COUNT_OF(excluded); i++)
        if (!scenario_exclude_keys(settings, excluded[i].first, excluded[i].last, "network.file",
                                   excluded[i].advice, error))
            return false;
    if (settings_number(settings, KEY_WORLDS) > 1 || settings_number(settings, KEY_FIRST_WORLD) > 0)
        return REFUSE(error, BLAME(settings, KEY_WORLDS, KEY_FIRST_WORLD),
                      "a city is one world; for other draws, change the seed, or sweep with --vary "
                      "seed=1,2,3");
    settings_drop(settings, KEY_FIRST_WORLD);
    return true;
}

// In place of the configuration's route files.
static bool demand_list(Scenario *scenario, SumoConfig *config, Error *error) {
    const Settings *settings = &scenario->settings;
    const YamlNode *given = settings->of[KEY_DEMAND].node;
    if (!given || yaml_node_is_empty(given))
        return true;
    while (config->route_count)
        free(config->routes[--config->route_count]);
    free(config->routes);
    config->routes = NULL;
    const bool is_list = given->kind == YAML_LIST;
    for (const YamlNode *item = is_list ? given->items : given;
         item < (is_list ? given->items + given->count : given + 1); item++) {
        if (item->kind != YAML_SCALAR)
            return REFUSE(error, item->origin,
                          "network.demand must be a list of files, such as [trips.rou.xml], not %s",
                          yaml_node_describe(item).text);
        const Path path = settings_path_of(settings, item);
        if (!file_exists(path.text))
            return REFUSE(error, item->origin, "there is no file %s", path.text);
        APPEND(config->routes, config->route_count) = memory_required(strdup(path.text));
    }
    return true;
}

// A tick is a control step unless the scenario has both rates.
static bool timing_derive(Settings *settings, const SumoConfig *config, Error *error) {
    const char *reason =
        isnan(config->step_s) ? "the default in a city" : "the configuration's step";
    const double usual = round(1e6 / fmin(config->step_s, LONGEST_STEP_S)) / 1e6;
    const double rate = settings_given(settings, KEY_CONTROL_RATE)
                            ? settings_number(settings, KEY_CONTROL_RATE)
                            : usual;
    settings_derive(settings, KEY_V2V_RATE, json_figure(rate), reason);
    settings_derive(settings, KEY_CONTROL_RATE,
                    json_figure(settings_number(settings, KEY_V2V_RATE)), reason);
    if (config->end_s == config->begin_s && !settings_given(settings, KEY_DURATION))
        return REFUSE(error, BLAME(settings, KEY_NETWORK_FILE),
                      "the configuration ends as it begins; give it a later end, or a duration");
    if (config->end_s > config->begin_s)
        settings_derive(
            settings, KEY_DURATION,
            json_figure(fmin(config->end_s - config->begin_s, key_specs[KEY_DURATION].bounds.most)),
            "the configuration");
    else
        settings_derive(settings, KEY_DURATION, json_integer(0), "the default in a city");
    if (config->seed >= 0)
        settings_derive(settings, KEY_SEED, json_figure(config->seed), "the configuration");
    return settings_number(settings, KEY_V2V_RATE) >= CITY_LEAST_RATE_HZ ||
           REFUSE(error, BLAME(settings, KEY_V2V_RATE, KEY_CONTROL_RATE),
                  "a city's cars look at each other once a tick, so it needs at least %d ticks a "
                  "second",
                  CITY_LEAST_RATE_HZ);
}

// "persons: 17; stops: 2", for the caller to free.
static char *omissions_describe(const json_t *omissions) {
    char *list = memory_required(strdup(""));
    const char *what = NULL;
    json_t *count = NULL;
    json_object_foreach ((json_t *)omissions, what, count) {
        char *longer =
            text_join(list, list[0] ? "; " : "",
                      text_format("%s: %s", what, text_count(json_number_value(count)).text).text);
        free(list);
        list = longer;
    }
    return list;
}

static void omission_count(SumoConfig *config, const char *what, int32_t count) {
    if (count)
        json_object_set_new(config->omissions, what, json_integer(count));
}

static void omissions_note(Scenario *scenario, SumoConfig *config, CityRemarks remarks) {
    omission_count(config,
                   "trips whose first edge is too short to stand on (they start on a later one)",
                   remarks.late_starts);
    omission_count(config, "trips with no edge long enough to stand on (left out)",
                   remarks.unplaced);
    omission_count(config,
                   "kinds of junction with lanes drawn on top of each other (cars pass through "
                   "each other there)",
                   remarks.overlaps);
    char *list = omissions_describe(config->omissions);
    char *note = text_join("read but not modelled", ": ", list);
    if (list[0])
        json_array_append_new(scenario->notes, json_text(note));
    free(note);
    free(list);
}

static bool trips_require(const Scenario *scenario, const SumoConfig *config, int32_t count,
                          Error *error) {
    if (count)
        return true;
    char *list = omissions_describe(config->omissions);
    const Origin origin = BLAME(&scenario->settings, KEY_DEMAND, KEY_NETWORK_FILE);
    if (!config->route_count && !config->additional_count)
        origin_error_fill(error, origin,
                          "this network has no trips; name their files in network.demand");
    else
        origin_error_fill(error, origin, "no road vehicle departs in the run's time%s%s",
                          list[0] ? ". Read but not modelled: " : "", list);
    free(list);
    return false;
}

static bool files_read(Scenario *scenario, SumoConfig *config, Error *error) {
    const Settings *settings = &scenario->settings;
    Job *job = &scenario->job;
    const double duration_s = settings_number(settings, KEY_DURATION);
    SumoNetwork network = {0};
    config->end_s = duration_s > 0 ? config->begin_s + duration_s : NAN;
    job->city.begin_s = config->begin_s;
    job->city.ends_when_empty = !(duration_s > 0);
    json_array_append_new(scenario->files, json_string_nocheck(config->network));
    for (int32_t i = 0; i < config->additional_count + config->route_count; i++)
        json_array_append_new(
            scenario->files,
            json_string_nocheck(i < config->route_count
                                    ? config->routes[i]
                                    : config->additionals[i - config->route_count]));
    bool ok = sumo_read(config, (uint64_t)settings_number(settings, KEY_SEED), &network,
                        &scenario->demand, error) &&
              trips_require(scenario, config, scenario->demand.trip_count, error);
    if (ok) {
        json_set_text(scenario->inputs, key_specs[KEY_NETWORK_FILE].path,
                      text_hex(city_network_digest(&network, config->begin_s)).text);
        json_set_text(scenario->inputs, key_specs[KEY_DEMAND].path,
                      text_hex(city_demand_digest(&scenario->demand)).text);
        job->model.vehicles = job->plan.topology.vehicles = scenario->demand.trip_count;
        const CityRemarks remarks =
            city_build(&network, &scenario->demand, job->tick_s, &job->city, &job->model);
        omissions_note(scenario, config, remarks);
        ok = trips_require(scenario, config, job->model.vehicles - remarks.unplaced, error);
        for (int32_t lane = 0; lane < job->model.city.lane_count; lane++)
            job->route.length_m += job->city.lanes[lane].rail.length_m;
        scenario->edge_ids = json_array();
        for (int32_t edge = 0; edge < network.edge_count; edge++)
            json_array_append_new(scenario->edge_ids, json_text(network.edges[edge].id));
    }
    sumo_network_free(&network);
    return ok;
}

// The draw is of the seed and the car alone, so a greater share has all the cars of a lesser.
static bool cars_equip(Job *job, double share) {
    const Identity world = {.seed_low = job->model.seed_low, .seed_high = job->model.seed_high};
    bool has_any = false;
    for (int32_t id = 0; id < job->model.vehicles; id++) {
        const bool is_equipped =
            random_chance(random_draw(world, QF_STREAM_EQUIPMENT, (uint32_t)id, 0, 0).a,
                          scenario_threshold(share));
        job->city.trips[id].is_equipped = is_equipped;
        has_any |= is_equipped;
    }
    return has_any;
}

// Equipped cars are the scenario's followers, whose controller has another key here.
static bool equipped_resolve(Scenario *scenario, Error *error) {
    Settings *settings = &scenario->settings;
    Job *job = &scenario->job;
    job->model.length_m = job->model.city.part_m;
    if (scenario_first_given(settings, KEY_EQUIPPED_SHARE, KEY_EQUIPPED_FILE) == KEY_COUNT) {
        if (scenario_first_given(settings, KEY_LAG, KEY_FALLBACK_TIME) != KEY_COUNT ||
            scenario_first_given(settings, KEY_TOPOLOGY, KEY_TIMEOUT) != KEY_COUNT)
            scenario_note(scenario, "only equipped cars have a controller and a radio, and there "
                                    "are none; see network.equipped");
        for (Key key = KEY_LAG; key <= KEY_FALLBACK_TIME; key++)
            if (!settings_given(settings, key))
                settings_drop(settings, key);
        job->model.car.follower.controller = CONTROLLER_IDM;
        return true;
    }
    settings_derive(settings, KEY_EQUIPPED_SHARE, json_integer(1), "default");
    settings_derive(settings, KEY_EQUIPPED_CONTROLLER, json_string("ploeg"), "default");
    settings_derive(settings, KEY_STANDSTILL, json_real(2.5), "the default in a city");
    job->model.car.vehicle.drive =
        lag_make(settings_number(settings, KEY_LAG), settings_number(settings, KEY_CONTROL_RATE));
    job->model.caution_per_step =
        (float)fmin(job->step_s / settings_number(settings, KEY_FALLBACK_TIME), 1);
    if (!scenario_resolve_equipped(scenario, &job->model.car.follower, error))
        return false;
    if (job->model.car.follower.controller == CONTROLLER_EXTERNAL)
        return REFUSE(
            error, BLAME(settings, KEY_EQUIPPED_CONTROLLER),
            "programs cannot drive a city's cars; use a built-in controller, or {file: PATH}");
    scenario_join_controller_files(scenario);
    job->model.city.equipment_words =
        cars_equip(job, settings_number(settings, KEY_EQUIPPED_SHARE));
    return true;
}

// A car hears no more than its controller needs, unless the scenario says so.
static bool radio_resolve(Scenario *scenario, Error *error) {
    enum { USUAL_NEIGHBOURS = 8, USUAL_RANGE_M = 300 };
    Settings *settings = &scenario->settings;
    Model *model = &scenario->job.model;
    const int32_t controller = model->car.follower.controller;
    const char *topology = controller == CONTROLLER_IDM || controller == CONTROLLER_ACC ? "none"
                           : controller == CONTROLLER_PLOEG                             ? "pf"
                           : controller == CONTROLLER_PATH                              ? "plf"
                                                                                        : "range";
    const bool needs_none = text_equal(topology, "none");
    settings_derive(settings, KEY_TOPOLOGY, json_string(topology), "the default in a city");
    if (!needs_none || settings_given(settings, KEY_TOPOLOGY))
        settings_derive(settings, KEY_RANGE, json_integer(USUAL_RANGE_M), "the default in a city");
    if (settings_word(settings, KEY_TOPOLOGY) == TOPOLOGY_range ||
        settings_word(settings, KEY_TOPOLOGY) == TOPOLOGY_full)
        settings_derive(settings, KEY_NEIGHBOURS, json_integer(USUAL_NEIGHBOURS),
                        "the default in a city");
    if (settings_number(settings, KEY_NEIGHBOURS) > QF_CITY_LINKS)
        return REFUSE(error, BLAME(settings, KEY_NEIGHBOURS),
                      "in a city a car hears at most %d others", QF_CITY_LINKS);
    if (!scenario_resolve_radio(scenario, error) || !scenario_resolve_schedules(scenario, error))
        return false;
    const size_t links = (size_t)model->network.link_count;
    model->city.flight_ticks =
        model->radio.delay_ticks +
        (model->radio.arrival_step + model->radio.most_jitter_steps) / model->steps_per_tick + 1;
    const size_t bytes = sizeof(QfEquipment) + (QF_FIRST_LINK + links) * sizeof(QfNeighbour) +
                         links * (size_t)model->city.flight_ticks * sizeof(QfFlight);
    model->city.equipment_words *= (int32_t)howmany(bytes, sizeof(uint64_t));
    return true;
}

bool scenario_resolve_city(Scenario *scenario, Error *error) {
    Settings *settings = &scenario->settings;
    Job *job = &scenario->job;
    SumoConfig config = {0};
    scenario->files = json_array();
    if (!keys_check(settings, error))
        return false;
    const Path path = settings_path(settings, KEY_NETWORK_FILE);
    job->model.features |= QF_FEATURE_NETWORK | QF_FEATURE_CITY;
    job->model.leader.follows = job->plan.topology.is_mobile = true;
    job->plan.worlds = 1;
    const bool ok =
        scenario_require_file(scenario, BLAME(settings, KEY_NETWORK_FILE), path.text, error) &&
        sumo_config_read(path.text, &config, error) && demand_list(scenario, &config, error) &&
        timing_derive(settings, &config, error) && scenario_begin(scenario, error) &&
        files_read(scenario, &config, error) && equipped_resolve(scenario, error) &&
        radio_resolve(scenario, error);
    sumo_config_free(&config);
    return ok;
}
