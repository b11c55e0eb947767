// Two columns of numbers from a CSV file: waypoints, or a speed profile.
//
// Cells are split at commas, semicolons, tabs or spaces. Titles, blank lines and `#` comments may
// come first, and the header may be a comment. Without a header there must be just two columns.
#pragma once

#include <stddef.h>

#include "base/error.h"

// Word lists, in lower case with a space on each side of every word. A header cell names the column
// if it has one of `names` and no word outside that and `extras`, so `x_mm` is never taken for
// metres.
typedef struct {
    const char *label;
    const char *names;
    const char *extras; // units and fillers
    const char *others; // units that it is not in, which put a file without a header in doubt
} Column;

typedef struct {
    double values[2];
    int line;
} Row;

typedef struct {
    Row *rows;
    size_t count;
} Table;

// Free `table->rows` even on failure.
bool table_read(const char *path, const Column columns[2], Table *table, Error *error);
