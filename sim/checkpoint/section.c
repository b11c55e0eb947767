#include "sim/checkpoint/section.h"

#include <stdlib.h>
#include <string.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/memory.h"

enum { LEVEL = 1, MOST_RATIO = ZSTD_BLOCKSIZE_MAX / 4 }; // a block takes four bytes or more

void section_append(Bytes *to, json_t *head, const void *data, size_t size) {
    const size_t most = ZSTD_compressBound(size);
    char *frame = memory_required(malloc(most));
    const size_t packed = ZSTD_compress(frame, most, data, size, LEVEL);
    memory_required(ZSTD_isError(packed) ? NULL : frame); // nothing else can fail
    json_set_figure(head, "bytes", (double)packed);
    char *line = memory_required(json_dumps(head, JSON_COMPACT));
    bytes_append(to, line, strlen(line));
    bytes_append(to, "\n", 1);
    bytes_append(to, frame, packed);
    free(line);
    free(frame);
    json_decref(head);
}

bool section_parse(const char *start, const char *end, Section *section) {
    const char *newline = memchr(start, '\n', (size_t)(end - start));
    json_t *head = newline ? json_loadb(start, (size_t)(newline - start), 0, NULL) : NULL;
    const json_int_t size = json_integer_value(json_object_get(head, "bytes"));
    if (size <= 0 || size >= end - newline) {
        json_decref(head);
        return false;
    }
    *section = (Section){head, start, newline + 1, newline + 1 + size};
    return true;
}

bool section_expand(const Section *section, Bytes *data, Error *error) {
    const size_t packed = (size_t)(section->end - section->frame);
    const size_t size = ZSTD_getFrameContentSize(section->frame, packed);
    const bool is_known = size / MOST_RATIO <= packed; // which the codes of errors fail too
    *data = (Bytes){memory_allocate(1, is_known ? size + 1 : 1), .size = is_known ? size : 0};
    const size_t expanded =
        is_known ? ZSTD_decompress(data->bytes, size, section->frame, packed) : 0;
    if (ZSTD_getErrorCode(expanded) == ZSTD_error_memory_allocation)
        memory_required(NULL);
    return (is_known && expanded == size) ||
           FAIL(error, STATUS_BAD_INPUT, "the checkpoint's section '%s' cannot be decompressed",
                json_get_text(section->head, "kind"));
}
