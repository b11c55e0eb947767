#include "sim/input/yaml_node.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"

enum { MOST_GRAFTED_KEYS = 10000 };

static char *text_copy(const char *text) {
    return text ? memory_required(strdup(text)) : NULL;
}

YamlNode yaml_node_copy(const YamlNode *node) {
    YamlNode copy = {node->kind,   text_copy(node->text), text_copy(node->key),
                     node->origin, node->key_origin,      .items = NULL};
    for (size_t i = 0; i < node->count; i++)
        APPEND(copy.items, copy.count) = yaml_node_copy(&node->items[i]);
    return copy;
}

void yaml_node_mark_inherited(YamlNode *node) {
    node->is_inherited = true;
    for (size_t i = 0; i < node->count; i++)
        yaml_node_mark_inherited(&node->items[i]);
}

// Keeps the node's place in its map.
static void node_replace(YamlNode *node, const YamlNode *value) {
    YamlNode copy = yaml_node_copy(value);
    free(copy.key);
    copy.key = node->key;
    copy.key_origin = node->key_origin;
    node->key = NULL;
    yaml_node_free(node);
    *node = copy;
}

// Adds a key that the map lacks, with no value yet.
static bool entry_add(YamlNode *map, const char *key, Origin origin, Error *error) {
    if (map->count >= MOST_GRAFTED_KEYS)
        return REFUSE(error, origin, "more than the limit of %d entries", MOST_GRAFTED_KEYS);
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it misses that node_replace renews the items
    APPEND(map->items, map->count) =
        (YamlNode){YAML_NULL, text_copy(""), text_copy(key), origin, .key_origin = origin};
    return true;
}

static bool leaf_graft(YamlNode *tree, const YamlNode *value, Error *error);

// A map's own keys differ, so until one is a path, an empty tree need not be searched for them.
static bool map_graft(YamlNode *tree, const YamlNode *map, Error *error) {
    if (tree->kind != YAML_MAP)
        node_replace(tree, &(YamlNode){YAML_MAP, .origin = map->origin});
    size_t i = 0;
    for (; i < map->count && tree->count == i && !strchr(map->items[i].key, '.'); i++)
        if (!entry_add(tree, map->items[i].key, map->items[i].key_origin, error) ||
            !leaf_graft(&tree->items[i], &map->items[i], error))
            return false;
    for (; i < map->count; i++)
        if (!yaml_node_graft(tree, map->items[i].key, map->items[i].key_origin, &map->items[i],
                             error))
            return false;
    return true;
}

static bool leaf_graft(YamlNode *tree, const YamlNode *value, Error *error) {
    if (value->kind == YAML_MAP)
        return map_graft(tree, value, error);
    if (tree->kind != YAML_NULL && tree->origin.line && !tree->is_inherited)
        return REFUSE(error, value->origin, "repeated key, first given on line %d",
                      tree->origin.line);
    node_replace(tree, value);
    return true;
}

bool yaml_node_graft(YamlNode *tree, const char *path, Origin origin, const YamlNode *value,
                     Error *error) {
    if (!path)
        return leaf_graft(tree, value, error);
    const char *dot = strchr(path, '.');
    const Text word = text_format("%.*s", (int)strcspn(path, "."), path);
    const char *rest = dot ? dot + 1 : NULL;
    if (tree->kind == YAML_LIST) {
        double index = 0;
        if (!text_to_number(word.text, &index) || !(index >= 0 && index < (double)tree->count) ||
            index != floor(index))
            return REFUSE(error, origin,
                          "there is no item '%.80s': the list has %zu, counted from 0", word.text,
                          tree->count);
        return yaml_node_graft(&tree->items[(size_t)index], rest, origin, value, error);
    }
    if (tree->kind != YAML_MAP)
        node_replace(tree, &(YamlNode){YAML_MAP, .origin = origin});
    size_t index = 0;
    while (index < tree->count && !text_equal(tree->items[index].key, word.text))
        index++;
    if (index == tree->count && !entry_add(tree, word.text, origin, error))
        return false;
    return yaml_node_graft(&tree->items[index], rest, origin, value, error);
}

bool yaml_node_expect_keys(const YamlNode *map, const char *what, const char *const *keys,
                           Error *error) {
    if (map->kind != YAML_MAP && !yaml_node_is_empty(map))
        return REFUSE(error, map->origin, "%s must be a map of keys, not %s", what,
                      yaml_node_describe(map).text);
    for (const YamlNode *entry = map->items; entry < map->items + map->count; entry++)
        if (entry->kind != YAML_NULL && text_index(keys, entry->key) < 0)
            return REFUSE(error, entry->key_origin, "%s has no '%.80s'; it has: %s", what,
                          entry->key, keys[0] ? text_list(keys).text : "none");
    return true;
}

const YamlNode *yaml_node_given(const YamlNode *map, const char *key) {
    const YamlNode *entry = map ? yaml_node_find(map, key) : NULL;
    return entry && entry->kind != YAML_NULL ? entry : NULL;
}

bool yaml_node_to_word(const YamlNode *node, const char *what, const char *const *words, int *index,
                       Error *error) {
    *index = node->kind == YAML_SCALAR ? text_index_any_case(words, node->text) : -1;
    return *index >= 0 || REFUSE(error, node->origin, "%s cannot be %s; choose from %s", what,
                                 yaml_node_describe(node).text, text_list(words).text);
}

void yaml_node_free(YamlNode *node) {
    for (size_t i = 0; i < node->count; i++)
        yaml_node_free(&node->items[i]);
    free(node->items);
    free(node->text);
    free(node->key);
    *node = (YamlNode){0};
}

const YamlNode *yaml_node_find(const YamlNode *map, const char *key) {
    for (size_t i = 0; map->kind == YAML_MAP && i < map->count; i++)
        if (text_equal(map->items[i].key, key))
            return &map->items[i];
    return NULL;
}

bool yaml_node_is_empty(const YamlNode *node) {
    return node->kind == YAML_NULL || (node->kind == YAML_SCALAR && !node->text[0]);
}

Text yaml_node_describe(const YamlNode *node) {
    if (yaml_node_is_empty(node))
        return text_format("nothing");
    if (node->kind == YAML_SCALAR)
        return text_format("'%.80s'", node->text);
    return node->kind == YAML_LIST ? text_format("a list of %zu", node->count)
                                   : text_format("a map");
}

Text origin_describe(Origin origin) {
    if (!origin.line)
        return text_format("%.400s", origin.source);
    if (!origin.column)
        return text_format("%.400s:%d", origin.source, origin.line);
    return text_format("%.400s:%d:%d", origin.source, origin.line, origin.column);
}

void origin_error_fill(Error *error, Origin origin, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    error->status = STATUS_BAD_INPUT;
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error_locate(error, origin_describe(origin).text);
}

bool yaml_node_to_number(const YamlNode *node, const char *what, Bounds bounds, double *number,
                         Error *error) {
    const char *text = node->kind == YAML_SCALAR ? node->text : "";
    const Text given = yaml_node_describe(node);
    const bool is_number = text_to_number(text, number);
    const char *dot = strchr(text, '.'); // YAML writes .inf and .nan
    if (is_number ? !isfinite(*number)
                  : dot && (strcasecmp(dot, ".inf") == 0 || strcasecmp(dot, ".nan") == 0))
        return REFUSE(error, node->origin, "%s must be finite, not %s", what, given.text);
    if (!is_number || (bounds.whole && *number != floor(*number)))
        return REFUSE(error, node->origin, "%s must be a %snumber, not %s%s", what,
                      bounds.whole ? "whole " : "", given.text,
                      strchr(text, ',') ? "; write numbers like 1234.5" : "");
    if (*number < bounds.least || *number > bounds.most)
        return REFUSE(error, node->origin, "%s must be from %.16g to %.16g, not %.80s", what,
                      bounds.least, bounds.most, text);
    *number += 0.0; // -0 becomes 0
    return true;
}

bool yaml_node_to_boolean(const YamlNode *node, const char *what, bool *truth, Error *error) {
    static const char *const truths[] = {"false", "true", "no", "yes", "off", "on", NULL};
    const int index = text_index_any_case(truths, node->kind == YAML_SCALAR ? node->text : "");
    *truth = index % 2 == 1;
    return index >= 0 || REFUSE(error, node->origin, "%s must be true or false, not %s", what,
                                yaml_node_describe(node).text);
}

bool yaml_node_to_numbers(const YamlNode *node, const char *shape, size_t count,
                          const Bounds *bounds, double *numbers, Error *error) {
    if (node->kind != YAML_LIST || node->count != count)
        return REFUSE(error, node->origin, "expected %s, not %s", shape,
                      yaml_node_describe(node).text);
    for (size_t i = 0; i < count; i++)
        if (!yaml_node_to_number(&node->items[i], text_format("value %zu of %s", i + 1, shape).text,
                                 bounds[i], &numbers[i], error))
            return false;
    return true;
}

json_t *yaml_node_to_json(const YamlNode *node) {
    double number = 0;
    if (node->kind == YAML_SCALAR)
        return text_to_number(node->text, &number) ? json_figure(number) : json_text(node->text);
    if (node->kind == YAML_NULL)
        return json_null();
    json_t *whole = node->kind == YAML_MAP ? json_object() : json_array();
    for (const YamlNode *item = node->items; item < node->items + node->count; item++) {
        if (node->kind == YAML_LIST)
            json_array_append_new(whole, yaml_node_to_json(item));
        else if (item->kind != YAML_NULL)
            json_object_set_new(whole, item->key, yaml_node_to_json(item));
    }
    return whole;
}
