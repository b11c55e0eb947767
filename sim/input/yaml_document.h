// Reads a YAML document. Aliases are expanded, `<<` is merged and repeated keys are refused, none
// of which libyaml does.
#pragma once

#include "sim/input/yaml_node.h"

// The nodes refer to `path` or `source`, which must outlive them. Free the root even on failure.
bool document_read(const char *path, YamlNode *root, Error *error);
bool document_parse_argument(const char *source, const char *text, YamlNode *root, Error *error);
