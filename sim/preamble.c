#include "sim/preamble.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "sim/node.h"

enum { MAX_LINES = 1000 };

typedef struct {
    const char *path;
    const Column *columns;
    Cells *cells;
    Line lines[MAX_LINES]; // above the first row
    size_t count;
    const Line *header;
    Preamble *found;
    Error *error;
} Reader;

static Origin line_origin(const Reader *reader, Line line) {
    return (Origin){reader->path, line.number, 0};
}

// As word lists have it: in lower case, between spaces.
typedef struct {
    char text[32];
} Word;

// The next run of letters and digits; "" at the end. A micro sign is spelt u, as in `us`.
static Word word_next(const char **at, const char *end) {
    Word word = {" "};
    size_t length = 1;
    for (; *at < end; ++*at) {
        const bool is_micro = text_starts_with(*at, "\u00B5") || text_starts_with(*at, "\u03BC");
        const bool is_letter = is_micro || isalnum((unsigned char)**at);
        if (!is_letter && length > 1)
            break;
        if (is_letter && length < sizeof word.text - 2)
            word.text[length++] = (char)(is_micro ? 'u' : tolower((unsigned char)**at));
        *at += is_micro;
    }
    word.text[length] = ' ';
    return length > 1 ? word : (Word){""};
}

// The first word that is a unit which the column is not in, or "".
static Word other_unit(const char *at, size_t length, const Column *column) {
    const char *end = at + length;
    if (memmem(at, length, "(in)", 4) || memmem(at, length, "[in]", 4)) // elsewhere it is a word
        return (Word){" in "};
    Word word = word_next(&at, end);
    while (word.text[0] && !strstr(column->others, word.text))
        word = word_next(&at, end);
    return word;
}

static bool cell_names(const char *cell, const Column *column) {
    const char *end = strchr(cell, '\0');
    bool named = false;
    for (Word word = word_next(&cell, end); word.text[0]; word = word_next(&cell, end)) {
        if (strstr(column->names, word.text))
            named = true;
        else if (!strstr(column->extras, word.text))
            return false;
    }
    return named;
}

// How many cells name the wanted columns, or 0 unless they name both, apart.
static size_t header_match(const Reader *reader, size_t indices[2]) {
    size_t found[2] = {0};
    for (size_t i = 0; i < 2 * reader->cells->count; i++) {
        if (cell_names(reader->cells->texts[i / 2], &reader->columns[i % 2])) {
            found[i % 2]++;
            indices[i % 2] = i / 2;
        }
    }
    return found[0] && found[1] && indices[0] != indices[1] ? found[0] + found[1] : 0;
}

// Like header_match, if the cells line up with `width` columns of data; any will do for 0.
static size_t header_fit(Reader *reader, Line line, size_t width, size_t indices[2]) {
    for (const char *delimiter = SHEET_DELIMITERS; *delimiter; delimiter++) {
        cells_split(reader->cells, line, *delimiter);
        const size_t named = header_match(reader, indices);
        // Rows may leave their last cells empty, but words between spaces are not always cells.
        const bool same_cells = *delimiter == reader->found->delimiter && *delimiter != ' ';
        if (named && (!width || same_cells || reader->cells->count == width))
            return named;
    }
    return 0;
}

// How many of the columns that the user chose hold a number.
static int chosen_numbers(const Reader *reader) {
    return cells_number(reader->cells, reader->columns[0].chosen - 1, NULL) +
           cells_number(reader->cells, reader->columns[1].chosen - 1, NULL);
}

// Whether the line has numbers just where the header, split the same way, names the columns.
static bool row_fits_header(Reader *reader, Line line, Line header, char delimiter) {
    size_t indices[2];
    cells_split(reader->cells, header, delimiter);
    const size_t width = header_match(reader, indices) ? reader->cells->count : 0;
    cells_split(reader->cells, line, delimiter);
    return width && reader->cells->count <= width &&
           cells_number(reader->cells, indices[0], NULL) &&
           cells_number(reader->cells, indices[1], NULL);
}

// As pandas heads the columns of an array, after that of its index: ",0,1,2".
static bool is_index_header(Reader *reader, Line line) {
    cells_split(reader->cells, line, ',');
    return !reader->cells->texts[0][0] && cells_count_up(reader->cells, 1);
}

// The delimiter under which the line is a row of data, or 0. The header's is best, and then one
// that leaves only numbers, as for "0,5 1,5"; words may stand beside them once it is known where to
// look.
static char row_delimiter(Reader *reader, Line line, const Line *header) {
    if (line.is_comment || (reader->columns[0].chosen && is_index_header(reader, line)))
        return 0;
    for (const char *delimiter = SHEET_DELIMITERS; *delimiter && header; delimiter++)
        if (row_fits_header(reader, line, *header, *delimiter))
            return *delimiter;
    char with_words = 0;
    for (const char *delimiter = SHEET_DELIMITERS; *delimiter; delimiter++) {
        cells_split(reader->cells, line, *delimiter);
        size_t numbers = 0;
        for (size_t i = 0; i < reader->cells->count; i++)
            numbers += cells_number(reader->cells, i, NULL);
        if (numbers >= 2 && numbers == reader->cells->count)
            return *delimiter;
        if (!with_words &&
            (reader->columns[0].chosen ? chosen_numbers(reader) == 2 : numbers >= 2 && header))
            with_words = *delimiter;
    }
    return with_words;
}

static bool columns_refuse(const Reader *reader, Line line, const char *problem) {
    const Column *columns = reader->columns;
    return REFUSE(reader->error, line_origin(reader, line),
                  "%s; add a header that names one column %s and one %s, or give their places, as "
                  "in %s: [1, 2]",
                  problem, columns[0].label, columns[1].label, columns[0].key);
}

static bool row_refuse(const Reader *reader, Line line) {
    return REFUSE(reader->error, line_origin(reader, line), "expected numbers, not %s",
                  line_quote(line).text);
}

static bool starts_like_number(Line line) {
    return strchr("#+-.0123456789", line.start[0]);
}

// Where the line first names the column; its end if it does not.
static const char *first_mention(Line line, const Column *column) {
    const char *at = line.start;
    const char *end = at + line.length;
    for (Word word = word_next(&at, end); word.text[0]; word = word_next(&at, end))
        if (strstr(column->names, word.text))
            return at - 1;
    return end;
}

// Whether a line above data with no known header may be a header after all, or a damaged row.
static bool line_casts_doubt(Reader *reader, Line line, size_t width) {
    const Cells *cells = reader->cells;
    for (int column = 0; column < 2; column++)
        if (other_unit(line.start, line.length, &reader->columns[column]).text[0])
            return true;
    const char *first = first_mention(line, &reader->columns[0]);
    if (first < line.start + line.length && first_mention(line, &reader->columns[1]) < first)
        return true; // it has them the other way round
    cells_split(reader->cells, line, reader->found->delimiter);
    if (!line.is_comment)
        return cells->count == width || starts_like_number(line);
    bool single_words = cells->delimiter != ' ';
    for (size_t i = 0; i < cells->count; i++)
        single_words &= !strchr(cells->texts[i], ' ');
    return cells->count == width && single_words;
}

// To give the places of columns in another unit would only misread them.
static bool unknown_refuse(const Reader *reader, Line line) {
    const Text problem = text_format("unknown columns %s", line_quote(line).text);
    for (const Column *column = reader->columns; column < reader->columns + 2; column++)
        if (other_unit(line.start, line.length, column).text[0] &&
            first_mention(line, column) < line.start + line.length)
            return REFUSE(reader->error, line_origin(reader, line),
                          "%s; that is another unit, and nothing is converted, so save %s",
                          problem.text, column->label);
    return columns_refuse(reader, line, problem.text);
}

static bool unnamed_columns_find(Reader *reader, size_t width) {
    for (size_t index = reader->count; index-- > 0;)
        if (line_casts_doubt(reader, reader->lines[index], width))
            return unknown_refuse(reader, reader->lines[index]);
    reader->found->indices[0] = 0;
    reader->found->indices[1] = 1;
    reader->found->width = 2;
    return width == 2 || columns_refuse(reader, reader->found->first_row,
                                        text_format("%zu columns have no names", width).text);
}

// The header is the last line that fits the data; a comment counts only if no other line does.
static bool columns_find(Reader *reader) {
    Preamble *found = reader->found;
    const size_t count = reader->count;
    cells_split(reader->cells, found->first_row, found->delimiter);
    const size_t width = reader->cells->count;
    const size_t width_with_empty = reader->cells->seen;
    for (size_t tried = 0; tried < 2 * count; tried++) {
        const Line *line = &reader->lines[(tried < count ? count : 2 * count) - 1 - tried];
        const size_t named = line->is_comment == (tried >= count)
                                 ? header_fit(reader, *line, width, found->indices)
                                 : 0;
        if (!named)
            continue;
        if (named > 2)
            return columns_refuse(reader, *line, "two columns have the same name");
        found->width = reader->cells->count;
        if (line->is_comment && line->start[0] == '\t' && found->width > width_with_empty)
            return columns_refuse(reader, *line, "the '#' before a tab may be a column or not");
        for (const Line *below = line + 1; below < reader->lines + count; below++)
            if (!below->is_comment)
                return row_refuse(reader, *below);
        reader->header = line;
        return true;
    }
    return unnamed_columns_find(reader, width);
}

// The last line that is no comment is then the header, whatever it says, or else a damaged row.
static bool columns_take(Reader *reader) {
    Preamble *found = reader->found;
    for (int column = 0; column < 2; column++)
        found->indices[column] = reader->columns[column].chosen - 1;
    cells_split(reader->cells, found->first_row, found->delimiter);
    found->width = reader->cells->seen;
    for (const Line *line = reader->lines; line < reader->lines + reader->count; line++) {
        size_t named[2];
        reader->header = line->is_comment ? reader->header : line;
        if (header_fit(reader, *line, found->width, named) == 2 &&
            memcmp(named, found->indices, sizeof named) != 0)
            found->note = text_format("%s: this header gives [%zu, %zu], but %s overrules it",
                                      origin_describe(line_origin(reader, *line)).text,
                                      named[0] + 1, named[1] + 1, reader->columns[0].key);
    }
    if (reader->header && !is_index_header(reader, *reader->header)) {
        cells_split(reader->cells, *reader->header, found->delimiter);
        found->width = MAX(found->width, reader->cells->seen);
        if (starts_like_number(*reader->header) || chosen_numbers(reader))
            return row_refuse(reader, *reader->header);
    }
    return MAX(found->indices[0], found->indices[1]) < found->width ||
           REFUSE(reader->error, line_origin(reader, found->first_row),
                  "%s is past the file's %zu columns", reader->columns[0].key, found->width);
}

// A column's header may give a unit by a sign or in another script, which is no word.
static bool has_unknown_sign(const char *text) {
    while (*text && isascii(*text) && *text != '%')
        text++;
    return *text;
}

// Any line may speak of another unit. It need not mean our columns, so it earns only a note.
static void units_note(Reader *reader) {
    Preamble *found = reader->found;
    for (const Line *line = reader->lines; line < reader->lines + reader->count; line++) {
        const bool is_header = line == reader->header;
        if (is_header && !header_fit(reader, *line, found->width, (size_t[2]){0}))
            cells_split(reader->cells, *line, found->delimiter);
        for (int i = 0; i < 2 && !found->note.text[0]; i++) {
            const char *text =
                is_header ? cells_text(reader->cells, found->indices[i]) : line->start;
            const size_t length = is_header ? strlen(text) : line->length;
            if (other_unit(text, length, &reader->columns[i]).text[0] ||
                (is_header && has_unknown_sign(text)))
                found->note =
                    text_format("%s: %s may give another unit, but column %zu is read as %s",
                                origin_describe(line_origin(reader, *line)).text,
                                line_quote((Line){.start = text, .length = length}).text,
                                found->indices[i] + 1, reader->columns[i].label);
        }
    }
}

bool preamble_read(const char *path, const char *text, const Column columns[2], Cells *cells,
                   Preamble *preamble, Error *error) {
    *preamble = (Preamble){.first_row.rest = text};
    Reader reader = {path, columns, cells, .found = preamble, .error = error};
    const Line *header = NULL;
    while (line_next(&preamble->first_row)) {
        const Line line = preamble->first_row;
        preamble->delimiter = row_delimiter(&reader, line, header);
        if (preamble->delimiter) {
            const bool ok = columns[0].chosen ? columns_take(&reader) : columns_find(&reader);
            if (ok)
                units_note(&reader);
            return ok;
        }
        if (reader.count == MAX_LINES)
            break;
        if (header_fit(&reader, line, 0, (size_t[2]){0}))
            header = &reader.lines[reader.count];
        reader.lines[reader.count++] = line;
    }
    const Line *last = reader.count ? &reader.lines[reader.count - 1] : NULL;
    if (header && header != last && !header[1].is_comment)
        return row_refuse(&reader, header[1]);
    const Text problem = reader.count == MAX_LINES
                             ? text_format("found no rows of numbers in %d lines", MAX_LINES)
                             : text_format("found no rows of numbers");
    if (header || columns[0].chosen)
        return REFUSE(error, (Origin){.source = path}, "%s under %s", problem.text,
                      columns[0].chosen ? columns[0].key : "the header");
    return columns_refuse(&reader, (Line){0}, problem.text);
}
