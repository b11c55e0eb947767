// A message as it is put together. It grows, and is reused.
#pragma once

#include <stddef.h>

#include "base/error.h"

typedef struct {
    char *bytes;
    size_t size, capacity;
} Bytes;

void bytes_append(Bytes *to, const void *bytes, size_t size);
void bytes_replace(Bytes *to, const void *bytes, size_t size);
PRINTF_LIKE(2) void bytes_print(Bytes *to, const char *format, ...); // appends, with no NUL
