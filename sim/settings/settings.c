#include "sim/settings/settings.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"

enum { LONGEST_TEXT = 400 };

static YamlNode *document_add(Settings *settings) {
    YamlNode *root = memory_allocate(1, sizeof *root);
    APPEND(settings->sources.items, settings->sources.count) =
        (YamlNode){YAML_LIST, .items = root, .count = 1};
    return root;
}

static bool word_refuse(const KeySpec *spec, const YamlNode *node, Error *error) {
    return REFUSE(error, node->origin, "%s cannot be %s; choose from %s%s%s", spec->path,
                  yaml_node_describe(node).text,
                  spec->type == VALUE_NUMBER ? "a whole number, " : "", text_list(spec->words).text,
                  spec->other ? spec->other : "");
}

static bool value_parse(const KeySpec *spec, const YamlNode *node, json_t **value, Error *error) {
    const char *text = node->kind == YAML_SCALAR ? node->text : "";
    const int word = text_index_any_case(spec->words, text);
    double number = 0;
    if (word >= 0) {
        *value = json_string(spec->words[word]);
    } else if (spec->words && (spec->type == VALUE_WORD || !text_to_number(text, &number))) {
        return word_refuse(spec, node, error);
    } else if (spec->type == VALUE_NUMBER) {
        if (!yaml_node_to_number(node, spec->path, spec->bounds, &number, error))
            return false;
        *value = json_figure(number);
    } else if (spec->type == VALUE_BOOLEAN) {
        bool truth = false;
        if (!yaml_node_to_boolean(node, spec->path, &truth, error))
            return false;
        *value = json_boolean(truth);
    } else if (spec->type == VALUE_TEXT) {
        if (!text[0] || strlen(text) > LONGEST_TEXT)
            return REFUSE(error, node->origin, "%s must be text of 1 to %d bytes, not %s",
                          spec->path, LONGEST_TEXT, yaml_node_describe(node).text);
        *value = json_text(text);
    } else {
        *value = yaml_node_to_json(node);
    }
    return true;
}

static bool setting_store(Settings *settings, Key key, const YamlNode *node, int rank,
                          Error *error) {
    json_t *value = NULL;
    if (!value_parse(&key_specs[key], node, &value, error))
        return false;
    settings_drop(settings, key);
    settings->of[key] = (Setting){value, node, NULL, node->origin, rank};
    return true;
}

static void setting_reset(Settings *settings, Key key) {
    settings_drop(settings, key);
    if (!key_specs[key].usual)
        return;
    Error impossible;
    YamlNode *node = document_add(settings);
    if (document_parse_argument("default", key_specs[key].usual, node, &impossible))
        setting_store(settings, key, node, 0, &impossible);
}

// Null puts a key, or a whole section, back to its default.
static void path_reset(Settings *settings, const char *path) {
    for (Key key = 0; key < KEY_COUNT; key++) {
        const char *known = key_specs[key].path;
        if (text_starts_with(known, path) && strchr(".", known[strlen(path)]))
            setting_reset(settings, key);
    }
}

static bool path_assign(Settings *settings, const char *path, Origin key_origin,
                        const YamlNode *node, Error *error);

static bool map_assign(Settings *settings, const char *section, const YamlNode *map, Error *error) {
    for (const YamlNode *entry = map->items; entry < map->items + map->count; entry++) {
        const Text path = text_format("%s%s%s", section, section[0] ? "." : "", entry->key);
        if (!path_assign(settings, path.text, entry->key_origin, entry, error))
            return false;
    }
    return true;
}

// Its JSON waits for structures_finish, since a file may graft many times.
static bool structure_graft(Settings *settings, Key key, const char *within, Origin key_origin,
                            const YamlNode *node, Error *error) {
    Setting *setting = &settings->of[key];
    if (!setting->tree) {
        setting->tree = document_add(settings);
        if (setting->node)
            *setting->tree = yaml_node_copy(setting->node);
        else if (key_specs[key].type == VALUE_STRUCTURE)
            setting->tree->kind = YAML_LIST;
    }
    if (setting->rank < settings->rank)
        yaml_node_mark_inherited(setting->tree);
    json_decref(setting->value);
    *setting = (Setting){NULL, setting->tree, setting->tree, node->origin, settings->rank};
    return yaml_node_graft(setting->tree, within, key_origin, node, error);
}

static bool structures_finish(Settings *settings) {
    for (Setting *setting = settings->of; setting < settings->of + KEY_COUNT; setting++)
        if (setting->tree && !setting->value)
            setting->value = yaml_node_to_json(setting->tree);
    return true;
}

// The key that `path` is, or reaches into; KEY_COUNT if there is none.
static Key key_find(const char *path, const char **within) {
    for (Key key = 0; key < KEY_COUNT; key++) {
        if (!text_starts_with(path, key_specs[key].path))
            continue;
        const char *rest = path + strlen(key_specs[key].path);
        *within = *rest ? rest + 1 : NULL;
        if (!*rest || (*rest == '.' && key_specs[key].type >= VALUE_STRUCTURE))
            return key;
    }
    return KEY_COUNT;
}

static bool path_assign(Settings *settings, const char *path, Origin key_origin,
                        const YamlNode *node, Error *error) {
    const bool is_section = key_is_section(path);
    if (node->kind == YAML_MAP && node->count && is_section)
        return map_assign(settings, path, node, error);
    const char *within = NULL;
    const Key key = key_find(path, &within);
    if (key == KEY_COUNT && !is_section)
        return REFUSE(error, key_origin, "%s", key_describe_unknown(path).text);
    if (key < KEY_COUNT && (within || (key_specs[key].type == VALUE_MAP && node->kind == YAML_MAP)))
        return structure_graft(settings, key, within, key_origin, node, error);
    if (key < KEY_COUNT && settings->of[key].rank == settings->rank)
        return REFUSE(error, key_origin, "repeated key '%s', first given on line %d", path,
                      settings->of[key].origin.line);
    if (node->kind == YAML_NULL)
        path_reset(settings, path);
    else if (key < KEY_COUNT)
        return setting_store(settings, key, node, settings->rank, error);
    return node->kind == YAML_MAP || yaml_node_is_empty(node) ||
           REFUSE(error, node->origin, "'%s' is a section of keys, and cannot be %s", path,
                  yaml_node_describe(node).text);
}

static bool is_of_sumo(const char *path) {
    static const char *const endings[] = {".sumocfg", ".sumocfg.gz", ".sumo.cfg", ".xml",
                                          ".xml.gz"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (strlen(path) >= strlen(endings[i]) &&
            strcasecmp(path + strlen(path) - strlen(endings[i]), endings[i]) == 0)
            return true;
    return false;
}

static bool city_assign(Settings *settings, const char *path, YamlNode *node, Error *error) {
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    *node = (YamlNode){YAML_SCALAR, memory_required(strdup(path)), .origin.source = path};
    settings_derive(settings, KEY_NAME,
                    json_text(text_format("%.*s", (int)strcspn(name + 1, ".") + 1, name).text),
                    "the file's name");
    return setting_store(settings, KEY_NETWORK_FILE, node, settings->rank, error);
}

bool settings_read(Settings *settings, const char *path, Error *error) {
    *settings = (Settings){.path = path ? path : "scenario", .rank = 1};
    for (Key key = 0; key < KEY_COUNT; key++)
        setting_reset(settings, key);
    YamlNode *root = document_add(settings);
    if (path && is_of_sumo(path))
        return city_assign(settings, path, root, error);
    if (path && !document_read(path, root, error))
        return false;
    if (root->kind != YAML_MAP && !yaml_node_is_empty(root))
        return REFUSE(error, root->origin, "a scenario is lines of 'key: value', not %s",
                      yaml_node_describe(root).text);
    return map_assign(settings, "", root, error) && structures_finish(settings);
}

Settings settings_fork(const Settings *settings) {
    Settings fork = *settings;
    fork.sources = (YamlNode){0};
    for (Key key = 0; key < KEY_COUNT; key++) {
        json_incref(fork.of[key].value);
        fork.of[key].tree = NULL;
    }
    return fork;
}

bool settings_assign(Settings *settings, const char *path, Origin origin, const YamlNode *node,
                     Error *error) {
    settings->rank++;
    return path_assign(settings, path, origin, node, error) && structures_finish(settings);
}

bool settings_override(Settings *settings, const char *source, const char *assignment,
                       Error *error) {
    const Origin origin = {.source = source};
    const char *equals = strchr(assignment, '=');
    if (!equals || equals == assignment)
        return FAIL(error, STATUS_USAGE, "%s: expected KEY=VALUE, such as fleet.vehicles=8",
                    source);
    const Text path = text_format("%.*s", (int)(equals - assignment), assignment);
    YamlNode *root = document_add(settings);
    return document_parse_argument(source, equals + 1, root, error) &&
           settings_assign(settings, path.text, origin, root, error);
}

void settings_free(Settings *settings) {
    for (Key key = 0; key < KEY_COUNT; key++)
        settings_drop(settings, key);
    yaml_node_free(&settings->sources);
    *settings = (Settings){0};
}

void settings_derive(Settings *settings, Key key, json_t *value, const char *reason) {
    if (settings_given(settings, key)) {
        json_decref(value);
        return;
    }
    settings_drop(settings, key);
    settings->of[key] = (Setting){.value = value, .origin.source = reason};
}

void settings_complete(Settings *settings, Key key, json_t *value) {
    json_decref(settings->of[key].value);
    settings->of[key].value = value;
}

void settings_drop(Settings *settings, Key key) {
    json_decref(settings->of[key].value);
    settings->of[key] = (Setting){0};
}

bool settings_given(const Settings *settings, Key key) {
    return settings->of[key].rank > 0;
}

double settings_number(const Settings *settings, Key key) {
    const json_t *value = settings->of[key].value;
    return json_is_number(value) ? json_number_value(value) : NAN;
}

bool settings_is_true(const Settings *settings, Key key) {
    return json_is_true(settings->of[key].value);
}

const char *settings_text(const Settings *settings, Key key) {
    const json_t *value = settings->of[key].value;
    return json_is_string(value) ? json_string_value(value) : "";
}

int settings_word(const Settings *settings, Key key) {
    return text_index_any_case(key_specs[key].words, settings_text(settings, key));
}

Path settings_path(const Settings *settings, Key key) {
    return settings_path_of(settings, settings->of[key].node);
}

Path settings_path_of(const Settings *settings, const YamlNode *node) {
    return path_join(node->origin.line ? path_folder(settings->path).text : ".", node->text);
}

Origin settings_blame(const Settings *settings, const Key *keys, size_t count) {
    Setting latest = {.origin.source = settings->path};
    for (size_t i = 0; i < count; i++)
        if (settings->of[keys[i]].rank > latest.rank)
            latest = settings->of[keys[i]];
    return latest.origin;
}

json_t *settings_to_json(const Settings *settings) {
    json_t *root = json_object();
    for (Key key = 0; key < KEY_COUNT; key++)
        if (settings->of[key].value)
            json_set_at_path(root, key_specs[key].path, json_incref(settings->of[key].value));
    return root;
}
