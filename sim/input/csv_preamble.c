#include "sim/input/csv_preamble.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "sim/input/csv_header.h"
#include "sim/input/heading_words.h"
#include "sim/input/timestamp.h"

enum { MAX_LINES = 1000, KEPT_BYTES = MAX_CELLS * CELL_BYTES };

typedef struct {
    const TableForm *form;
    CsvTokenizer *tokenizer;
    Cells *cells;
    Line lines[MAX_LINES]; // above the first row
    size_t count;
    const Line *header;
    char header_delimiter;
    Layout *layout;
    json_t *notes;
    Error *error;
} Reader;

static Origin line_origin(const Reader *reader, Line line) {
    return (Origin){reader->tokenizer->path, line.number, 0};
}

static bool columns_refuse(const Reader *reader, Line line, const char *problem) {
    return REFUSE(reader->error, line_origin(reader, line), "%s; %s", problem,
                  form_header_advice(reader->form).text);
}

static bool row_refuse(const Reader *reader, Line line) {
    const bool has_clock = reader->form->pairs[0][0] == QUANTITY_TIME && strchr(line.text, ':');
    return REFUSE(reader->error, line_origin(reader, line), "expected numbers, not %s; write %s%s",
                  line_quote(line).text,
                  has_clock ? "dates as in 2024-11-13T12:13:20"
                            : "digits with no mark for thousands",
                  form_other_way(reader->form).text);
}

// Finding the first row

static bool holds_value(const Reader *reader, size_t index, int column) {
    const char *cell = cells_text(reader->cells, index);
    return cell_to_number(cell, NULL) ||
           (reader->form->pairs[0][column] == QUANTITY_TIME && timestamp_from_iso(cell, NULL));
}

// How many of the columns that the user chose hold a value.
static int chosen_values(const Reader *reader) {
    const size_t *chosen = reader->form->chosen;
    return holds_value(reader, chosen[0] - 1, 0) + holds_value(reader, chosen[1] - 1, 1);
}

// What the line names, if its cells line up with `width` columns of data; any will do for 0. It is
// left split in the way that fits.
static Naming line_naming(Reader *reader, Line line, size_t width) {
    for (const char *delimiter = CSV_DELIMITERS; *delimiter; delimiter++) {
        cells_split(reader->cells, line, *delimiter);
        // Rows may leave their last cells empty, but words between spaces are not always cells.
        const bool same_cells = *delimiter == reader->layout->delimiter && *delimiter != ' ';
        const Naming naming = header_naming(reader->cells, reader->form);
        if (naming.pair && (!width || same_cells || reader->cells->count == width))
            return naming;
    }
    return (Naming){0};
}

// Whether the line has values just where the header, split the same way, names the columns.
static bool row_fits_header(Reader *reader, Line line, Line header, char delimiter) {
    cells_split(reader->cells, header, delimiter);
    const Naming naming = header_naming(reader->cells, reader->form);
    const size_t width = reader->cells->count;
    cells_split(reader->cells, line, delimiter);
    return naming.pair && reader->cells->count <= width &&
           holds_value(reader, naming.indices[0], 0) && holds_value(reader, naming.indices[1], 1);
}

// As pandas heads the columns of an array, after that of its index: ",0,1,2".
static bool is_index_header(Reader *reader, Line line) {
    cells_split(reader->cells, line, ',');
    return !reader->cells->texts[0][0] && cells_count_up(reader->cells, 1);
}

// The delimiter under which the line is a row of data, or 0. The header's is best, and then one
// that leaves only values, as for "0,5 1,5"; words may stand beside them once it is known where to
// look.
static char row_delimiter(Reader *reader, Line line, const Line *header) {
    const bool is_chosen = reader->form->chosen[0];
    if (line.is_comment || (is_chosen && is_index_header(reader, line)))
        return 0;
    for (const char *delimiter = CSV_DELIMITERS; *delimiter && header; delimiter++)
        if (row_fits_header(reader, line, *header, *delimiter))
            return *delimiter;
    char with_words = 0;
    for (const char *delimiter = CSV_DELIMITERS; *delimiter; delimiter++) {
        cells_split(reader->cells, line, *delimiter);
        size_t values = 0;
        for (size_t i = 0; i < reader->cells->count; i++)
            values += holds_value(reader, i, i > 0);
        if (values >= 2 && values == reader->cells->count)
            return *delimiter;
        if (!with_words && (is_chosen ? chosen_values(reader) == 2 : values >= 2 && header))
            with_words = *delimiter;
    }
    return with_words;
}

static bool rowless_refuse(Reader *reader, const Line *header) {
    for (const Line *line = header; header && ++line < reader->lines + reader->count;)
        if (!line->is_comment && strpbrk(line->text, "0123456789"))
            return row_refuse(reader, *line);
    const Text problem = reader->count == MAX_LINES
                             ? text_format("found no rows of numbers in %d lines", MAX_LINES)
                             : text_format("found no rows of numbers");
    if (header || reader->form->chosen[0])
        return REFUSE(reader->error, (Origin){.source = reader->tokenizer->path}, "%s under %s",
                      problem.text, reader->form->chosen[0] ? reader->form->key : "the header");
    return columns_refuse(reader, (Line){0}, problem.text);
}

// Foxglove ends its header with "topic,value". The topic, which the next line has, is then the
// values' heading.
static void topic_adopt(Reader *reader, Line *above, Line line) {
    const char *ending = ",topic,value";
    if (!text_ends_with(above->text, ending))
        return;
    cells_split(reader->cells, *above, ',');
    const size_t place = reader->layout->topic_place = reader->cells->count - 1;
    cells_split(reader->cells, line, ',');
    above->text[above->length - strlen(",value")] = '\0';
    char *text = text_join(above->text, ",", cells_text(reader->cells, place - 1));
    free(above->text);
    above->text = text;
    above->length = strlen(text);
}

// The line that names the columns, once `line` has been seen above the rows too.
static const Line *header_update(Reader *reader, const Line *header, const Line *line) {
    const Naming naming = line_naming(reader, *line, 0);
    return naming.pair && !(header && naming.is_by_units) ? line : header;
}

// Keeps the lines above it.
static bool first_row_find(Reader *reader) {
    const Line *header = NULL;
    while (csv_tokenizer_advance(reader->tokenizer, reader->error)) {
        Line line = reader->tokenizer->line;
        if (reader->count) {
            Line *above = &reader->lines[reader->count - 1];
            if (line.text)
                topic_adopt(reader, above, line);
            header = header_update(reader, header, above);
        }
        if (line.text)
            reader->layout->delimiter = row_delimiter(reader, line, header);
        if (reader->layout->delimiter)
            return true;
        if (!line.text || reader->count == MAX_LINES)
            return rowless_refuse(reader, header);
        line.is_cut |= line.length > KEPT_BYTES;
        line.length = MIN(line.length, KEPT_BYTES);
        line.text = memory_required(strndup(line.text, line.length));
        reader->lines[reader->count++] = line;
    }
    return false;
}

// Choosing the columns

static void columns_set(Reader *reader, const Quantity pair[2], size_t first, size_t second) {
    reader->layout->columns[0] = (Column){.quantity = pair[0], .index = first};
    reader->layout->columns[1] = (Column){.quantity = pair[1], .index = second};
}

static bool starts_like_number(Line line) {
    return strchr("#+-.0123456789", line.text[0]);
}

// Whether a line above data with no known header may be a header after all, or a damaged row.
static bool line_casts_doubt(Reader *reader, Line line, size_t width) {
    const Quantity *pair = reader->form->pairs[0];
    const Text words = words_of(line.text);
    const char *first = quantity_find(&words, pair[0]);
    const char *second = quantity_find(&words, pair[1]);
    if ((first && second && second < first) ||
        measure_is_hinted(line.text, quantity_dimension(pair[0])) ||
        measure_is_hinted(line.text, quantity_dimension(pair[1])))
        return true;
    const Cells *cells = reader->cells;
    cells_split(reader->cells, line, reader->layout->delimiter);
    if (!line.is_comment)
        return cells->count == width || starts_like_number(line);
    bool single_words = cells->delimiter != ' ';
    for (size_t i = 0; i < cells->count; i++)
        single_words &= !strchr(cells->texts[i], ' ');
    return cells->count == width && single_words;
}

static bool columns_assume(Reader *reader, size_t width) {
    for (size_t index = reader->count; index-- > 0;) {
        const Line line = reader->lines[index];
        if (line_casts_doubt(reader, line, width))
            return columns_refuse(reader, line,
                                  text_format("unknown columns %s", line_quote(line).text).text);
    }
    columns_set(reader, reader->form->pairs[0], 0, 1);
    reader->layout->width = 2;
    return (width == 2 && !reader->form->needed_extras) ||
           columns_refuse(reader, reader->tokenizer->line,
                          text_format("%zu columns have no names", width).text);
}

// The last line that names the columns. A comment counts only if no other line does, and units
// alone only if there are no names.
static const Line *header_find(Reader *reader, size_t width) {
    const Line *header = NULL;
    int least = 0;
    for (const Line *line = reader->lines; line < reader->lines + reader->count; line++) {
        const Naming naming = line_naming(reader, *line, width);
        const int rank = 2 * naming.is_by_units + line->is_comment;
        if (naming.pair && (!header || rank <= least)) {
            header = line;
            least = rank;
        }
    }
    return header;
}

static bool columns_find(Reader *reader) {
    const size_t width = reader->cells->count;
    const size_t width_with_empty = reader->cells->seen;
    const Line *header = reader->header = header_find(reader, width);
    if (!header && width != 2 && header_find(reader, 0) && !header_find(reader, 0)->is_comment)
        return row_refuse(reader, reader->tokenizer->line); // its own marks have split it
    if (!header)
        return columns_assume(reader, width);
    const Naming naming = line_naming(reader, *header, width);
    if (naming.is_repeated)
        return columns_refuse(reader, *header, "two columns have the same name");
    columns_set(reader, naming.pair, naming.indices[0], naming.indices[1]);
    reader->header_delimiter = reader->cells->delimiter;
    reader->layout->width = reader->cells->count;
    if (header->is_comment && header->text[0] == '\t' && reader->layout->width > width_with_empty)
        return columns_refuse(reader, *header, "the '#' before a tab may be a column or not");
    return header_find_extras(reader->cells, reader->form, line_origin(reader, *header),
                              reader->layout, reader->error);
}

// Under the user's choice the header is the last line that is neither a comment nor units, whatever
// it says; or else a damaged row.
static bool columns_take(Reader *reader) {
    Layout *layout = reader->layout;
    const size_t *chosen = reader->form->chosen;
    columns_set(reader, reader->form->pairs[0], chosen[0] - 1, chosen[1] - 1);
    layout->width = reader->cells->seen;
    const Line *last = NULL;
    for (const Line *line = reader->lines; line < reader->lines + reader->count; line++) {
        if (line->is_comment)
            continue;
        cells_split(reader->cells, *line, layout->delimiter);
        if (!last || !header_is_of_units(reader->cells, layout))
            last = line;
    }
    const Line *named = header_find(reader, layout->width);
    reader->header = last && !(named && named > last) ? last : named;
    if (last && !is_index_header(reader, *last)) {
        cells_split(reader->cells, *last, layout->delimiter);
        layout->width = MAX(layout->width, reader->cells->seen);
        if (starts_like_number(*last) || chosen_values(reader))
            return row_refuse(reader, *last);
    }
    if (named) {
        const Naming naming = line_naming(reader, *named, layout->width);
        if (named == reader->header && naming.pair)
            reader->header_delimiter = reader->cells->delimiter;
        if (naming.pair == reader->form->pairs[0] && !naming.is_repeated &&
            (naming.indices[0] + 1 != chosen[0] || naming.indices[1] + 1 != chosen[1]))
            NOTE(reader->notes, "%s: this header gives [%zu, %zu], but %s overrules it",
                 origin_describe(line_origin(reader, *named)).text, naming.indices[0] + 1,
                 naming.indices[1] + 1, reader->form->key);
    }
    return MAX(chosen[0], chosen[1]) <= layout->width ||
           REFUSE(reader->error, line_origin(reader, reader->tokenizer->line),
                  "%s is past the file's %zu columns", reader->form->key, layout->width);
}

// Their units

// A row of units may be split like the data or like the header.
static bool is_row_of_units(Reader *reader, Line line) {
    cells_split(reader->cells, line, reader->layout->delimiter);
    if (!header_is_of_units(reader->cells, reader->layout))
        cells_split(reader->cells, line, reader->header_delimiter);
    return header_is_of_units(reader->cells, reader->layout);
}

static bool units_read(Reader *reader) {
    Layout *layout = reader->layout;
    const Origin origin = line_origin(reader, *reader->header);
    cells_split(reader->cells, *reader->header, reader->header_delimiter);
    header_describe(reader->cells, reader->form, origin, layout, reader->notes);
    for (const Line *line = reader->header + 1; line < reader->lines + reader->count; line++) {
        const bool is_units = is_row_of_units(reader, *line);
        const bool is_full = cells_text(reader->cells, layout->columns[0].index)[0] &&
                             cells_text(reader->cells, layout->columns[1].index)[0];
        if (line->is_comment && !(is_units && is_full))
            continue;
        if (!is_units && strpbrk(line->text, "0123456789"))
            return row_refuse(reader, *line);
        if (is_units && !is_full && reader->cells->delimiter == ' ')
            return REFUSE(reader->error, line_origin(reader, *line),
                          "this row has fewer units than there are columns, and spaces do not show "
                          "which is whose; write - for a column without one");
        if (!header_add_units(reader->cells, reader->form, line_origin(reader, *line), layout,
                              reader->error))
            return false;
    }
    return header_check_units(layout, origin, reader->notes, reader->error);
}

// A title or a comment may speak of another unit. It need not mean a column that states none, so it
// earns only a note.
static void hints_note(Reader *reader) {
    for (const Line *line = reader->lines; line < reader->lines + reader->count; line++) {
        if (reader->header && line >= reader->header &&
            (line == reader->header || !line->is_comment))
            continue;
        for (const Column *column = reader->layout->columns; column < layout_end(reader->layout);
             column++) {
            if (!column->unit &&
                measure_is_hinted(line->text, quantity_dimension(column->quantity))) {
                column_note_doubt(column, line->text, line_origin(reader, *line), reader->notes);
                return;
            }
        }
    }
}

bool preamble_read(CsvTokenizer *tokenizer, const TableForm *form, Cells *cells, Layout *layout,
                   json_t *notes, Error *error) {
    *layout = (Layout){0};
    Reader reader = {form, tokenizer, cells, .layout = layout, .notes = notes, .error = error};
    bool ok = first_row_find(&reader);
    if (ok) {
        reader.header_delimiter = layout->delimiter;
        cells_split(cells, tokenizer->line, layout->delimiter);
        ok = (form->chosen[0] ? columns_take(&reader) : columns_find(&reader)) &&
             (!reader.header || units_read(&reader));
    }
    if (ok)
        hints_note(&reader);
    for (size_t i = 0; i < reader.count; i++)
        free(reader.lines[i].text);
    return ok;
}
