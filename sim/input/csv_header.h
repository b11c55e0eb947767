// What the cells of a header, and of a row of units under it, say of a table's columns.
#pragma once

#include "sim/input/csv_table.h"
#include "sim/input/csv_tokenizer.h"
#include "sim/input/yaml_node.h"

typedef struct {
    Quantity quantity;
    size_t index;
    const Measure *unit;      // NULL if the file states none
    char heading[CELL_BYTES]; // or ""
} Column;

typedef struct {
    char delimiter;
    size_t width;
    Column columns[MOST_COLUMNS]; // the pair, then the extras that the header names
    size_t extra_count;
    size_t nanoseconds_place; // of a ROS stamp's second column, from 1; or 0
    size_t topic_place;       // of the column that names each row's series, likewise
} Layout;

static inline const Column *layout_end(const Layout *layout) {
    return layout->columns + 2 + layout->extra_count;
}

typedef struct {
    const Quantity *pair; // of the form; NULL unless the cells name both, apart
    size_t indices[2];
    bool is_repeated; // another cell names one of them as well
    bool is_by_units; // as in "sec,mph"
} Naming;

Naming header_naming(const Cells *cells, const TableForm *form);

// Adds the form's extras to the layout. Fails if one that is needed is missing, or one is repeated.
bool header_find_extras(const Cells *cells, const TableForm *form, Origin origin, Layout *layout,
                        Error *error);

// Ends a message: ", or choose other columns with route.columns", if the form has such a key.
Text form_other_way(const TableForm *form);

// Says what header the form needs, as in "add a header that names ...".
Text form_header_advice(const TableForm *form);

// For columns whose places are known: their headings, and the units that these state.
void header_describe(const Cells *cells, const TableForm *form, Origin origin, Layout *layout,
                     json_t *notes);

// Whether each of the pair has a unit in this row, or nothing.
bool header_is_of_units(const Cells *cells, const Layout *layout);

// Fails if the row has anything else, or contradicts the header.
bool header_add_units(const Cells *cells, const TableForm *form, Origin origin, Layout *layout,
                      Error *error);

// Once all units are known. `origin` is the header's.
bool header_check_units(const Layout *layout, Origin origin, json_t *notes, Error *error);

// Notes that `text` may give a unit for a column that is read in its base unit.
void column_note_doubt(const Column *column, const char *text, Origin origin, json_t *notes);
