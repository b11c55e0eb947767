#include "sim/input/yaml_document.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <yaml.h>

#include "base/file.h"
#include "base/memory.h"

enum {
    MAX_BYTES = 4 << 20,
    MAX_DEPTH = 32,
    MAX_NODES = 500000,
    MAX_ANCHORS = 1000,
    MAX_EXPANDED_BYTES = 4 * MAX_BYTES
};

typedef struct {
    const char *source;
    bool is_file;
    const char *text;
    size_t size;
    yaml_document_t document;
    size_t nodes, expanded_bytes;
    Error *error;
} Reader;

static Origin origin_at(const Reader *reader, yaml_mark_t mark) {
    if (!reader->is_file)
        return (Origin){.source = reader->source};
    return (Origin){reader->source, (int)mark.line + 1, (int)mark.column + 1};
}

static bool syntax_refuse(const Reader *reader, const yaml_parser_t *parser) {
    if (parser->error == YAML_MEMORY_ERROR)
        memory_required(NULL);
    yaml_mark_t mark = parser->problem_mark;
    const char *advice = "";
    if (parser->error == YAML_READER_ERROR) { // it has only an offset
        advice = "; save the file as UTF-8";
        for (size_t at = 0; at < parser->problem_offset && at < reader->size; at++) {
            mark.line += reader->text[at] == '\n';
            mark.column = reader->text[at] == '\n' ? 0 : mark.column + 1;
        }
    } else if (strstr(reader->text, "\xC2\xA0")) {
        advice = "; the file has a no-break space, which YAML does not take for a space";
    } else if (strstr(reader->text, "\n\t")) {
        advice = "; indent with spaces, not tabs";
    }
    return REFUSE(reader->error, origin_at(reader, mark), "not valid YAML: %s%s",
                  parser->problem ? parser->problem : "out of memory", advice);
}

static void parser_open(yaml_parser_t *parser, const Reader *reader) {
    if (!yaml_parser_initialize(parser))
        memory_required(NULL);
    yaml_parser_set_input_string(parser, (const unsigned char *)reader->text, reader->size);
}

static bool event_has_anchor(const yaml_event_t *event) {
    return (event->type == YAML_SCALAR_EVENT && event->data.scalar.anchor) ||
           (event->type == YAML_SEQUENCE_START_EVENT && event->data.sequence_start.anchor) ||
           (event->type == YAML_MAPPING_START_EVENT && event->data.mapping_start.anchor);
}

static bool size_refuse(const Reader *reader, Origin origin) {
    return REFUSE(reader->error, origin,
                  "more than the limit of %d values or %d MiB, once aliases are expanded",
                  MAX_NODES, MAX_EXPANDED_BYTES >> 20);
}

// libyaml's loader is quadratic in nesting and in anchors, and takes much memory for each value, so
// a first pass holds all three to a limit.
static bool shape_check(const Reader *reader) {
    yaml_parser_t parser;
    parser_open(&parser, reader);
    int depth = 0;
    int anchors = 0;
    int documents = 0;
    int values = 0;
    bool ok = true;
    for (bool ended = false; ok && !ended;) {
        yaml_event_t event;
        if (!yaml_parser_parse(&parser, &event)) {
            ok = syntax_refuse(reader, &parser);
            break;
        }
        const Origin origin = origin_at(reader, event.start_mark);
        const bool opens =
            event.type == YAML_SEQUENCE_START_EVENT || event.type == YAML_MAPPING_START_EVENT;
        values += documents == 1 &&
                  (opens || event.type == YAML_SCALAR_EVENT || event.type == YAML_ALIAS_EVENT);
        depth += opens;
        depth -= event.type == YAML_SEQUENCE_END_EVENT || event.type == YAML_MAPPING_END_EVENT;
        anchors += event_has_anchor(&event);
        documents += event.type == YAML_DOCUMENT_START_EVENT;
        ended = event.type == YAML_STREAM_END_EVENT;
        const bool is_empty = event.type == YAML_SCALAR_EVENT && !event.data.scalar.length;
        const bool has_content = depth > 0 || (event.type == YAML_SCALAR_EVENT && !is_empty);
        yaml_event_delete(&event);
        if (depth > MAX_DEPTH)
            ok = REFUSE(reader->error, origin, "nested deeper than the limit of %d", MAX_DEPTH);
        else if (anchors > MAX_ANCHORS)
            ok = REFUSE(reader->error, origin, "more than the limit of %d anchors", MAX_ANCHORS);
        else if (values > MAX_NODES)
            ok = size_refuse(reader, origin);
        else if (documents > 1 && has_content)
            ok = REFUSE(reader->error, origin, "a second YAML document; remove the '---' above");
    }
    yaml_parser_delete(&parser);
    return ok;
}

static bool node_convert(Reader *reader, int id, int depth, YamlNode *node);

static bool scalar_convert(Reader *reader, const yaml_node_t *scalar, YamlNode *node) {
    const char *text = (const char *)scalar->data.scalar.value;
    const bool plain = scalar->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    const bool is_null = plain && (text_equal(text, "~") || strcasecmp(text, "null") == 0);
    node->kind = is_null ? YAML_NULL : YAML_SCALAR;
    node->text = memory_required(strdup(text));
    reader->expanded_bytes += scalar->data.scalar.length;
    return strlen(text) == scalar->data.scalar.length ||
           REFUSE(reader->error, node->origin, "text holds a NUL character");
}

// Moves to `map` the entries of `source` whose keys it lacks.
static bool map_merge(Reader *reader, YamlNode *map, json_t *keys, YamlNode *source) {
    if (source->kind == YAML_LIST) {
        for (size_t i = 0; i < source->count; i++)
            if (!map_merge(reader, map, keys, &source->items[i]))
                return false;
        return true;
    }
    if (source->kind != YAML_MAP)
        return REFUSE(reader->error, source->origin, "'<<' merges a map, or a list of maps");
    for (size_t i = 0; i < source->count; i++) {
        if (json_object_get(keys, source->items[i].key))
            continue;
        json_object_set_new(keys, source->items[i].key, json_null());
        APPEND(map->items, map->count) = source->items[i];
        source->items[i] = (YamlNode){0};
    }
    return true;
}

static bool entry_convert(Reader *reader, yaml_node_pair_t pair, int depth, json_t *keys,
                          YamlNode *entry) {
    YamlNode key = {0};
    bool ok = node_convert(reader, pair.key, depth, &key) &&
              node_convert(reader, pair.value, depth, entry);
    const json_t *first = ok && key.text ? json_object_get(keys, key.text) : NULL;
    if (ok && !key.text)
        ok = REFUSE(reader->error, key.origin, "a key must be a word, not %s",
                    yaml_node_describe(&key).text);
    else if (first)
        ok = REFUSE(reader->error, key.origin, "repeated key '%.80s', first given on line %d",
                    key.text, (int)json_integer_value(first));
    else if (ok)
        json_object_set_new(keys, key.text, json_integer(key.origin.line));
    entry->key = key.text;
    entry->key_origin = key.origin;
    key.text = NULL;
    yaml_node_free(&key);
    return ok;
}

static bool map_convert(Reader *reader, const yaml_node_t *map, int depth, YamlNode *node) {
    json_t *keys = json_object(); // to the line of each
    YamlNode merged = {0};
    bool ok = true;
    for (const yaml_node_pair_t *pair = map->data.mapping.pairs.start;
         ok && pair < map->data.mapping.pairs.top; pair++) {
        YamlNode entry = {0};
        ok = entry_convert(reader, *pair, depth + 1, keys, &entry);
        if (ok && text_equal(entry.key, "<<") && !merged.key)
            merged = entry;
        else
            APPEND(node->items, node->count) = entry;
    }
    ok = ok && (!merged.key || map_merge(reader, node, keys, &merged));
    yaml_node_free(&merged);
    json_decref(keys);
    return ok;
}

static bool node_convert(Reader *reader, int id, int depth, YamlNode *node) {
    const yaml_node_t *source = yaml_document_get_node(&reader->document, id);
    node->origin = origin_at(reader, source->start_mark);
    if (depth > MAX_DEPTH)
        return REFUSE(reader->error, node->origin, "an alias contains itself, or nests too deep");
    if (++reader->nodes > MAX_NODES || reader->expanded_bytes > MAX_EXPANDED_BYTES)
        return size_refuse(reader, node->origin);
    if (source->type == YAML_SCALAR_NODE)
        return scalar_convert(reader, source, node);
    node->kind = source->type == YAML_MAPPING_NODE ? YAML_MAP : YAML_LIST;
    if (node->kind == YAML_MAP)
        return map_convert(reader, source, depth, node);
    for (const yaml_node_item_t *item = source->data.sequence.items.start;
         item < source->data.sequence.items.top; item++) {
        APPEND(node->items, node->count) = (YamlNode){0};
        if (!node_convert(reader, *item, depth + 1, &node->items[node->count - 1]))
            return false;
    }
    return true;
}

static bool document_parse(Reader *reader, YamlNode *root) {
    *root = (YamlNode){.origin = origin_at(reader, (yaml_mark_t){0})};
    if (!shape_check(reader))
        return false;
    yaml_parser_t parser;
    parser_open(&parser, reader);
    bool ok = yaml_parser_load(&parser, &reader->document) || syntax_refuse(reader, &parser);
    yaml_parser_delete(&parser);
    if (!ok)
        return false;
    if (yaml_document_get_root_node(&reader->document))
        ok = node_convert(reader, 1, 0, root);
    else
        *root = (YamlNode){YAML_SCALAR, .text = memory_allocate(1, 1), .origin = root->origin};
    yaml_document_delete(&reader->document);
    return ok;
}

bool document_read(const char *path, YamlNode *root, Error *error) {
    Reader reader = {.source = path, .is_file = true, .error = error};
    char *text = file_read_text(path, MAX_BYTES, &reader.size, error);
    reader.text = text;
    *root = (YamlNode){0};
    const bool ok = text && document_parse(&reader, root);
    free(text);
    return ok;
}

bool document_parse_argument(const char *source, const char *text, YamlNode *root, Error *error) {
    Reader reader = {.source = source, .text = text, .size = strlen(text), .error = error};
    return document_parse(&reader, root);
}
