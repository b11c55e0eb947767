// Counts what is read and not modelled, under phrases in the plural.
#pragma once

#include "base/json.h"
#include "sim/sumo/attributes.h"

void omissions_add(json_t *omissions, const char *phrase, double count);

// `format` has one %s, for a name from a file. Past some dozens of phrases, new names share one.
void omissions_add_named(json_t *omissions, const char *format, const char *name);

// Counts the element, and skips it with its children.
void omissions_add_element(json_t *omissions, Element *element);

// Counts, as "OWNERS with NAME", each attribute that is not among the words of `known`: those that
// are read, and those that change no vehicle's motion.
void omissions_add_attributes(json_t *omissions, const Element *element, const char *owners,
                              const char *known);
