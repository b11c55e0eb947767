// An XML file, plain or gzipped, as a stream of elements.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/text.h"

enum { XML_DEEPEST = 16 };

typedef struct {
    const char *name;
    const char **attributes; // name, value, name, value, NULL; none at the element's end
    const char *content;     // at its end, the start of the text since the last tag
    const char *path;
    int32_t line, depth; // the root's depth is 0
    Error *error;
    bool is_skipped; // set at its start, to hear nothing of its children or its end
    bool is_located; // set on failure, if the error has a place in another file
    bool is_last;    // set at its start, to read no further
} Element;

// One that fails gives the cause, and xml_read puts the place before it.
typedef bool ElementHandler(void *context, Element *element);
bool xml_read(const char *path, ElementHandler *start, ElementHandler *end, void *context,
              Error *error);

#define REFUSE(element, ...) FAIL((element)->error, STATUS_BAD_INPUT, __VA_ARGS__)

// Puts "path:line: " before the message. Returns false.
bool xml_locate(Error *error, const char *path, int32_t line);

// The start of some text from a file, fit for a message.
Text xml_excerpt(const char *text);
