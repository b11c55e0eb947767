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

// A spreadsheet's error, such as #DIV/0!, starts like a comment but stands for a number.
static bool starts_comment(const char *line) {
    const size_t code = line[0] == '#' ? strspn(line + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0") : 0;
    const bool is_error =
        text_starts_with(line, "#N/A") || (code && line[1 + code] && strchr("!?", line[1 + code]));
    return line[0] == '#' && !is_error;
}

// Passes over lines that are blank, or a spreadsheet's empty rows.
static bool line_next(Reader *reader, Line *line) {
    while (*reader->rest) {
        const char *start = reader->rest + strspn(reader->rest, " ");
        const char *end = start + strcspn(start, "\r\n");
        reader->rest = end + (end[0] == '\r' && end[1] == '\n' ? 2 : end[0] != '\0');
        reader->lines_read++;
        const bool is_comment = starts_comment(start);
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
    if (row->delimiter == ' ' && row->seen && strchr("[(", *(const char *)text)) { // "x [m]"
        char *name = row->cells[row->seen - 1];
        strncat(name, text, CELL_BYTES - 1 - strlen(name));
        return;
    }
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

// The next run of letters and digits, as word lists have it; "" at the end.
static Text word_next(const char **at, const char *end) {
    while (*at < end && !isalnum((unsigned char)**at))
        ++*at;
    Text word = text_format("%s", *at < end ? " " : "");
    for (; *at < end && isalnum((unsigned char)**at); ++*at)
        text_append(&word, "%c", tolower((unsigned char)**at));
    text_append(&word, "%s", word.text[0] ? " " : "");
    return word;
}

static bool cell_names(const char *cell, const Column *column) {
    const char *end = strchr(cell, '\0');
    bool named = false;
    for (Text word = word_next(&cell, end); word.text[0]; word = word_next(&cell, end)) {
        if (strstr(column->names, word.text))
            named = true;
        else if (!strstr(column->extras, word.text))
            return false;
    }
    return named;
}

// How many cells name the wanted columns, or 0 unless they name both, apart.
static size_t header_match(Reader *reader, Line line, char delimiter) {
    line_split(reader, line, delimiter);
    size_t found[2] = {0};
    for (size_t i = 0; i < 2 * reader->row.count; i++) {
        if (cell_names(reader->row.cells[i / 2], &reader->columns[i % 2])) {
            found[i % 2]++;
            reader->indices[i % 2] = i / 2;
        }
    }
    return found[0] && found[1] && reader->indices[0] != reader->indices[1] ? found[0] + found[1]
                                                                            : 0;
}

// Like header_match, if the cells line up with `width` columns of data; any will do for 0.
static size_t header_fit(Reader *reader, Line line, size_t width) {
    for (const char *delimiter = delimiters; *delimiter; delimiter++) {
        const size_t named = header_match(reader, line, *delimiter);
        // Rows may leave their last cells empty, but words between spaces are not always cells.
        const bool same_cells = *delimiter == reader->delimiter && *delimiter != ' ';
        if (named && (!width || same_cells || reader->row.count == width))
            return named;
    }
    return 0;
}

static bool columns_refuse(const Reader *reader, Line line, const char *problem) {
    return REFUSE(reader->error, line_origin(reader, line),
                  "%s; add a header that names one column %s and one %s", problem,
                  reader->columns[0].label, reader->columns[1].label);
}

static Text line_quote(Line line) {
    return text_format("'%.*s'", (int)fmin((double)line.length, 80), line.start);
}

// Whether a line above data with no known header may be a header after all, or a damaged row.
static bool line_casts_doubt(Reader *reader, Line line, size_t width) {
    const char *at = line.start;
    const char *end = at + line.length;
    for (Text word = word_next(&at, end); word.text[0]; word = word_next(&at, end))
        if (strstr(reader->columns[0].others, word.text) ||
            strstr(reader->columns[1].others, word.text))
            return true;
    line_split(reader, line, reader->delimiter);
    if (!line.is_comment)
        return reader->row.count == width || strchr("#+-.0123456789", line.start[0]);
    bool single_words = reader->delimiter != ' ';
    for (size_t i = 0; i < reader->row.count; i++)
        single_words &= !strchr(reader->row.cells[i], ' ');
    return reader->row.count == width && single_words;
}

// The header is the last line that fits the data; a comment counts only if no other line does.
static bool columns_find(Reader *reader, const Line *lines, size_t count, Line data) {
    line_split(reader, data, reader->delimiter);
    const size_t width = reader->row.count;
    for (size_t tried = 0; tried < 2 * count; tried++) {
        const size_t index = count - 1 - tried % count;
        const size_t named = lines[index].is_comment == (tried >= count)
                                 ? header_fit(reader, lines[index], width)
                                 : 0;
        if (named > 2)
            return columns_refuse(reader, lines[index], "two columns have the same name");
        for (size_t below = index + 1; named && below < count; below++)
            if (!lines[below].is_comment)
                return REFUSE(reader->error, line_origin(reader, lines[below]),
                              "expected numbers, not %s", line_quote(lines[below]).text);
        reader->width = reader->row.count;
        if (named)
            return true;
    }
    for (size_t index = count; index-- > 0;)
        if (line_casts_doubt(reader, lines[index], width))
            return columns_refuse(
                reader, lines[index],
                text_format("unknown columns %s", line_quote(lines[index]).text).text);
    reader->indices[0] = 0;
    reader->indices[1] = 1;
    reader->width = 2;
    return width == 2 ||
           columns_refuse(reader, data, text_format("%zu columns have no names", width).text);
}

// Reads up to the first line of data, which it leaves in `line`.
static bool preamble_read(Reader *reader, Line *line) {
    Line lines[MAX_LINES_BEFORE_DATA];
    bool has_header = false;
    for (size_t count = 0; count < MAX_LINES_BEFORE_DATA && line_next(reader, line); count++) {
        reader->delimiter = data_delimiter(reader, *line, has_header);
        if (reader->delimiter)
            return columns_find(reader, lines, count, *line);
        has_header |= header_fit(reader, *line, 0) > 0;
        lines[count] = *line;
    }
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
