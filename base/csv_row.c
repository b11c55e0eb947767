#include "base/csv_row.h"

#include <csv.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static void cell_print(FILE *stream, const json_t *value) {
    if (!value || json_is_null(value))
        return;
    char *text = json_to_text(value);
    const bool is_formula = json_is_string(value) && text[0] && strchr("=+-@", text[0]);
    const Text cell = text_printable(text_format("%s%s", is_formula ? "'" : "", text).text);
    if (strpbrk(cell.text, ",\""))
        csv_fwrite(stream, cell.text, strlen(cell.text));
    else
        fputs(cell.text, stream);
    free(text);
}

void csv_row_print(FILE *stream, const char *const *keys, const json_t *row) {
    for (; *keys; keys++) {
        if (row)
            cell_print(stream, json_object_get(row, *keys));
        else
            fputs(*keys, stream);
        fputc(keys[1] ? ',' : '\n', stream);
    }
}
