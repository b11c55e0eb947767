// Two columns of numbers from a CSV file: waypoints, or a speed profile.
#pragma once

#include <stddef.h>

#include "base/text.h"

// Word lists, in lower case with a space on each side of every word. A header cell names the column
// if it has one of `names` and no word outside that and `extras`, so `x_mm` is never taken for
// metres.
typedef struct {
    const char *label;
    const char *names;
    const char *extras; // units and fillers
    const char *others; // units that it is not in, which put a file without a header in doubt
    const char *key;    // the scenario's, with which the user can choose both columns
    size_t chosen;      // the place that it gives this one, from 1; 0 to go by the header
} Column;

typedef struct {
    double values[2];
    int line;
} Row;

typedef struct {
    Row *rows;
    size_t count;
    Text note; // what may have been misread, or ""
} Table;

// Free `table->rows` even on failure.
bool table_read(const char *path, const Column columns[2], Table *table, Error *error);
