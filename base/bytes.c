#include "base/bytes.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static void room_make(Bytes *to, size_t size) {
    if (to->size + size > to->capacity) {
        to->capacity = 2 * (to->size + size);
        to->bytes = memory_required(realloc(to->bytes, to->capacity));
    }
}

void bytes_append(Bytes *to, const void *bytes, size_t size) {
    room_make(to, size);
    if (size)
        memcpy(to->bytes + to->size, bytes, size);
    to->size += size;
}

void bytes_replace(Bytes *to, const void *bytes, size_t size) {
    to->size = 0;
    bytes_append(to, bytes, size);
}

void bytes_print(Bytes *to, const char *format, ...) {
    size_t size = 0;
    do { // twice if it did not fit
        room_make(to, size + 1);
        va_list arguments;
        va_start(arguments, format);
        size = (size_t)vsnprintf(to->bytes + to->size, to->capacity - to->size, format, arguments);
        va_end(arguments);
    } while (to->size + size >= to->capacity);
    to->size += size;
}
