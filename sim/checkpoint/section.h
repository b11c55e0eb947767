// What a checkpoint is made of: a line of JSON that says what follows, and then one frame of zstd.
#pragma once

#include "base/bytes.h"
#include "base/json.h"
#include "base/text.h"

typedef struct {
    json_t *head;
    const char *start, *frame, *end;
} Section;

// Takes `head`, which gains the size of the frame.
void section_append(Bytes *to, json_t *head, const void *data, size_t size);

// The one that begins at `start`, or false if no whole one does. The caller frees its head.
bool section_parse(const char *start, const char *end, Section *section);

static inline bool section_is(const Section *section, const char *kind) {
    return text_equal(json_get_text(section->head, "kind"), kind);
}

// With a NUL after the data, for the caller to free.
bool section_expand(const Section *section, Bytes *data, Error *error);
