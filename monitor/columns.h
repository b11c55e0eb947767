// Lists of JSON objects as aligned text.
#pragma once

#include "base/json.h"
#include "monitor/metrics.h"

typedef struct {
    const char *heading;
    const char *key; // NULL for the row's process_label
    Unit unit;
    bool is_text; // then it is set to the left
} TextColumn;

Text column_cell(const TextColumn *column, const json_t *row);

// Indented by two. A column with nothing in any row is left out.
void columns_print(FILE *stream, const TextColumn *columns, size_t count, const json_t *rows);

// Wraps at spaces, starting each line with `indent` spaces.
void paragraph_print(FILE *stream, int indent, const char *text);

// "worker 3", "launcher", or the name of any other process.
Text process_label(const json_t *process);
