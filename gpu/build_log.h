// What a driver's compiler said, in the user's terms.
#pragma once

#include "base/text.h"

// With a digit, it ends the names that are a controller file's own. Messages leave it out.
#define FILE_SUFFIX "_of_file"

// `log` with each place as the file and line that `source` gives it. For the caller to free.
char *build_log_translate(const char *log, const char *source);

Text build_log_first_error(const char *log);

// All of it, to standard error. An Error holds only one line.
void build_log_print(const char *log);
