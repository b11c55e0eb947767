// What stands above the numbers of a CSV file, and so which columns to read, in what units.
//
// Titles, blank lines and `#` comments may come first. The header may be a comment, and may have a
// row of units under it. Without a header there must be just two columns, unless the user has
// chosen them.
#pragma once

#include "sim/input/csv_header.h"

// Leaves the tokenizer at its first row. `cells` is for scratch.
bool preamble_read(CsvTokenizer *tokenizer, const TableForm *form, Cells *cells, Layout *layout,
                   json_t *notes, Error *error);
