// A tree of YAML values that know where they were written, and the checks that name that place.
#pragma once

#include <stddef.h>

#include "base/json.h"
#include "base/text.h"

typedef enum { YAML_NULL, YAML_SCALAR, YAML_LIST, YAML_MAP } YamlNodeKind;

typedef struct {
    const char *source; // a file's path, or the command-line argument
    int line, column;   // from 1; 0 on the command line
} Origin;

typedef struct YamlNode {
    YamlNodeKind kind;
    char *text; // of a scalar; "" where a key has no value
    char *key;  // within a map
    Origin origin, key_origin;
    struct YamlNode *items;
    size_t count;
    bool is_inherited; // from an earlier source, so that to give it again is no repeat
} YamlNode;

void yaml_node_free(YamlNode *node);

YamlNode yaml_node_copy(const YamlNode *node);
void yaml_node_mark_inherited(YamlNode *node); // and all within it

// Puts a copy of `value` at a dotted path, or at the root for NULL. Maps are merged, and made where
// they are missing; a number picks an item of a list. `origin` is that of the path.
bool yaml_node_graft(YamlNode *tree, const char *path, Origin origin, const YamlNode *value,
                     Error *error);

const YamlNode *yaml_node_find(const YamlNode *map, const char *key);
// The same, unless its value is null. `map` may be NULL.
const YamlNode *yaml_node_given(const YamlNode *map, const char *key);
bool yaml_node_is_empty(const YamlNode *node);

// "a list", or a scalar in quotes.
Text yaml_node_describe(const YamlNode *node);

// "studio.yaml:14:3"
Text origin_describe(Origin origin);

// Fills a bad-input error that starts with the origin.
PRINTF_LIKE(3) void origin_error_fill(Error *error, Origin origin, const char *format, ...);
#define REFUSE(...) (origin_error_fill(__VA_ARGS__), false)

typedef struct {
    double least, most;
    bool whole;
} Bounds;

// `what` names the value in the message.
bool yaml_node_to_number(const YamlNode *node, const char *what, Bounds bounds, double *number,
                         Error *error);

bool yaml_node_to_boolean(const YamlNode *node, const char *what, bool *truth, Error *error);

// A list of exactly `count` numbers, of the form shown in `shape`.
bool yaml_node_to_numbers(const YamlNode *node, const char *shape, size_t count,
                          const Bounds *bounds, double *numbers, Error *error);

// Both lists are NULL-terminated.
bool yaml_node_to_word(const YamlNode *node, const char *what, const char *const *words, int *index,
                       Error *error);
bool yaml_node_expect_keys(const YamlNode *map, const char *what, const char *const *keys,
                           Error *error);

// A scalar that reads as a number becomes one.
json_t *yaml_node_to_json(const YamlNode *node);
