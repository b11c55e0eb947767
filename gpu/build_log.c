#include "gpu/build_log.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

// NVIDIA's compiler ignores #line, and counts the lines of the whole text under this name.
#define WHOLE_TEXT "<kernel>:"

// From each `start` up to and with the next of the characters `ends`; or the start alone, for NULL.
static void parts_remove(char *text, const char *start, const char *ends) {
    for (char *part = strstr(text, start); part; part = strstr(part, start)) {
        const char *last = ends ? strpbrk(part, ends) : NULL;
        const char *rest = last ? last + 1 : part + strlen(start);
        memmove(part, rest, strlen(rest) + 1);
    }
}

// Up to its closing quote. A controller file's is all octal escapes.
static void name_print(FILE *stream, const char *name) {
    for (char *next = (char *)name; *next && *next != '"';)
        fputc(*next == '\\' ? (int)strtol(next + 1, &next, 8) : *next++, stream);
}

static void place_print(FILE *stream, const char *source, long whole_text_line) {
    const char *name = "kernel";
    long line = 1;
    for (const char *end = NULL; --whole_text_line > 0 && (end = strchr(source, '\n'));
         source = end + 1) {
        char *rest = NULL;
        line = text_starts_with(source, "#line ") ? strtol(source + strlen("#line "), &rest, 10)
                                                  : line + 1;
        if (rest && text_starts_with(rest, " \""))
            name = rest + 2;
    }
    name_print(stream, name);
    fprintf(stream, ":%ld", line);
}

char *build_log_translate(const char *log, const char *source) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = memory_required(open_memstream(&text, &size));
    for (char *next = (char *)log; *next;) {
        if (text_starts_with(next, WHOLE_TEXT))
            place_print(stream, source, strtol(next + strlen(WHOLE_TEXT), &next, 10));
        else
            fputc(*next++, stream);
    }
    fclose(stream);
    parts_remove(text, FILE_SUFFIX, "0123456789");
    parts_remove(text, " <Spelling=", ">"); // these two are PoCL's
    parts_remove(text, "_cl_", NULL);
    return text;
}

// Drivers put "error: " before the place or after it. A linker's error has no place, and two lines.
Text build_log_first_error(const char *log) {
    const char *word = strstr(log, "error: ");
    const char *newline = word ? memrchr(log, '\n', (size_t)(word - log)) : NULL;
    const char *start = newline ? newline + 1 : log;
    start += start == word ? strlen("error: ") : 0;
    Text line = text_format("%.*s", (int)(word ? strcspn(start, "\n") : strlen(start)), start);
    parts_remove(line.text, "\n", NULL);
    return line;
}

void build_log_print(const char *log) {
    char *copy = memory_required(strdup(log));
    for (char *tab = copy; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    char *rest = NULL;
    for (char *line = strtok_r(copy, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest)) {
        text_make_printable(line);
        dprintf(STDERR_FILENO, "  | %s\n", line);
    }
    free(copy);
}
