#include "sim/checkpoint/what_if.h"

#include "base/memory.h"

static bool key_may_change(Key key) {
    static const Key ranges[][2] = {{KEY_SEED, KEY_SEED},
                                    {KEY_RULE, KEY_AMBER},
                                    {KEY_JUNCTIONS, KEY_JUNCTIONS},
                                    {KEY_EQUIPPED_CONTROLLER, KEY_EQUIPPED_FILE},
                                    {KEY_LEADER_SPEED, KEY_PROFILE_START},
                                    {KEY_CONTROLLER, KEY_CARS},
                                    {KEY_LOSS, KEY_BURST_LOSS},
                                    {KEY_OUTAGES, KEY_TIMEOUT}};
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        if (key >= ranges[i][0] && key <= ranges[i][1])
            return true;
    return false;
}

bool what_if_allows(const char *path) {
    for (Key key = 0; key < KEY_COUNT; key++)
        if (text_equal(key_specs[key].path, path))
            return key_may_change(key);
    return true;
}

json_t *what_if_values(const Settings *settings) {
    json_t *values = json_array();
    for (Key key = 0; key < KEY_COUNT; key++)
        json_array_append_new(values, settings->of[key].value
                                          ? json_deep_copy(settings->of[key].value)
                                          : json_null());
    return values;
}

// Of `cars`, all but how each is controlled.
static json_t *cars_fixed_part(const json_t *cars) {
    static const char *const free_keys[] = {"controller", "headway", "standstill", "gains"};
    json_t *fixed = json_object();
    const char *car = NULL;
    json_t *entry = NULL;
    json_object_foreach ((json_t *)cars, car, entry) {
        json_t *rest = json_copy(entry);
        for (size_t i = 0; i < COUNT_OF(free_keys); i++)
            json_object_del(rest, free_keys[i]);
        if (json_object_size(rest))
            json_object_set(fixed, car, rest);
        json_decref(rest);
    }
    return fixed;
}

static bool change_check(const Settings *settings, Key key, const json_t *old, const json_t *new,
                         Error *error) {
    json_t *parts[] = {cars_fixed_part(old), cars_fixed_part(new)};
    const bool is_allowed = key == KEY_CARS ? json_equal(parts[0], parts[1]) : key_may_change(key);
    json_decref(parts[0]);
    json_decref(parts[1]);
    return is_allowed ||
           REFUSE(error, settings->of[key].origin,
                  "%s cannot change in mid-run%s, so leave it out. A what-if may change the "
                  "controllers and their gaps, the leader's speed, the radio's losses, outages "
                  "and lies, a map's rules, and the seed",
                  key_specs[key].path,
                  key == KEY_CARS ? ", but for a car's controller, headway, standstill and gains"
                                  : "");
}

json_t *what_if_changes(const json_t *before, int rank, const Settings *settings, Error *error) {
    json_t *after = what_if_values(settings);
    json_t *changes = json_object();
    for (Key key = KEY_SEED; changes && key < KEY_WORKERS; key++) {
        json_t *old = json_array_get(before, key);
        json_t *new = json_array_get(after, key);
        if (json_equal(old, new) && settings->of[key].rank <= rank)
            continue;
        json_object_set(changes, key_specs[key].path, new);
        if (!change_check(settings, key, old, new, error)) {
            json_decref(changes);
            changes = NULL;
        }
    }
    json_decref(after);
    return changes;
}
