#include "sim/settings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"

enum { LONGEST_TEXT = 400 };

static Node *document_add(Settings *settings) {
    Node *root = memory_allocate(1, sizeof *root);
    APPEND(settings->sources.items, settings->sources.count) =
        (Node){YAML_LIST, .items = root, .count = 1};
    return root;
}

static json_t *structure_to_json(const Node *node) {
    double number = 0;
    if (node->kind == YAML_SCALAR)
        return text_to_number(node->text, &number) ? json_figure(number) : json_text(node->text);
    json_t *list = json_array();
    for (size_t i = 0; i < node->count; i++)
        json_array_append_new(list, structure_to_json(&node->items[i]));
    return list;
}

static int word_index(const char *const *words, const char *text) {
    for (int i = 0; words && words[i]; i++)
        if (strcasecmp(words[i], text) == 0)
            return i;
    return -1;
}

static bool word_refuse(const KeySpec *spec, const Node *node, Error *error) {
    const char *text = node->kind == YAML_SCALAR ? node->text : "";
    const bool unbuilt = spec->unbuilt && strstr(spec->unbuilt, text_format(" %s ", text).text);
    Text choices = text_format("%s", spec->type == VALUE_NUMBER ? "a whole number, " : "");
    for (size_t i = 0; spec->words[i]; i++)
        text_append(&choices, "%s%s", i ? ", " : "", spec->words[i]);
    if (unbuilt)
        return REFUSE(error, node->origin,
                      "%s '%s' is not available in this version; choose from %s", spec->path, text,
                      choices.text);
    return REFUSE(error, node->origin, "%s cannot be %s; choose from %s", spec->path,
                  node_describe(node).text, choices.text);
}

static bool value_parse(const KeySpec *spec, const Node *node, json_t **value, Error *error) {
    static const char *const truths[] = {"false", "true", "no", "yes", "off", "on", NULL};
    const char *text = node->kind == YAML_SCALAR ? node->text : "";
    const int word = word_index(spec->words, text);
    double number = 0;
    if (word >= 0) {
        *value = json_string(spec->words[word]);
    } else if (spec->words && (spec->type == VALUE_WORD || !text_to_number(text, &number))) {
        return word_refuse(spec, node, error);
    } else if (spec->type == VALUE_NUMBER) {
        if (!node_to_number(node, spec->path, spec->bounds, &number, error))
            return false;
        *value = json_figure(number);
    } else if (spec->type == VALUE_BOOLEAN) {
        if (word_index(truths, text) < 0)
            return REFUSE(error, node->origin, "%s must be true or false, not %s", spec->path,
                          node_describe(node).text);
        *value = json_boolean(word_index(truths, text) % 2);
    } else if (spec->type == VALUE_TEXT) {
        if (!text[0] || strlen(text) > LONGEST_TEXT)
            return REFUSE(error, node->origin, "%s must be text of 1 to %d bytes, not %s",
                          spec->path, LONGEST_TEXT, node_describe(node).text);
        *value = json_text(text);
    } else {
        *value = structure_to_json(node);
    }
    return true;
}

static bool setting_store(Settings *settings, Key key, const Node *node, int rank, Error *error) {
    json_t *value = NULL;
    if (!value_parse(&key_specs[key], node, &value, error))
        return false;
    settings_drop(settings, key);
    settings->of[key] = (Setting){value, node, node->origin, rank};
    return true;
}

static void setting_reset(Settings *settings, Key key) {
    settings_drop(settings, key);
    if (!key_specs[key].usual)
        return;
    Error impossible;
    Node *node = document_add(settings);
    if (document_parse_argument("default", key_specs[key].usual, node, &impossible))
        setting_store(settings, key, node, 0, &impossible);
}

// Null puts a key, or a whole section, back to its default.
static void path_reset(Settings *settings, const char *path) {
    for (Key key = 0; key < KEY_COUNT; key++) {
        const char *known = key_specs[key].path;
        if (known && text_starts_with(known, path) && strchr(".", known[strlen(path)]))
            setting_reset(settings, key);
    }
}

static bool path_assign(Settings *settings, const char *path, Origin key_origin, const Node *node,
                        Error *error);

static bool map_assign(Settings *settings, const char *section, const Node *map, Error *error) {
    for (const Node *entry = map->items; entry < map->items + map->count; entry++) {
        const Text path = text_format("%s%s%s", section, section[0] ? "." : "", entry->key);
        if (!path_assign(settings, path.text, entry->key_origin, entry, error))
            return false;
    }
    return true;
}

static bool path_assign(Settings *settings, const char *path, Origin key_origin, const Node *node,
                        Error *error) {
    const bool is_section = key_is_section(path);
    if (node->kind == YAML_MAP && node->count && (is_section || node_find(node, "file")))
        return map_assign(settings, path, node, error);
    bool is_key = false;
    for (Key key = 0; key < KEY_COUNT; key++) { // controllers may share the name of a gain
        if (!key_specs[key].path || !text_equal(key_specs[key].path, path))
            continue;
        is_key = true;
        if (settings->of[key].rank == settings->rank)
            return REFUSE(error, key_origin, "repeated key '%s', first given on line %d", path,
                          settings->of[key].origin.line);
        if (node->kind != YAML_NULL && !setting_store(settings, key, node, settings->rank, error))
            return false;
    }
    if (!is_key && !is_section)
        return REFUSE(error, key_origin, "%s", key_describe_unknown(path).text);
    if (node->kind == YAML_NULL)
        path_reset(settings, path);
    return is_key || node->kind == YAML_MAP || node_is_empty(node) ||
           REFUSE(error, node->origin, "'%s' is a section of keys, and cannot be %s", path,
                  node_describe(node).text);
}

bool settings_read(Settings *settings, const char *path, Error *error) {
    *settings = (Settings){.path = path ? path : "scenario", .rank = 1};
    for (Key key = 0; key < KEY_COUNT; key++)
        setting_reset(settings, key);
    Node *root = document_add(settings);
    if (path && !document_read(path, root, error))
        return false;
    if (root->kind != YAML_MAP && !node_is_empty(root))
        return REFUSE(error, root->origin, "a scenario is lines of 'key: value', not %s",
                      node_describe(root).text);
    return map_assign(settings, "", root, error);
}

bool settings_override(Settings *settings, const char *source, const char *assignment,
                       Error *error) {
    const Origin origin = {.source = source};
    const char *equals = strchr(assignment, '=');
    if (!equals || equals == assignment)
        return FAIL(error, STATUS_USAGE, "%s: expected KEY=VALUE, such as fleet.vehicles=8",
                    source);
    const Text path = text_format("%.*s", (int)(equals - assignment), assignment);
    Node *root = document_add(settings);
    settings->rank++;
    return document_parse_argument(source, equals + 1, root, error) &&
           path_assign(settings, path.text, origin, root, error);
}

void settings_free(Settings *settings) {
    for (Key key = 0; key < KEY_COUNT; key++)
        settings_drop(settings, key);
    node_free(&settings->sources);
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

const char *settings_text(const Settings *settings, Key key) {
    const json_t *value = settings->of[key].value;
    return json_is_string(value) ? json_string_value(value) : "";
}

int settings_word(const Settings *settings, Key key) {
    return word_index(key_specs[key].words, settings_text(settings, key));
}

Path settings_path(const Settings *settings, Key key) {
    const Setting *setting = &settings->of[key];
    return path_join(setting->origin.line ? path_folder(settings->path).text : ".",
                     setting->node->text);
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
    for (Key key = 0; key < KEY_COUNT; key++) {
        if (!settings->of[key].value)
            continue;
        json_t *section = root;
        const char *word = key_specs[key].path;
        for (const char *dot = strchr(word, '.'); dot; word = dot + 1, dot = strchr(word, '.')) {
            const size_t length = (size_t)(dot - word);
            if (!json_object_getn(section, word, length))
                json_object_setn_new(section, word, length, json_object());
            section = json_object_getn(section, word, length);
        }
        json_object_set(section, word, settings->of[key].value);
    }
    return root;
}
