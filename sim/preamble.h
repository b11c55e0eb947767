// What stands above the numbers of a CSV file, and so which two columns to read.
//
// Titles, blank lines and `#` comments may come first, and the header may be a comment. Without a
// header there must be just two columns, unless the user has chosen them.
#pragma once

#include "sim/sheet.h"
#include "sim/table.h"

typedef struct {
    Line first_row;
    char delimiter;
    size_t indices[2], width;
    Text note; // what may have been misread, or ""
} Preamble;

// `cells` is for scratch.
bool preamble_read(const char *path, const char *text, const Column columns[2], Cells *cells,
                   Preamble *preamble, Error *error);
