#include "sim/table.h"

#include <csv.h>
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "sim/document.h"

enum {
    MAX_BYTES = 256 << 20,
    MAX_ROWS = 2000000,
    MAX_CELLS = 128,
    CELL_BYTES = 64,
    MAX_LINES_BEFORE_DATA = 1000
};

static const char delimiters[] = ";\t, ";

typedef struct {
    const char *start;
    size_t length;
    int number;
    bool is_comment; // then `start` is past the '#'
} Line;

typedef struct {
    char delimiter;
    size_t count; // up to the last that is not empty
    size_t seen;
    char cells[MAX_CELLS][CELL_BYTES];
} Cells;

typedef struct {
    const char *path;
    const Column *columns;
    const char *rest; // of the file
    int lines_read;
    struct csv_parser parser;
    Cells row;
    size_t indices[2], width;
    char delimiter;
    char decimal_mark; // the one in use, once a number has shown it
    Error *error;
} Reader;

static Origin line_origin(const Reader *reader, Line line) {
    return (Origin){reader->path, line.number, 0};
}

// Passes over lines that are blank, or a spreadsheet's empty rows.
static bool line_next(Reader *reader, Line *line) {
    while (*reader->rest) {
        const char *start = reader->rest + strspn(reader->rest, " ");
        const char *end = start + strcspn(start, "\r\n");
        reader->rest = end + (end[0] == '\r' && end[1] == '\n' ? 2 : end[0] != '\0');
        reader->lines_read++;
        const bool is_comment = start[0] == '#';
        start += is_comment;
        *line = (Line){start, (size_t)(end - start), reader->lines_read, is_comment};
        if (strspn(start, ";\t, \"") < line->length)
            return true;
    }
    return false;
}

static void on_cell(void *text, size_t size, void *context) {
    Cells *row = context;
    if ((!size && row->delimiter == ' ') || row->seen == MAX_CELLS)
        return;
    // What is too long is marked, so that it cannot pass for a number.
    snprintf(row->cells[row->seen++], CELL_BYTES, "%.60s%s", size ? (const char *)text : "",
             size > 60 ? "..." : "");
    row->count = size ? row->seen : row->count;
}

static void line_split(Reader *reader, Line line, char delimiter) {
    reader->row.delimiter = delimiter;
    reader->row.count = reader->row.seen = 0;
    csv_set_delim(&reader->parser, (unsigned char)delimiter);
    csv_parse(&reader->parser, line.start, line.length, on_cell, NULL, &reader->row);
    csv_fini(&reader->parser, on_cell, NULL, &reader->row);
}

static bool cell_to_number(const char *cell, double *number) {
    char copy[CELL_BYTES];
    snprintf(copy, sizeof copy, "%s", cell);
    char *comma = strchr(copy, ',');
    if (comma)
        *comma = '.';
    return text_to_number(copy, number);
}

// The delimiter under which the line has two numbers and is not mostly words, or 0.
static char data_delimiter(Reader *reader, Line line, bool has_header) {
    for (const char *delimiter = delimiters; *delimiter && !line.is_comment; delimiter++) {
        line_split(reader, line, *delimiter);
        size_t numbers = 0;
        for (size_t i = 0; i < reader->row.count; i++)
            numbers += cell_to_number(reader->row.cells[i], &(double){0});
        if (numbers >= 2 && (has_header || numbers == reader->row.count))
            return *delimiter;
    }
    return 0;
}

static bool cell_names(const char *cell, const Column *column) {
    bool named = false;
    while (*cell) {
        Text word = {" "};
        for (; isalnum((unsigned char)*cell); cell++)
            text_append(&word, "%c", tolower((unsigned char)*cell));
        cell += *cell != '\0';
        if (!word.text[1])
            continue;
        text_append(&word, " ");
        if (strstr(column->names, word.text))
            named = true;
        else if (!strstr(column->extras, word.text))
            return false;
    }
    return named;
}

// How many cells of the line name the wanted columns, or 0 unless it names both, apart.
static size_t header_match(Reader *reader, Line line) {
    for (const char *delimiter = delimiters; *delimiter; delimiter++) {
        line_split(reader, line, *delimiter);
        size_t found[2] = {0};
        size_t indices[2] = {0};
        for (size_t i = 0; i < 2 * reader->row.count; i++) {
            if (cell_names(reader->row.cells[i / 2], &reader->columns[i % 2])) {
                found[i % 2]++;
                indices[i % 2] = i / 2;
            }
        }
        if (found[0] && found[1] && indices[0] != indices[1]) {
            memcpy(reader->indices, indices, sizeof indices);
            reader->width = reader->row.count;
            return found[0] + found[1];
        }
    }
    return 0;
}

static bool columns_refuse(const Reader *reader, Line line, const char *problem) {
    return REFUSE(reader->error, line_origin(reader, line),
                  "%s; add a header that names one column %s and one %s", problem,
                  reader->columns[0].label, reader->columns[1].label);
}

// Without a header that we know, the file must leave no doubt. `above` is the line over the data.
static bool columns_assume(Reader *reader, Line above, Line data, char delimiter) {
    line_split(reader, data, delimiter);
    const size_t width = reader->row.count;
    if (above.start && (!above.is_comment || delimiter != ' ')) {
        line_split(reader, above, delimiter);
        if (reader->row.count == width)
            return columns_refuse(reader, above,
                                  text_format("unknown columns '%.*s'",
                                              (int)fmin((double)above.length, 80), above.start)
                                      .text);
    }
    if (width != 2)
        return columns_refuse(reader, data, text_format("%zu columns have no names", width).text);
    reader->indices[0] = 0;
    reader->indices[1] = 1;
    reader->width = 2;
    return true;
}

// Reads up to the first line of data, which it leaves in `line`.
static bool preamble_read(Reader *reader, Line *line) {
    Line above = {0};
    Line stray = {0}; // between the header and the data
    bool has_header = false;
    while (reader->lines_read < MAX_LINES_BEFORE_DATA && line_next(reader, line)) {
        const char delimiter = reader->delimiter = data_delimiter(reader, *line, has_header);
        if (delimiter && stray.start)
            break;
        if (delimiter)
            return has_header || columns_assume(reader, above, *line, delimiter);
        const size_t named = header_match(reader, *line);
        if (named > 2)
            return columns_refuse(reader, *line, "two columns have the same name");
        has_header |= named == 2;
        if (named)
            stray = (Line){0};
        else if (has_header && !line->is_comment && !stray.start)
            stray = *line;
        above = *line;
    }
    if (stray.start)
        return REFUSE(reader->error, line_origin(reader, stray), "expected numbers, not '%.*s'",
                      (int)fmin((double)stray.length, 80), stray.start);
    return columns_refuse(reader, (Line){0}, "found no rows of numbers under known columns");
}

static bool value_read(Reader *reader, Line line, int column, double *value) {
    const size_t index = reader->indices[column];
    const char *cell = index < reader->row.count ? reader->row.cells[index] : "";
    const char *label = reader->columns[column].label;
    if (!cell_to_number(cell, value) || !isfinite(*value))
        return REFUSE(reader->error, line_origin(reader, line),
                      "%s must be a finite number, not '%s'", label, cell);
    const char *mark = strpbrk(cell, ".,");
    if (mark && reader->decimal_mark && *mark != reader->decimal_mark)
        return REFUSE(reader->error, line_origin(reader, line),
                      "'%s' has a '%c' where earlier numbers have a '%c'; use one decimal mark, "
                      "and none for thousands",
                      cell, *mark, reader->decimal_mark);
    if (mark)
        reader->decimal_mark = *mark;
    return true;
}

static bool rows_read(Reader *reader, Table *table) {
    Line line;
    if (!preamble_read(reader, &line))
        return false;
    do {
        if (line.is_comment)
            continue;
        line_split(reader, line, reader->delimiter);
        if (reader->row.count > reader->width)
            return REFUSE(reader->error, line_origin(reader, line),
                          "%zu values where there are %zu columns", reader->row.count,
                          reader->width);
        if (table->count == MAX_ROWS)
            return REFUSE(reader->error, line_origin(reader, line),
                          "more than the limit of %d rows", MAX_ROWS);
        Row row = {.line = line.number};
        if (!value_read(reader, line, 0, &row.values[0]) ||
            !value_read(reader, line, 1, &row.values[1]))
            return false;
        APPEND(table->rows, table->count) = row;
    } while (line_next(reader, &line));
    return true;
}

bool table_read(const char *path, const Column columns[2], Table *table, Error *error) {
    *table = (Table){0};
    size_t size = 0;
    char *text = file_read_text(path, MAX_BYTES, &size, error);
    if (!text)
        return false;
    Reader reader = {.path = path, .columns = columns, .rest = text, .error = error};
    csv_init(&reader.parser, CSV_APPEND_NULL);
    const bool ok =
        strlen(text) == size
            ? rows_read(&reader, table)
            : FAIL(error, STATUS_BAD_INPUT, "%s: not UTF-8 text; save it as CSV in UTF-8", path);
    csv_free(&reader.parser);
    free(text);
    return ok;
}
