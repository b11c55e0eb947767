// history.csv: a row for each benchmark. Rows are only ever appended, in the order of the file's
// own header, so it may be saved from a spreadsheet with its columns moved or added to. The
// header gains the columns of a command's figures when the first one needs them.
#pragma once

#include "base/json.h"

// A list of objects, by heading; empty if there is no file yet. NULL for a file that is no history.
json_t *history_read(const char *path, Error *error);

bool history_append(const char *path, const json_t *row, Error *error);
