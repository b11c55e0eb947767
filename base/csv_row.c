#include "base/csv_row.h"

#include <csv.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

char *csv_cell_text(const json_t *value) {
    if (!value || json_is_null(value))
        return memory_allocate(1, 1);
    char *text = json_to_text(value);
    const bool is_formula = json_is_string(value) && text[0] && strchr("=+-@", text[0]);
    char *cell = text_join(is_formula ? "'" : "", "", text);
    free(text);
    text_make_printable(cell);
    return cell;
}

void csv_cell_print(FILE *stream, const char *text) {
    if (strpbrk(text, ",\""))
        csv_fwrite(stream, text, strlen(text));
    else
        fputs(text, stream);
}

char *csv_cell_of(const char *text) {
    json_t *value = json_text(text);
    char *cell = csv_cell_text(value);
    json_decref(value);
    if (!strpbrk(cell, ",\""))
        return cell;
    const size_t size = csv_write(NULL, 0, cell, strlen(cell));
    char *quoted = memory_allocate(size + 1, 1);
    csv_write(quoted, size, cell, strlen(cell));
    free(cell);
    return quoted;
}

void csv_row_print(FILE *stream, const char *const *keys, const json_t *row) {
    for (; *keys; keys++) {
        char *cell = row ? csv_cell_text(json_object_get(row, *keys)) : NULL;
        csv_cell_print(stream, cell ? cell : *keys);
        free(cell);
        fputc(keys[1] ? ',' : '\n', stream);
    }
}

static void on_cell(void *text, size_t size, void *cells) {
    json_array_append_new(cells, json_stringn_nocheck(size ? text : "", size));
}

json_t *csv_row_split(const char *line) {
    json_t *cells = json_array();
    struct csv_parser parser;
    csv_init(&parser, 0);
    csv_parse(&parser, line, strlen(line), on_cell, NULL, cells);
    csv_fini(&parser, on_cell, NULL, cells);
    csv_free(&parser);
    return cells;
}
