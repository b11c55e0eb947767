// The `cars` section: cars that differ from the rest of the fleet.

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "sim/scenario/scenario.h"

#define CAR_KEY(ID, name) KEY_##ID,
#define CAR_SECTION(path, name) path,
static const Key car_keys[] = {CAR_KEYS(CAR_KEY)};
static const char *const car_sections[] = {CAR_SECTIONS(CAR_SECTION)};
static const char *const car_key_names[] = {CAR_ENTRY_NAMES};

static bool key_suits(Job *job, int32_t position, Key key, const YamlNode *given, Error *error) {
    if (position == 0 && key == KEY_INITIAL_GAP && !qf_on_network(&job->model))
        return REFUSE(error, given->key_origin,
                      "car 0 starts ahead of the others, and has no initial_gap");
    const bool is_external = given->kind == YAML_SCALAR && strcasecmp(given->text, "external") == 0;
    job->leader_is_external |= position == 0 && is_external;
    if (!job_car_follows(job, position) && key >= KEY_CONTROLLER && !is_external)
        return REFUSE(error, given->key_origin,
                      "car 0 leads, so it has no %s; it can be external, or on a closed route "
                      "leader.follows makes it a follower",
                      given->key);
    return true;
}

static void model_figures_drop(Settings *own) {
    settings_drop(own, KEY_MAX_SPEED);
    for (Key key = KEY_WHEELBASE; key <= KEY_FRONT_SHARE; key++)
        settings_drop(own, key);
}

// Another model does not take the figures given for the fleet's, nor another controller its gains.
static bool entry_apply(Scenario *scenario, const YamlNode *entry, int32_t position, Settings *own,
                        Error *error) {
    for (size_t i = 0; i < COUNT_OF(car_keys); i++) {
        const Key key = car_keys[i];
        const YamlNode *given = yaml_node_given(entry, car_key_names[i]);
        if (!given)
            continue;
        const Key named =
            key == KEY_CONTROLLER && given->kind == YAML_MAP ? KEY_CONTROLLER_FILE : key;
        json_t *before = json_incref(own->of[named].value);
        const bool ok = key_suits(&scenario->job, position, key, given, error) &&
                        settings_assign(own, key_specs[key].path, given->key_origin, given, error);
        const bool differs = !json_equal(own->of[named].value, before);
        json_decref(before);
        if (!ok)
            return false;
        if (differs && key == KEY_MODEL)
            model_figures_drop(own);
        if (differs && key == KEY_CONTROLLER)
            settings_drop(own, KEY_GAINS);
    }
    for (size_t i = 0; i < COUNT_OF(car_sections); i++) {
        const YamlNode *given = yaml_node_given(entry, car_key_names[COUNT_OF(car_keys) + i]);
        if (given && !settings_assign(own, car_sections[i], given->key_origin, given, error))
            return false;
    }
    return true;
}

// A car of the fleet, with the keys of its group and then those of `entry`. Either may be absent.
static bool exception_resolve(Scenario *scenario, const YamlNode *entry, Settings *own,
                              Exception *exception, Error *error) {
    const int32_t position = exception->position;
    const Group *group = scenario_group_of(scenario, position);
    const YamlNode *pose = yaml_node_given(entry, "pose");
    pose = pose ? pose : yaml_node_given(group ? group->entry : NULL, "pose");
    const bool ok = (!pose || scenario_read_pose(pose, exception, error)) &&
                    entry_apply(scenario, group ? group->entry : NULL, position, own, error) &&
                    entry_apply(scenario, entry, position, own, error) &&
                    scenario_resolve_car(scenario, own, position, &exception->model,
                                         &exception->equipment, error);
    exception->initial_speed = settings_number(own, KEY_INITIAL_SPEED);
    exception->initial_gap_m = settings_number(own, KEY_INITIAL_GAP);
    return ok;
}

// For those of its cars that are not in `shown`, and so in `cars`.
static bool group_exceptions_add(Scenario *scenario, const Group *group, const json_t *shown,
                                 Error *error) {
    bool has_keys = false;
    for (size_t i = 0; car_key_names[i]; i++)
        has_keys |= yaml_node_given(group->entry, car_key_names[i]) != NULL;
    if (!has_keys || !group->count)
        return true;
    Settings own = settings_fork(&scenario->settings);
    Exception exception = {.position = group->first};
    const bool ok = exception_resolve(scenario, NULL, &own, &exception, error);
    settings_free(&own);
    for (; ok && exception.position < group->first + group->count; exception.position++)
        if (!json_object_get(shown, text_format("%d", exception.position).text))
            APPEND(scenario->job.exceptions, scenario->job.exception_count) = exception;
    return ok;
}

// `shown` gets the car's effective values.
static bool exception_add(Scenario *scenario, const YamlNode *entry, json_t *shown, Error *error) {
    Job *job = &scenario->job;
    const YamlNode name = {YAML_SCALAR, entry->key, .origin = entry->key_origin};
    double number = 0;
    if (!yaml_node_to_number(&name, "a car's number",
                             (Bounds){0, job->plan.topology.vehicles - 1, true}, &number, error) ||
        !yaml_node_expect_keys(entry, text_format("cars.%s", entry->key).text, car_key_names,
                               error))
        return false;
    Exception exception = {.position = (int32_t)number};
    const Text label = text_format("%d", exception.position);
    if (json_object_get(shown, label.text))
        return REFUSE(error, entry->key_origin, "car %d is listed twice", exception.position);
    Settings own = settings_fork(&scenario->settings);
    const bool ok = exception_resolve(scenario, entry, &own, &exception, error);
    json_t *values = json_object();
    for (size_t i = 0; i < COUNT_OF(car_keys); i++)
        if (yaml_node_given(entry, car_key_names[i]) ||
            (car_keys[i] == KEY_INITIAL_GAP && exception.position))
            json_object_set(values, car_key_names[i], own.of[car_keys[i]].value);
    for (const char *const *part = car_key_names + COUNT_OF(car_keys); *part; part++)
        if (yaml_node_given(entry, *part))
            json_object_set_new(values, *part, yaml_node_to_json(yaml_node_given(entry, *part)));
    if (own.of[KEY_CONTROLLER_FILE].value && yaml_node_given(entry, "controller"))
        json_object_set_new(values, "controller",
                            yaml_node_to_json(yaml_node_given(entry, "controller")));
    json_object_set_new(shown, label.text, values);
    APPEND(job->exceptions, job->exception_count) = exception;
    settings_free(&own);
    return ok;
}

static int exception_compare(const void *a, const void *b) {
    return ((const Exception *)a)->position - ((const Exception *)b)->position;
}

bool scenario_resolve_exceptions(Scenario *scenario, Error *error) {
    Job *job = &scenario->job;
    const YamlNode *map = scenario->settings.of[KEY_CARS].node;
    if (map && map->kind != YAML_MAP && !yaml_node_is_empty(map))
        return REFUSE(error, map->origin,
                      "cars must be a map by car number, such as {2: {controller: acc}}, not %s",
                      yaml_node_describe(map).text);
    json_t *shown = json_object();
    settings_complete(&scenario->settings, KEY_CARS, shown);
    for (size_t i = 0; map && i < map->count; i++)
        if (!yaml_node_is_empty(&map->items[i]) &&
            !exception_add(scenario, &map->items[i], shown, error))
            return false;
    for (int32_t i = 0; i < scenario->group_count; i++)
        if (!group_exceptions_add(scenario, &scenario->groups[i], shown, error))
            return false;
    if (!json_object_size(shown))
        settings_drop(&scenario->settings, KEY_CARS);
    if (!job->exception_count)
        return true;
    qsort(job->exceptions, (size_t)job->exception_count, sizeof(Exception), exception_compare);
    for (int32_t i = 0; i < job->exception_count; i++) {
        // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): equal bits are what is asked
        if (memcmp(&job->exceptions[i].model, &job->model.car, sizeof(CarModel)) != 0)
            job->model.features |= FEATURE_MIXED;
        // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison)
        if (memcmp(&job->exceptions[i].equipment.parts, &job->equipment.parts, sizeof(QfParts)) !=
            0)
            job->model.features |= QF_FEATURE_MIXED_PARTS;
    }
    return true;
}
