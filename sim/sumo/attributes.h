// The values of an element's attributes, as SUMO writes them.
#pragma once

#include "sim/sumo/xml.h"

#define SPACES " \t\r\n"

bool element_is(const Element *element, const char *name);
const char *element_text(const Element *element, const char *name);                // NULL if absent
bool element_require(const Element *element, const char *name, const char **text); // and not empty

typedef struct {
    double least, most;
} Range;

#define LATEST_TIME_S 1e10

// Each leaves the value as it is if the attribute is absent. A time is seconds, h:m:s or d:h:m:s,
// and is rounded to the millisecond, as in SUMO.
bool element_number(const Element *element, const char *name, Range range, double *value);
bool element_integer(const Element *element, const char *name, Range range, int32_t *value);
bool element_time(const Element *element, const char *name, Range range, double *value_s);
bool element_flag(const Element *element, const char *name, bool *value);

// Reads "function(a, b, ...)", and returns how many numbers there are; 0 if it is anything else.
int call_read(const char *text, const char *function, double *numbers, int most);

// Takes the next word off a list that is separated by spaces. A word too long for a Text is cut
// short, and is then still longer than any id.
bool word_next(const char **list, Text *word);
bool words_have(const char *list, const char *word);
