#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_fill(Error *error, Status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    error->status = status;
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

bool error_locate(Error *error, const char *place) {
    const Error cause = *error;
    return FAIL(error, cause.status, "%s: %s", place, cause.message);
}
