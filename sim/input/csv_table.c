#include "sim/input/csv_table.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "sim/input/csv_preamble.h"
#include "sim/input/timestamp.h"

enum { MAX_ROWS = 2000000 };

typedef struct {
    const TableForm *form;
    CsvTokenizer tokenizer;
    Cells cells;
    Layout layout;
    char decimal_mark; // the one in use, once a number has shown it
    Text mark_doubt;   // until a number shows that the mark is not one for thousands
    Text pandas_doubt; // the first line, if it may be the numbers of the columns
    StampKind stamps;  // as the first row has them
    int64_t first_ns, last_ns;
    Text first_time, first_topic;
    size_t passed_over;
    Table *table;
    json_t *notes;
    Error *error;
} Reader;

static Origin row_origin(const Reader *reader) {
    return (Origin){reader->tokenizer.path, reader->tokenizer.line.number, 0};
}

static const char *column_cell(const Reader *reader, int column) {
    return cells_text(&reader->cells, reader->layout.columns[column].index);
}

static const Measure *column_unit(const Column *column) {
    return column->unit ? column->unit : measure_base(quantity_dimension(column->quantity));
}

// As in "1,200", or in "1.200" where semicolons suggest a country that writes it so.
static bool may_mark_thousands(const char *cell, const char *mark, char delimiter) {
    const char *digits = cell + (cell[0] == '-');
    return (*mark == ',' || delimiter == ';') && *digits != '0' && mark > digits &&
           mark - digits <= 3 && strlen(mark + 1) == 3;
}

static bool number_read(Reader *reader, const char *cell, const char *what, double *number) {
    if (!cell_to_number(cell, number) || !isfinite(*number))
        return REFUSE(reader->error, row_origin(reader),
                      "%s must be a finite number, not '%s'; mend the line%s", what, cell,
                      form_other_way(reader->form).text);
    const char *mark = strpbrk(cell, ".,");
    if (!mark)
        return true;
    if (reader->decimal_mark && *mark != reader->decimal_mark)
        return REFUSE(reader->error, row_origin(reader),
                      "'%s' has a '%c' where earlier numbers have a '%c'; use one decimal mark, "
                      "and none for thousands",
                      cell, *mark, reader->decimal_mark);
    if (!may_mark_thousands(cell, mark, reader->layout.delimiter))
        reader->mark_doubt.text[0] = '\0';
    else if (!reader->decimal_mark)
        reader->mark_doubt = text_format("%s: '%s' is read as %g, not as thousands",
                                         origin_describe(row_origin(reader)).text, cell, *number);
    reader->decimal_mark = *mark;
    return true;
}

static bool is_missing(const char *cell) {
    static const char *const marks[] = {"",     "nan",  "-nan", "na", "n/a",
                                        "#n/a", "null", "none", NULL};
    return text_index_any_case(marks, cell) >= 0;
}

static bool value_read(Reader *reader, int index, double *value) {
    const Column *column = &reader->layout.columns[index];
    *value = NAN;
    if (index && reader->form->extra_count && is_missing(column_cell(reader, index)))
        return true;
    if (!number_read(reader, column_cell(reader, index), quantity_name(column->quantity), value))
        return false;
    *value = measure_convert(column_unit(column), *value);
    return true;
}

// The first row tells whether times are those of a clock, and a Unix time's size tells its unit.
static void stamps_recognise(Reader *reader) {
    Column *column = &reader->layout.columns[0];
    const char *cell = column_cell(reader, 0);
    double number = 0;
    reader->first_time = text_format("%s", cell);
    reader->stamps = timestamp_from_iso(cell, NULL);
    if (!cell_to_number(cell, &number))
        return;
    column->unit = column->unit ? column->unit : timestamp_unix_unit(number);
    if (column->unit && timestamp_is_unix(measure_convert(column->unit, number)))
        reader->stamps = STAMP_UNIX;
}

static bool nanoseconds_read(Reader *reader, double *ns) {
    const size_t place = reader->layout.nanoseconds_place;
    *ns = 0;
    return !place ||
           (number_read(reader, cells_text(&reader->cells, place - 1), "nanoseconds", ns) &&
            ((*ns >= 0 && *ns < 1e9) ||
             REFUSE(reader->error, row_origin(reader), "a stamp cannot have %g nanoseconds", *ns)));
}

static bool time_read(Reader *reader, double *time_s) {
    const bool is_first = !reader->table->count;
    if (is_first)
        stamps_recognise(reader);
    double part_ns = 0;
    if (!nanoseconds_read(reader, &part_ns))
        return false;
    if (!reader->stamps) {
        const bool ok = value_read(reader, 0, time_s);
        *time_s += part_ns / 1e9;
        return ok;
    }
    const char *cell = column_cell(reader, 0);
    int64_t ns = 0;
    double number = 0;
    if (reader->stamps == STAMP_UNIX
            ? !cell_to_number(cell, &number) || !isfinite(number) ||
                  !timestamp_from_number(cell, number, reader->layout.columns[0].unit, &ns)
            : timestamp_from_iso(cell, &ns) != reader->stamps)
        return REFUSE(reader->error, row_origin(reader),
                      "'%s' is not a time like the first, '%.64s'; mend the line%s", cell,
                      reader->first_time.text, form_other_way(reader->form).text);
    ns += (int64_t)part_ns;
    const int64_t day_ns = INT64_C(86400000000000);
    if (reader->stamps == STAMP_TIME_OF_DAY && !is_first) // on the day that is nearest to the last
        ns += llround((double)(reader->last_ns - ns) / (double)day_ns) * day_ns;
    reader->last_ns = ns;
    reader->first_ns = is_first ? ns : reader->first_ns;
    *time_s = (double)(ns - reader->first_ns) / 1e9;
    return true;
}

// A log of several topics has rows that are blank but for the time and another topic's numbers.
static bool is_of_another_topic(const Reader *reader) {
    const Column *columns = reader->layout.columns;
    if (reader->form->extra_count || column_cell(reader, 1)[0] ||
        (columns[0].quantity != QUANTITY_TIME && column_cell(reader, 0)[0]))
        return false;
    for (size_t i = 0; i < reader->cells.count; i++)
        if (i != columns[0].index && cell_to_number(reader->cells.texts[i], NULL))
            return true;
    return false;
}

// pandas heads an array's columns with their numbers, and then writes every value with a point.
static void pandas_note(Reader *reader) {
    if (reader->tokenizer.line.number == 1 && reader->layout.delimiter == ',' &&
        cells_count_up(&reader->cells, 0))
        reader->pandas_doubt = line_quote(reader->tokenizer.line);
    if (reader->table->count == 1 && reader->pandas_doubt.text[0] &&
        strchr(column_cell(reader, 0), '.') && strchr(column_cell(reader, 1), '.'))
        NOTE(reader->notes, "%s:1: %s is read as a row; if it is a header, remove it",
             reader->tokenizer.path, reader->pandas_doubt.text);
}

static bool topic_check(Reader *reader) {
    const char *topic = cells_text(&reader->cells, reader->layout.topic_place - 1);
    if (!reader->table->count)
        reader->first_topic = text_format("%s", topic);
    return text_equal(topic, reader->first_topic.text) ||
           REFUSE(reader->error, row_origin(reader), "a second topic, '%s'; export one alone",
                  topic);
}

static size_t extra_place(const TableForm *form, Quantity quantity) {
    size_t place = 0;
    while (form->extras[place] != quantity)
        place++;
    return place;
}

static bool extras_read(Reader *reader) {
    Table *table = reader->table;
    table->extras = memory_grow(table->extras, table->count, sizeof *table->extras);
    double *values = table->extras[table->count];
    for (int i = 0; i < MOST_EXTRAS; i++)
        values[i] = NAN;
    for (int i = 2; i < 2 + (int)reader->layout.extra_count; i++)
        if (!value_read(reader, i,
                        &values[extra_place(reader->form, reader->layout.columns[i].quantity)]))
            return false;
    return true;
}

static bool row_read(Reader *reader) {
    Table *table = reader->table;
    const Layout *layout = &reader->layout;
    const size_t most = reader->form->most_rows ? reader->form->most_rows : MAX_ROWS;
    if (table->count + reader->passed_over == most)
        return REFUSE(reader->error, row_origin(reader), "more than the limit of %zu rows", most);
    cells_split(&reader->cells, reader->tokenizer.line, layout->delimiter);
    if (reader->cells.count > layout->width)
        return REFUSE(reader->error, row_origin(reader), "%zu values where there are %zu columns",
                      reader->cells.count, layout->width);
    if (is_of_another_topic(reader)) {
        reader->passed_over++;
        return true;
    }
    if (layout->topic_place && !topic_check(reader))
        return false;
    pandas_note(reader);
    Row row = {.line = reader->tokenizer.line.number};
    if (!(layout->columns[0].quantity == QUANTITY_TIME ? time_read(reader, &row.values[0])
                                                       : value_read(reader, 0, &row.values[0])) ||
        !value_read(reader, 1, &row.values[1]) ||
        (reader->form->extra_count && !extras_read(reader)))
        return false;
    APPEND(table->rows, table->count) = row;
    return true;
}

static bool rows_read(Reader *reader) {
    CsvTokenizer *tokenizer = &reader->tokenizer;
    while (tokenizer->line.text)
        if ((!tokenizer->line.is_comment && !row_read(reader)) ||
            !csv_tokenizer_advance(tokenizer, reader->error))
            return false;
    const char *name = quantity_name(reader->layout.columns[1].quantity);
    if (reader->passed_over)
        NOTE(reader->notes, "%s: passed over %zu row%s with no %s", tokenizer->path,
             reader->passed_over, text_plural((double)reader->passed_over), name);
    if (reader->mark_doubt.text[0])
        NOTE(reader->notes, "%s", reader->mark_doubt.text);
    return reader->table->count ||
           REFUSE(reader->error, (Origin){.source = tokenizer->path},
                  "the column of %s is empty; choose another with %s", name, reader->form->key);
}

// As in "column 2, 'v_mph': speed in mph, times 0.44704 for m/s".
static Text column_reading(const Reader *reader, const Column *column) {
    const Measure *unit = column_unit(column);
    const Measure *base = measure_base(unit->dimension);
    const bool is_time = column->quantity == QUANTITY_TIME;
    const StampKind stamps = is_time ? reader->stamps : STAMP_NONE;
    Text reading = text_format("column %zu", column->index + 1);
    if (column->heading[0])
        text_append(&reading, ", '%s'", column->heading);
    if (stamps > STAMP_UNIX)
        text_append(&reading, ": ISO 8601 time");
    else if (unit->dimension == DIMENSION_NUMBER)
        text_append(&reading, ": %s%s", quantity_name(column->quantity),
                    unit == base ? "" : " in %");
    else
        text_append(&reading, ": %s%s in %s%s", stamps ? "Unix " : "",
                    quantity_name(column->quantity), unit->symbol,
                    column->unit ? "" : " (assumed)");
    if (unit != base && stamps <= STAMP_UNIX && unit->dimension != DIMENSION_NUMBER)
        text_append(&reading, ", times %g for %s", measure_convert(unit, 1), base->symbol);
    if (is_time && reader->layout.nanoseconds_place)
        text_append(&reading, ", plus the ns of column %zu", reader->layout.nanoseconds_place);
    if (stamps)
        text_append(&reading, ", counted from the first row, %s", reader->first_time.text);
    return text_printable(reading.text);
}

bool table_read(const char *path, const TableForm *form, Table *table, json_t *notes,
                Error *error) {
    *table = (Table){0};
    Reader reader = {.form = form, .table = table, .notes = notes, .error = error};
    cells_open(&reader.cells);
    const bool ok =
        csv_tokenizer_open(&reader.tokenizer, path, error) &&
        preamble_read(&reader.tokenizer, form, &reader.cells, &reader.layout, notes, error) &&
        rows_read(&reader);
    for (int i = 0; ok && i < 2; i++)
        table->readings[i] = column_reading(&reader, &reader.layout.columns[i]);
    for (const Column *column = reader.layout.columns + 2;
         ok && column < layout_end(&reader.layout); column++)
        table->readings[2 + extra_place(form, column->quantity)] = column_reading(&reader, column);
    table->is_geographic = reader.layout.columns[0].quantity == QUANTITY_LONGITUDE;
    table->epoch_s = reader.stamps == STAMP_TIME_OF_DAY ? 0 : (double)reader.first_ns / 1e9;
    cells_close(&reader.cells);
    csv_tokenizer_close(&reader.tokenizer);
    return ok;
}
