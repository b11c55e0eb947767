#include "sim/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "sim/node.h"
#include "sim/preamble.h"

enum { MAX_BYTES = 256 << 20, MAX_ROWS = 2000000 };

typedef struct {
    const char *path;
    const Column *columns;
    Preamble preamble;
    Cells cells;
    char decimal_mark; // the one in use, once a number has shown it
    Text mark_doubt;   // until a number shows that the mark is not one for thousands
    Error *error;
} Reader;

// As in "1,200", or in "1.200" where semicolons suggest a country that writes it so.
static bool may_mark_thousands(const char *cell, const char *mark, char delimiter) {
    const char *digits = cell + (cell[0] == '-');
    return (*mark == ',' || delimiter == ';') && *digits != '0' && mark > digits &&
           mark - digits <= 3 && strlen(mark + 1) == 3;
}

static bool value_read(Reader *reader, Origin origin, int column, double *value) {
    const size_t index = reader->preamble.indices[column];
    const char *cell = cells_text(&reader->cells, index);
    if (!cells_number(&reader->cells, index, value) || !isfinite(*value))
        return REFUSE(reader->error, origin, "%s must be a finite number, not '%s'",
                      reader->columns[column].label, cell);
    const char *mark = strpbrk(cell, ".,");
    if (!mark)
        return true;
    if (reader->decimal_mark && *mark != reader->decimal_mark)
        return REFUSE(reader->error, origin,
                      "'%s' has a '%c' where earlier numbers have a '%c'; use one decimal mark, "
                      "and none for thousands",
                      cell, *mark, reader->decimal_mark);
    if (!may_mark_thousands(cell, mark, reader->preamble.delimiter))
        reader->mark_doubt.text[0] = '\0';
    else if (!reader->decimal_mark)
        reader->mark_doubt = text_format("%s: '%s' is read as %g, not as thousands",
                                         origin_describe(origin).text, cell, *value);
    reader->decimal_mark = *mark;
    return true;
}

// Before any is parsed, so that too many are refused at once.
static bool rows_count(const Reader *reader, size_t *count) {
    Line line = reader->preamble.first_row;
    for (*count = 1; line_next(&line);)
        if (!line.is_comment && ++*count > MAX_ROWS)
            return REFUSE(reader->error, (Origin){reader->path, line.number, 0},
                          "more than the limit of %d rows", MAX_ROWS);
    return true;
}

static bool rows_read(Reader *reader, Table *table) {
    const Preamble *preamble = &reader->preamble;
    size_t count = 0;
    if (!rows_count(reader, &count))
        return false;
    table->rows = memory_allocate(count, sizeof(Row));
    for (Line line = preamble->first_row; table->count < count; line_next(&line)) {
        if (line.is_comment)
            continue;
        const Origin origin = {reader->path, line.number, 0};
        cells_split(&reader->cells, line, preamble->delimiter);
        if (reader->cells.count > preamble->width)
            return REFUSE(reader->error, origin, "%zu values where there are %zu columns",
                          reader->cells.count, preamble->width);
        Row row = {.line = line.number};
        if (!value_read(reader, origin, 0, &row.values[0]) ||
            !value_read(reader, origin, 1, &row.values[1]))
            return false;
        table->rows[table->count++] = row;
    }
    return true;
}

// pandas heads an array's columns with their numbers, and then writes every value with a point.
static bool starts_like_pandas(Reader *reader) {
    Line line = reader->preamble.first_row;
    cells_split(&reader->cells, line, ',');
    if (line.number > 1 || !cells_count_up(&reader->cells, 0) || !line_next(&line))
        return false;
    cells_split(&reader->cells, line, ',');
    return strchr(cells_text(&reader->cells, reader->preamble.indices[0]), '.') &&
           strchr(cells_text(&reader->cells, reader->preamble.indices[1]), '.');
}

static Text note_choose(Reader *reader) {
    if (starts_like_pandas(reader))
        return text_format("%s:1: %s is read as a row; if it is a header, remove it", reader->path,
                           line_quote(reader->preamble.first_row).text);
    return reader->preamble.note.text[0] ? reader->preamble.note : reader->mark_doubt;
}

bool table_read(const char *path, const Column columns[2], Table *table, Error *error) {
    *table = (Table){0};
    size_t size = 0;
    char *text = file_read_text(path, MAX_BYTES, &size, error);
    if (!text)
        return false;
    Reader reader = {.path = path, .columns = columns, .error = error};
    cells_open(&reader.cells);
    const bool ok =
        (strlen(text) == size ||
         FAIL(error, STATUS_BAD_INPUT, "%s: not UTF-8 text; save it as CSV in UTF-8", path)) &&
        preamble_read(path, text, columns, &reader.cells, &reader.preamble, error) &&
        rows_read(&reader, table);
    if (ok)
        table->note = note_choose(&reader);
    cells_close(&reader.cells);
    free(text);
    return ok;
}
