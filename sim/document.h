// A YAML document as a tree whose nodes know where they were written. Aliases are expanded, `<<` is
// merged and repeated keys are refused, none of which libyaml does.
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "base/text.h"

typedef enum { YAML_NULL, YAML_SCALAR, YAML_LIST, YAML_MAP } NodeKind;

typedef struct {
    const char *source; // a file's path, or the command-line argument
    int line, column;   // from 1; 0 on the command line
} Origin;

typedef struct Node {
    NodeKind kind;
    char *text; // of a scalar; "" where a key has no value
    char *key;  // within a map
    Origin origin, key_origin;
    struct Node *items;
    size_t count;
} Node;

// The nodes refer to `path` or `source`, which must outlive them. Free the root even on failure.
bool document_read(const char *path, Node *root, Error *error);
bool document_parse_argument(const char *source, const char *text, Node *root, Error *error);
void node_free(Node *node);

const Node *node_find(const Node *map, const char *key);
bool node_is_empty(const Node *node);

// "a list", or a scalar in quotes.
Text node_describe(const Node *node);

// "studio.yaml:14:3"
Text origin_describe(Origin origin);

// Fills a bad-input error that starts with the origin.
PRINTF_LIKE(3) void origin_complain(Error *error, Origin origin, const char *format, ...);
#define REFUSE(...) (origin_complain(__VA_ARGS__), false)

typedef struct {
    double least, most;
    bool whole;
} Bounds;

// `what` names the value in the message.
bool node_to_number(const Node *node, const char *what, Bounds bounds, double *number,
                    Error *error);

// A list of exactly `count` numbers, of the form shown in `shape`.
bool node_to_numbers(const Node *node, const char *shape, size_t count, const Bounds *bounds,
                     double *numbers, Error *error);
