#include "sim/sumo/xml.h"

#include <errno.h>
#include <expat.h>
#include <math.h>
#include <string.h>
#include <zlib.h>

#include "base/file.h"
#include "base/input_files.h"
#include "base/memory.h"

enum { CHUNK_BYTES = 1 << 18, LONGEST_TAG_MIB = 16 };

typedef struct {
    XML_Parser parser;
    ElementHandler *start, *end;
    void *context;
    const char *path;
    Error *error;
    int32_t depth, skipped_depth; // of the next element; within one that is skipped
    int32_t lines[XML_DEEPEST];   // where each open element began
    char content[PATH_MAX];
    size_t content_size;
    bool has_failed, is_stopped;
} Parse;

bool xml_locate(Error *error, const char *path, int32_t line) {
    return error_locate(error, path_format("%s:%d", path_printable(path).text, line).text);
}

Text xml_excerpt(const char *text) {
    Text excerpt = text_printable(text);
    const int size = text_fit(excerpt.text, 80);
    if (text[size]) {
        excerpt.text[size] = 0;
        text_append(&excerpt, "...");
    }
    return excerpt;
}

static int32_t line_now(const Parse *parse) {
    return (int32_t)fmin((double)XML_GetCurrentLineNumber(parse->parser), INT32_MAX);
}

static void stop(Parse *parse) {
    parse->is_stopped = true;
    XML_StopParser(parse->parser, XML_FALSE);
}

static void fail_at(Parse *parse, int32_t line) {
    parse->has_failed = true;
    xml_locate(parse->error, parse->path, line);
    stop(parse);
}

static void on_start(void *context, const char *name, const char **attributes) {
    Parse *parse = context;
    if (parse->is_stopped)
        return;
    if (parse->depth + parse->skipped_depth == XML_DEEPEST) {
        error_fill(parse->error, STATUS_BAD_INPUT, "elements are nested over %d deep", XML_DEEPEST);
        fail_at(parse, line_now(parse));
        return;
    }
    if (parse->skipped_depth) {
        parse->skipped_depth++;
        return;
    }
    Element element = {.name = name,
                       .attributes = attributes,
                       .path = parse->path,
                       .line = line_now(parse),
                       .depth = parse->depth,
                       .error = parse->error};
    parse->content_size = 0;
    parse->has_failed = !parse->start(parse->context, &element);
    if (parse->has_failed && !element.is_located)
        fail_at(parse, element.line);
    else if (parse->has_failed || element.is_last)
        stop(parse);
    else if (element.is_skipped)
        parse->skipped_depth = 1;
    else
        parse->lines[parse->depth++] = element.line;
}

static void on_end(void *context, const char *name) {
    Parse *parse = context;
    if (parse->is_stopped)
        return;
    if (parse->skipped_depth) {
        parse->skipped_depth--;
        return;
    }
    parse->depth--;
    parse->content[parse->content_size] = 0;
    parse->content_size = 0;
    Element element = {.name = name,
                       .attributes = (const char *[]){NULL},
                       .content = parse->content,
                       .path = parse->path,
                       .line = parse->lines[parse->depth],
                       .depth = parse->depth,
                       .error = parse->error};
    if (parse->end && !parse->end(parse->context, &element))
        fail_at(parse, element.line);
}

static void on_text(void *context, const char *text, int size) {
    Parse *parse = context;
    const size_t room = sizeof parse->content - 1 - parse->content_size;
    const size_t kept = (size_t)size < room ? (size_t)size : room;
    memcpy(parse->content + parse->content_size, text, kept);
    parse->content_size += kept;
}

// Entities and default attributes can swell a small file without bound, or name other files.
static void on_doctype(void *context, const char *name, const char *system_id,
                       const char *public_id, int has_declarations) {
    Parse *parse = context;
    if (!system_id && !has_declarations)
        return;
    error_fill(parse->error, STATUS_BAD_INPUT,
               "a DOCTYPE that can declare entities is not read; expand them with "
               "xmllint --noent --dropdtd");
    fail_at(parse, line_now(parse));
}

static bool refuse_here(const Parse *parse, const char *cause) {
    error_fill(parse->error, STATUS_BAD_INPUT, "%s", cause);
    return xml_locate(parse->error, parse->path, line_now(parse));
}

static bool refuse_syntax(const Parse *parse, bool is_at_end) {
    const enum XML_Error code = XML_GetErrorCode(parse->parser);
    if (code == XML_ERROR_NO_MEMORY)
        memory_required(NULL);
    if (is_at_end && parse->depth)
        return refuse_here(parse, "the file ends before its elements do; it was cut short");
    return refuse_here(parse, text_format("not well-formed XML: %s", XML_ErrorString(code)).text);
}

static bool stream(Parse *parse, gzFile file) {
    for (int64_t total = 0;;) {
        void *buffer = memory_required(XML_GetBuffer(parse->parser, CHUNK_BYTES));
        const int size = gzread(file, buffer, CHUNK_BYTES);
        int code = Z_OK;
        gzerror(file, &code);
        if (code == Z_ERRNO)
            return FAIL(parse->error, STATUS_BAD_INPUT, "cannot read %s: %s",
                        path_printable(parse->path).text, strerror(errno));
        if (size <= 0 && code != Z_OK)
            return refuse_here(parse, code == Z_BUF_ERROR ? "the gzip data were cut short"
                                                          : "the gzip data are corrupt");
        const bool is_parsed = XML_ParseBuffer(parse->parser, size, size == 0) == XML_STATUS_OK;
        if (parse->is_stopped)
            return !parse->has_failed;
        if (total + size == 0)
            return refuse_here(parse, "the file is empty");
        if (!is_parsed)
            return refuse_syntax(parse, size == 0);
        if (size == 0)
            return true;
        total += size;
        // Expat holds a whole tag in memory. It gives -1 while it is putting off a long one.
        const int64_t parsed = XML_GetCurrentByteIndex(parse->parser);
        if (parsed >= 0 && total - parsed > LONGEST_TAG_MIB << 20)
            return refuse_here(
                parse, text_format("a tag or comment is over %d MiB long", LONGEST_TAG_MIB).text);
    }
}

bool xml_read(const char *path, ElementHandler *start, ElementHandler *end, void *context,
              Error *error) {
    gzFile file = gzopen(input_use(path), "rbe");
    if (!file)
        return FAIL(error, STATUS_BAD_INPUT, "cannot read %s: %s", path_printable(path).text,
                    strerror(errno));
    Parse parse = {.parser = memory_required(XML_ParserCreate(NULL)),
                   .start = start,
                   .end = end,
                   .context = context,
                   .path = path,
                   .error = error};
    XML_SetUserData(parse.parser, &parse);
    XML_SetElementHandler(parse.parser, on_start, on_end);
    XML_SetCharacterDataHandler(parse.parser, on_text);
    XML_SetStartDoctypeDeclHandler(parse.parser, on_doctype);
    const bool is_read = stream(&parse, file);
    XML_ParserFree(parse.parser);
    gzclose(file);
    return is_read;
}
