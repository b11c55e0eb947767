// Two columns of numbers from a CSV file, in base units: waypoints, or a speed profile.
#pragma once

#include <stddef.h>

#include "base/json.h"
#include "sim/input/csv_heading.h"

// What is wanted of a file.
typedef struct {
    Quantity pairs[2][2]; // a later pair is read if the header lacks an earlier
    size_t pair_count;
    const char *key;  // the scenario's, with which the user can choose both columns
    size_t chosen[2]; // the places that it gives, from 1; 0 to go by the header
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
    Text readings[2];   // what was read as what
} Table;

#define NOTE(notes, ...) json_append_text(notes, text_format(__VA_ARGS__).text)

// `notes` gains what may have been misread. Free `table->rows` even on failure.
bool table_read(const char *path, const TableForm *form, Table *table, json_t *notes, Error *error);
