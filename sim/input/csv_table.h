// Columns of numbers from a CSV file, in base units: waypoints, a speed profile, or a car's log.
#pragma once

#include <stddef.h>

#include "base/json.h"
#include "sim/input/csv_heading.h"

enum { MOST_EXTRAS = 8, MOST_COLUMNS = 2 + MOST_EXTRAS };

// What is wanted of a file.
typedef struct {
    Quantity pairs[2][2]; // a later pair is read if the header lacks an earlier
    size_t pair_count;
    const char *key;  // the scenario's, with which the user can choose both columns; or NULL
    size_t chosen[2]; // the places that it gives, from 1; 0 to go by the header

    // A log has more columns than the pair, and only its times are in every row. The header must
    // name the first `needed_extras`.
    Quantity extras[MOST_EXTRAS];
    size_t extra_count, needed_extras;
    size_t most_rows; // 0 for as many as any file may have
} TableForm;

typedef struct {
    double values[2];
    int line;
} Row;

typedef struct {
    Row *rows;
    size_t count;
    bool is_geographic; // its values are longitude and latitude
    double epoch_s;     // the Unix time from which its times count; 0 if they are as written
    Text readings[MOST_COLUMNS];   // what was read as what: the pair, then the extras or ""
    double (*extras)[MOST_EXTRAS]; // of each row of a log; NaN where there is none
} Table;

#define NOTE(notes, ...) json_append_text(notes, text_format(__VA_ARGS__).text)

// `notes` gains what may have been misread. Free `table->rows`, and a log's `table->extras`, even
// on failure.
bool table_read(const char *path, const TableForm *form, Table *table, json_t *notes, Error *error);
