#include "sim/sheet.h"

#include <string.h>
#include <sys/param.h>

// Ends what is cut short, so that it cannot pass for a number.
static const char cut_mark[] = "...";

// A spreadsheet's error, such as #DIV/0!, starts like a comment but stands for a number.
static bool starts_comment(const char *line) {
    if (line[0] != '#')
        return false;
    const size_t code = strspn(line + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");
    return !text_starts_with(line, "#N/A") &&
           !(code && line[1 + code] && strchr("!?", line[1 + code]));
}

bool line_next(Line *line) {
    while (*line->rest) {
        const char *start = line->rest + strspn(line->rest, " ");
        const char *end = start + strcspn(start, "\r\n");
        const bool is_comment = starts_comment(start);
        start += is_comment;
        *line = (Line){start, MIN((size_t)(end - start), MAX_LINE_BYTES), line->number + 1,
                       is_comment, end + (end[0] == '\r' && end[1] == '\n' ? 2 : end[0] != '\0')};
        if (start + strspn(start, SHEET_DELIMITERS "\"") < end)
            return true;
    }
    return false;
}

Text line_quote(Line line) {
    return text_format("'%.*s'", (int)MIN(line.length, 80), line.start);
}

void cells_open(Cells *cells) {
    csv_init(&cells->parser, CSV_APPEND_NULL);
}

void cells_close(Cells *cells) {
    csv_free(&cells->parser);
}

static void on_cell(void *text, size_t size, void *context) {
    Cells *cells = context;
    if ((!size && cells->delimiter == ' ') || cells->seen == MAX_CELLS)
        return;
    if (cells->delimiter == ' ' && cells->seen && strchr("[(", *(const char *)text)) { // "x [m]"
        char *name = cells->texts[cells->seen - 1];
        strncat(name, text, CELL_BYTES - 1 - strlen(name));
        return;
    }
    const size_t kept = MIN(size, CELL_BYTES - sizeof cut_mark);
    char *end = mempcpy(cells->texts[cells->seen++], size ? text : "", kept);
    memcpy(end, cut_mark, sizeof cut_mark);
    if (kept == size)
        *end = '\0';
    cells->count = size ? cells->seen : cells->count;
}

void cells_split(Cells *cells, Line line, char delimiter) {
    cells->delimiter = delimiter;
    cells->count = cells->seen = 0;
    csv_set_delim(&cells->parser, (unsigned char)delimiter);
    csv_parse(&cells->parser, line.start, line.length, on_cell, NULL, cells);
    if (line.length == MAX_LINE_BYTES)
        csv_parse(&cells->parser, cut_mark, strlen(cut_mark), on_cell, NULL, cells);
    csv_fini(&cells->parser, on_cell, NULL, cells);
}

const char *cells_text(const Cells *cells, size_t index) {
    return index < cells->count ? cells->texts[index] : "";
}

bool cells_count_up(const Cells *cells, size_t first) {
    for (size_t i = first; i < cells->count; i++)
        if (!text_equal(cells->texts[i], text_format("%zu", i - first).text))
            return false;
    return cells->count >= first + 2;
}

bool cells_number(const Cells *cells, size_t index, double *number) {
    if (index >= cells->count)
        return false;
    char copy[CELL_BYTES];
    memcpy(copy, cells->texts[index], sizeof copy);
    char *comma = strchr(copy, ',');
    if (comma)
        *comma = '.';
    return text_to_number(copy, number ? number : &(double){0});
}
