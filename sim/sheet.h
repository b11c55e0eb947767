// The text of a CSV file as lines, and a line as cells. It knows nothing of what they mean.
#pragma once

#include <csv.h>
#include <stddef.h>

#include "base/text.h"

// In the order in which to try them.
#define SHEET_DELIMITERS ";\t, "

// Cells and bytes past these are not read.
enum { MAX_CELLS = 128, CELL_BYTES = 64, MAX_LINE_BYTES = 1 << 20 };

typedef struct {
    const char *start;
    size_t length;
    int number;
    bool is_comment;  // then `start` is past the '#'
    const char *rest; // of the text
} Line;

// Moves on to a line that is neither blank nor a spreadsheet's empty row. Start with only `rest`.
bool line_next(Line *line);

Text line_quote(Line line);

typedef struct {
    struct csv_parser parser;
    char delimiter;
    size_t count; // up to the last that is not empty
    size_t seen;
    char texts[MAX_CELLS][CELL_BYTES];
} Cells;

void cells_open(Cells *cells);
void cells_close(Cells *cells);
void cells_split(Cells *cells, Line line, char delimiter);

// "" past the last.
const char *cells_text(const Cells *cells, size_t index);

// Whether those from `first` on are 0, 1 and so on, as when a program numbers columns.
bool cells_count_up(const Cells *cells, size_t first);

// With a decimal point or comma. `number` may be NULL.
bool cells_number(const Cells *cells, size_t index, double *number);
