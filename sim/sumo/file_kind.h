// Which of SUMO's files an XML file is, by its root.
#pragma once

#include "sim/sumo/attributes.h"

// Files of routes and additional files may have any root, and so are FILE_OTHER.
typedef enum { FILE_CONFIGURATION, FILE_NETWORK, FILE_OTHER } FileKind;

FileKind file_kind(const Element *root);

// Refuses a file of another kind, and those that netconvert must first turn into a network.
bool file_kind_check(const Element *root, FileKind wanted);
