// Rows of CSV, from JSON objects and back into cells.
#pragma once

#include "base/json.h"

// The values under `keys` (NULL-terminated), or for a NULL row the keys themselves. Null is an
// empty cell. Text that a spreadsheet would run as a formula gets a leading apostrophe.
void csv_row_print(FILE *stream, const char *const *keys, const json_t *row);

// A list of the texts of a line's cells.
json_t *csv_row_split(const char *line);

// A cell's text before any quoting, for the caller to free; and that text as it stands in a row.
char *csv_cell_text(const json_t *value);
void csv_cell_print(FILE *stream, const char *text);

// Both of those, for the caller to free.
char *csv_cell_of(const char *text);
