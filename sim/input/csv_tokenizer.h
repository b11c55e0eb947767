// A CSV file as a stream of lines, and a line as cells. It knows nothing of what they mean.
#pragma once

#include <csv.h>
#include <stddef.h>
#include <stdio.h>

#include "base/text.h"

// In the order in which to try them.
#define CSV_DELIMITERS ";\t, "

// Cells and bytes past these are not read.
enum { MAX_CELLS = 128, CELL_BYTES = 128, MAX_LINE_BYTES = 1 << 20 };

typedef struct {
    char *text;
    size_t length;
    int number;
    bool is_comment; // then `text` is past the '#'
    bool is_cut;     // it was longer
} Line;

Text line_quote(Line line);

typedef struct {
    const char *path;
    FILE *file;
    char *buffer;
    size_t bytes; // read so far
    Line line;    // the latest; its text is NULL at the end of the file
} CsvTokenizer;

// Close the tokenizer even on failure.
bool csv_tokenizer_open(CsvTokenizer *tokenizer, const char *path, Error *error);
void csv_tokenizer_close(CsvTokenizer *tokenizer);

// Moves on to a line that is neither blank nor a spreadsheet's empty row.
bool csv_tokenizer_advance(CsvTokenizer *tokenizer, Error *error);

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
bool cell_to_number(const char *cell, double *number);
