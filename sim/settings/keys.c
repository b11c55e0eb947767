#include "sim/settings/keys.h"

#include <string.h>

#include "comms/topology/topology.h"
#include "gpu/shard.h"
#include "monitor/metrics/totals.h"
#include "sim/network/network.h"
#include "sim/settings/vehicle_models.h"

#define CONTROLLER_NAME(ID, name, ...) #name,
static const char *const controller_names[] = {CONTROLLERS(CONTROLLER_NAME) NULL};
static const char *const steering_names[] = {"stanley", "pure_pursuit", NULL};
static const char *const worker_words[] = {"auto", "per_vehicle", NULL};
static const char *const gap_words[] = {"even", NULL};
static const char *const device_words[] = {"auto", NULL};
static const char *const clock_names[] = {"realtime", "fast", NULL};

#define NUMBER(least, most) .type = VALUE_NUMBER, .bounds = {least, most, false}
#define INTEGER(least, most) .type = VALUE_NUMBER, .bounds = {least, most, true}
#define WORDS(names) .type = VALUE_WORD, .words = names
#define KEY_SPEC(ID, path, usual, ...) [KEY_##ID] = {path, usual, __VA_ARGS__},

_Static_assert((int)MAX_WORKERS <= (int)MAX_SHARED_WORLDS, "totals have a bit for each");

const KeySpec key_specs[KEY_COUNT] = {SCENARIO_KEYS(KEY_SPEC)};

const char *key_unit(const char *path) {
    for (Key key = 0; key < KEY_COUNT; key++)
        if (text_equal(key_specs[key].path, path))
            return key_specs[key].unit;
    return "";
}

bool key_is_section(const char *path) {
    for (Key key = 0; key < KEY_COUNT; key++) {
        const char *known = key_specs[key].path;
        if (text_starts_with(known, path) && known[strlen(path)] == '.')
            return true;
    }
    return false;
}

static const char *last_word(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot ? dot + 1 : path;
}

Text key_describe_unknown(const char *path) {
    Text nearest = {""};
    size_t least = SIZE_MAX;
    for (Key key = 0; key < KEY_COUNT; key++) {
        // The key itself, then each section that holds it.
        Text known = text_format("%s", key_specs[key].path);
        for (char *end = strchr(known.text, '\0'); end; end = strrchr(known.text, '.')) {
            *end = '\0';
            // A word may be misspelt, or right but in the wrong section.
            const size_t misspelt = text_distance(path, known.text);
            const size_t misplaced = 2 * text_distance(last_word(path), last_word(known.text)) + 2;
            const size_t distance = misspelt < misplaced ? misspelt : misplaced;
            if (distance < least) {
                least = distance;
                nearest = known;
            }
        }
    }
    return text_format("unknown key '%.100s'; %s '%s'%s", path,
                       least <= 3 ? "did you mean" : "the nearest is", nearest.text,
                       least <= 3 ? "?" : "");
}
