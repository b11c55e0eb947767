#include "sim/scripts/staging.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "sim/settings/vehicle_models.h"

#define SOURCE "the scripts"
#define USUAL_LIDAR "{beams: 720, offset: [-0.011, 0]}"
enum { MOST_CHOSEN_RATE = 1000 };

Staging staging_make(const Settings *settings) {
    Staging staging = {.own.settings = settings_fork(settings)};
    if (!scenario_resolve(&staging.own, &(Error){0})) {
        scenario_free(&staging.own);
        return (Staging){0};
    }
    const Job *job = &staging.own.job;
    for (int32_t car = 0; job->has_external_cars && car < job->plan.topology.vehicles; car++)
        if (job_car_is_external(job, car))
            APPEND(staging.externals, staging.external_count) = car;
    return staging;
}

void staging_free(Staging *staging) {
    scenario_free(&staging->own);
    free(staging->externals);
}

static int32_t car_in_seat(const Staging *staging, size_t seat) {
    if (seat < staging->external_count)
        return staging->externals[seat];
    const int32_t first = staging->external_count ? staging->own.job.plan.topology.vehicles : 0;
    return first + (int32_t)(seat - staging->external_count);
}

static bool car_set(Settings *settings, int32_t car, const char *key, const char *value,
                    Error *error) {
    return settings_override(settings, SOURCE, text_format("cars.%d.%s=%s", car, key, value).text,
                             error);
}

// By its entry of `cars`, or by its group.
static bool car_has(const Staging *staging, const Settings *settings, int32_t car,
                    const char *section, const char *key) {
    const Group *group = staging->external_count ? scenario_group_of(&staging->own, car) : NULL;
    const YamlNode *cars = settings->of[KEY_CARS].node;
    const YamlNode *entries[] = {
        yaml_node_given(cars && cars->kind == YAML_MAP ? cars : NULL, text_format("%d", car).text),
        group ? group->entry : NULL};
    bool has = false;
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        const YamlNode *map = entries[i];
        if (section && map && map->kind == YAML_MAP)
            map = yaml_node_given(map, section);
        has |= map && map->kind == YAML_MAP && yaml_node_given(map, key);
    }
    return has;
}

// The user's own items keep their origins, for messages and for the paths in them.
static bool list_extend(Settings *settings, Key key, const json_t *items, bool goes_first,
                        Error *error) {
    const YamlNode *given = settings->of[key].node;
    if (!json_array_size(items) ||
        (given && given->kind != YAML_LIST && !yaml_node_is_empty(given)))
        return true; // what is no list is refused later
    char *text = json_to_text(items);
    YamlNode added = {0};
    const bool ok = document_parse_argument(SOURCE, text, &added, error);
    YamlNode *whole = memory_allocate(1, sizeof *whole);
    APPEND(settings->sources.items, settings->sources.count) =
        (YamlNode){YAML_LIST, .items = whole, .count = 1};
    *whole = (YamlNode){YAML_LIST, .origin = given ? given->origin : added.origin};
    const YamlNode *parts[] = {goes_first ? &added : given, goes_first ? given : &added};
    for (size_t part = 0; part < COUNT_OF(parts); part++)
        for (size_t i = 0; parts[part] && i < parts[part]->count; i++)
            APPEND(whole->items, whole->count) = yaml_node_copy(&parts[part]->items[i]);
    yaml_node_free(&added);
    free(text);
    return ok && settings_assign(settings, key_specs[key].path, whole->origin, whole, error);
}

static bool is_clear_of(const json_t *list, Pose pose, double room_m) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *other = json_object_get(json_array_get(list, i), "pose");
        if (json_is_array(other) &&
            hypot(json_number_value(json_array_get(other, 0)) - pose.x,
                  json_number_value(json_array_get(other, 1)) - pose.y) < room_m)
            return false;
    }
    return true;
}

// The first node of the map that is clear of the seats and of the groups.
static json_t *free_pose_find(const Settings *settings, const json_t *seats, const json_t *groups,
                              Error *error) {
    Scenario reader = {settings_fork(settings), .inputs = json_object(), .files = json_array()};
    settings_derive(&reader.settings, KEY_NETWORK_MAP, json_string("sdcs"), "default");
    const double room_m = 2 * settings_number(settings, KEY_LENGTH);
    RoadMap map = {0};
    json_t *found = NULL;
    if (scenario_read_map(&reader, KEY_NETWORK_MAP, &map, error)) {
        for (size_t i = 0; !found && i < map.node_count; i++) {
            const Pose pose = map.nodes[i].pose;
            if (is_clear_of(seats, pose, room_m) && is_clear_of(groups, pose, room_m) &&
                is_clear_of(settings->of[KEY_TRAFFIC].value, pose, room_m))
                found = json_pack("[fff]", pose.x, pose.y, pose.heading);
        }
        if (!found)
            error_fill(error, STATUS_BAD_INPUT,
                       "the map has no free node for a script's car; spawn it in a --setup file");
    }
    road_map_free(&map);
    scenario_free(&reader);
    return found;
}

static bool network_cars_add(const Staging *staging, const json_t *seats, Settings *settings,
                             Error *error) {
    json_t *groups = json_array();
    bool ok = true;
    for (size_t seat = staging->external_count; ok && seat < json_array_size(seats); seat++) {
        json_t *pose = json_object_get(json_array_get(seats, seat), "pose");
        pose = json_is_array(pose) ? json_incref(pose)
                                   : free_pose_find(settings, seats, groups, error);
        ok = pose;
        json_array_append_new(groups, json_pack("{so ss}", "pose", pose, "controller", "external"));
    }
    ok = ok && list_extend(settings, KEY_TRAFFIC, groups, !staging->external_count, error);
    json_decref(groups);
    return ok;
}

static bool route_cars_take(const Staging *staging, size_t seats, Settings *settings,
                            Error *error) {
    const size_t externals = staging->external_count;
    const size_t most = externals ? externals : (size_t)settings_number(settings, KEY_VEHICLES);
    if (seats > most)
        return REFUSE(error, BLAME(settings, externals ? KEY_CARS : KEY_VEHICLES),
                      "the scripts need %zu cars, but the scenario has only %zu%s", seats, most,
                      externals ? " with 'controller: external'" : "; raise fleet.vehicles");
    bool ok = true;
    for (size_t seat = externals; ok && seat < seats; seat++)
        ok = car_set(settings, (int32_t)seat, "controller", "external", error);
    return ok;
}

static bool cars_equip(const Staging *staging, const json_t *seats, Settings *settings,
                       Error *error) {
    bool ok = true;
    for (size_t seat = 0; ok && seat < json_array_size(seats); seat++) {
        const int32_t car = car_in_seat(staging, seat);
        const json_t *pose = json_object_get(json_array_get(seats, seat), "pose");
        if (json_is_array(pose) &&
            (seat < staging->external_count || !scenario_has_network(settings))) {
            char *text = json_to_text(pose);
            ok = car_set(settings, car, "pose", text, error);
            free(text);
        }
        if (!settings_given(settings, KEY_LIDAR) &&
            !car_has(staging, settings, car, "sensors", "lidar"))
            ok = ok && car_set(settings, car, "sensors.lidar", USUAL_LIDAR, error);
    }
    return ok;
}

// A throttle's limit follows from max_speed and the motor, and only resolving tells the motor.
static bool throttles_open(const Staging *staging, const json_t *seats, Settings *settings,
                           Error *error) {
    bool is_needed = false;
    for (size_t seat = 0; seat < json_array_size(seats); seat++)
        is_needed |= json_get_figure(json_array_get(seats, seat), "throttle") > USUAL_MAX_THROTTLE;
    if (!is_needed || settings_given(settings, KEY_MAX_SPEED))
        return true;
    Scenario trial = {.settings = settings_fork(settings)};
    bool ok = scenario_resolve(&trial, error);
    for (size_t seat = 0; ok && seat < json_array_size(seats); seat++) {
        const int32_t car = car_in_seat(staging, seat);
        const VehicleModel *vehicle = &job_car_model(&trial.job, car)->vehicle;
        const double throttle = json_get_figure(json_array_get(seats, seat), "throttle");
        const double speed = vehicle->motor_gain * (throttle - vehicle->motor_dead_band);
        if (vehicle->has_motor && throttle > vehicle->max_throttle &&
            !car_has(staging, settings, car, NULL, "max_speed")) // rounded down, to stay in reach
            ok = car_set(settings, car, "max_speed", text_format("%.4f", speed - 1e-4).text, error);
    }
    scenario_free(&trial);
    return ok;
}

// The least from the usual one up in which every sample has a step of its own; or if that is too
// high, the least that is no slower than any.
static double control_rate_for(const json_t *frequencies, const Settings *settings) {
    const double tick_rate = settings_number(settings, KEY_V2V_RATE);
    double least = settings_number(settings, KEY_CONTROL_RATE);
    for (size_t i = 0; i < json_array_size(frequencies); i++)
        least = fmax(least, json_number_value(json_array_get(frequencies, i)));
    const int first = (int)ceil(least / tick_rate - 1e-9);
    for (int steps = first; steps * tick_rate <= MOST_CHOSEN_RATE; steps++) {
        bool suits = true;
        for (size_t i = 0; i < json_array_size(frequencies); i++) {
            const double ratio =
                steps * tick_rate / json_number_value(json_array_get(frequencies, i));
            suits &= fabs(ratio - round(ratio)) < 1e-9;
        }
        if (suits)
            return steps * tick_rate;
    }
    return first * tick_rate;
}

// External cars turn a network's radio on, but scripts have none, and it costs time in every step.
static bool radio_spare(const Staging *staging, Settings *settings, Error *error) {
    const bool is_unused = text_equal(settings_text(&staging->own.settings, KEY_TOPOLOGY), "none");
    return !is_unused || settings_given(settings, KEY_TOPOLOGY) ||
           settings_override(settings, SOURCE, "v2v.topology=none", error);
}

bool staging_apply(const Staging *staging, const json_t *plan, Settings *settings, Error *error) {
    const json_t *seats = json_object_get(plan, "cars");
    const double rate = control_rate_for(json_object_get(plan, "frequencies"), settings);
    settings_derive(settings, KEY_CONTROL_RATE, json_figure(rate), SOURCE);
    return radio_spare(staging, settings, error) &&
           (scenario_has_network(settings)
                ? network_cars_add(staging, seats, settings, error)
                : route_cars_take(staging, json_array_size(seats), settings, error)) &&
           cars_equip(staging, seats, settings, error) &&
           list_extend(settings, KEY_BOXES, json_object_get(plan, "boxes"), false, error) &&
           list_extend(settings, KEY_CIRCLES, json_object_get(plan, "circles"), false, error) &&
           throttles_open(staging, seats, settings, error);
}
