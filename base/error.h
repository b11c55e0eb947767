// The one error convention: a function that can fail returns false (or NULL) and fills an Error.
// Only cli/ prints it.
#pragma once

#include <stdbool.h>

// The values are the program's exit statuses.
typedef enum {
    STATUS_OK = 0,
    STATUS_FAILED = 1,
    STATUS_WARN = 2,
    STATUS_USAGE = 64,
    STATUS_BAD_INPUT = 65,
    STATUS_UNAVAILABLE = 69,
    STATUS_INTERRUPTED = 130,
    STATUS_TERMINATED = 143,
} Status;

typedef struct {
    Status status;
    char message[1024]; // the place, the cause and the way out
} Error;

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

PRINTF_LIKE(3) void error_fill(Error *error, Status status, const char *format, ...);

// Fills `error` and yields false, for `return FAIL(error, status, format, ...)`.
#define FAIL(...) (error_fill(__VA_ARGS__), false)

// Puts "place: " before the message. Returns false.
bool error_locate(Error *error, const char *place);
