// Lists of JSON objects as aligned text.
#pragma once

#include "base/json.h"
#include "monitor/metrics/metrics.h"

typedef struct {
    const char *heading;
    const char *key; // NULL for the row's process_label
    Unit unit;
    bool is_text; // then it is set to the left
} TextColumn;

// Of a list: "1, 2 and 5", or for many "1, 2, 3, 4, 5 and 20 more".
Text numbers_describe(const json_t *numbers);

// Under the key "metric", a metric's name stands with its label.
Text column_cell(const TextColumn *column, const json_t *row);
// Of its widest cell or its heading; 0 with nothing in any row.
int column_width(const TextColumn *column, const json_t *rows);

// Indented by two. A column with nothing in any row is left out.
void columns_print(FILE *stream, const TextColumn *columns, size_t count, const json_t *rows);

// The list under `key`, with a title, unless it is empty.
void section_print(const json_t *report, FILE *stream, const char *key, const char *title,
                   const TextColumn *columns, size_t count);

// How much of `text` goes on a line, which breaks at a space.
size_t line_length(const char *text, size_t width);

// Wraps at spaces, starting each line with `indent` spaces.
void paragraph_print(FILE *stream, int indent, const char *text);

// A live sample's processes.
enum { LIVE_COLUMN_COUNT = 11, LIVE_PEAK_COLUMN = 3 }; // only a city has the latter
extern const TextColumn live_columns[LIVE_COLUMN_COUNT];

// "worker 3", "launcher", or the name of a script or a command; on the host of rank 2, "worker
// 3@2".
Text process_label(const json_t *process);
