#include "sim/sweep/sweep_resume.h"

#include <stdlib.h>
#include <string.h>

#include "base/csv_row.h"
#include "base/log.h"
#include "base/memory.h"
#include "sim/sweep/sweep_sample.h"

#define MAX_TABLE_BYTES ((size_t)1 << 30)

enum { DIGEST_DIGITS = 16, NOWHERE = -1 };

typedef struct {
    SweepTable *table;
    json_t *cells;                   // of the line in hand
    size_t width;                    // the number of the file's columns
    int *places;                     // for each of the table's columns, its place in the file
    int digest_place;                // in the file
    json_t *indices[MAX_SWEEP_AXES]; // from the text of a cell to its place among the values
    char **texts[MAX_SWEEP_AXES];    // and back
    SweepSample sample;
    int32_t previous, resolved; // the point of the row before; how many a search has passed
    int line;
} Reader;

static bool reader_refuse(const Reader *reader, const char *cause, Error *error) {
    return FAIL(error, STATUS_BAD_INPUT,
                "%s:%d: %s; to start afresh, name another file or remove this one",
                reader->table->output.path.text, reader->line, cause);
}

static const char *cell_at(const Reader *reader, int place) {
    return json_string_value(json_array_get(reader->cells, (size_t)place));
}

// The file may lack metrics, which a later release has added. It may have no other columns.
static bool header_read(Reader *reader, Error *error) {
    const SweepTable *table = reader->table;
    size_t count = 0;
    size_t found = 0;
    Text lacking = {""};
    bool has_keys = true;
    for (const char **column = table->columns; *column; column++) {
        int place = (int)json_array_size(reader->cells) - 1;
        while (place != NOWHERE && !text_equal(cell_at(reader, place), *column))
            place--;
        has_keys &= place != NOWHERE || column >= table->columns + table->plan->axis_count;
        APPEND(reader->places, count) = reader->digest_place = place; // the digest is the last
        found += place != NOWHERE;
        if (place == NOWHERE)
            text_append(&lacking, "%s%s", lacking.text[0] ? ", " : "", *column);
    }
    reader->width = json_array_size(reader->cells);
    if (!has_keys || reader->digest_place == NOWHERE || found != reader->width)
        return reader_refuse(
            reader, "these are not this sweep's columns, or the file has been edited", error);
    if (lacking.text[0])
        log_line("note: the rows in %s have no %s. Those cells stay empty; remove a row to have "
                 "it run again",
                 table->output.path.text, lacking.text);
    return true;
}

static void values_index(Reader *reader) {
    const SweepPlan *plan = reader->table->plan;
    for (int axis = 0; axis < plan->axis_count; axis++) {
        const YamlNode *values = &plan->axes[axis].values;
        reader->indices[axis] = json_object();
        reader->texts[axis] = memory_allocate(values->count + 1, sizeof(char *));
        for (size_t i = 0; i < values->count; i++) {
            json_t *value = yaml_node_to_json(&values->items[i]);
            reader->texts[axis][i] = csv_cell_text(value);
            json_object_set_new_nocheck(reader->indices[axis], reader->texts[axis][i],
                                        json_integer((json_int_t)i));
            json_decref(value);
        }
    }
}

static int32_t point_by_values(const Reader *reader) {
    const SweepPlan *plan = reader->table->plan;
    json_int_t point = 0;
    for (int axis = 0; axis < plan->axis_count; axis++) {
        const json_t *index =
            json_object_get(reader->indices[axis], cell_at(reader, reader->places[axis]));
        if (!index)
            return NOWHERE;
        point = point * (json_int_t)plan->axes[axis].values.count + json_integer_value(index);
    }
    return (int32_t)point;
}

static bool digest_take(SweepTable *table, int32_t point, Error *error) {
    if (table->digests[point])
        return true;
    Scenario scenario;
    const bool ok = sweep_plan_scenario(table->plan, table->base, point, &scenario, error) &&
                    sweep_table_expect(table, point, &scenario, error);
    scenario_free(&scenario);
    return ok;
}

// Leaves NOWHERE for a row of another sweep.
static bool point_find(Reader *reader, int32_t *point, Error *error) {
    SweepTable *table = reader->table;
    const char *digest = cell_at(reader, reader->digest_place);
    const int32_t guess = point_by_values(reader);
    if (guess != NOWHERE) {
        // Where shards' files have been joined, each begins again near the start of the grid.
        const bool needs_proof = sweep_sample_takes(&reader->sample, guess) ||
                                 guess < reader->previous / 2 || table->rows[guess];
        *point = reader->previous = guess;
        if (!needs_proof)
            return true;
        if (!digest_take(table, guess, error))
            return false;
    }
    while (guess == NOWHERE && !json_object_get(table->points, digest) &&
           reader->resolved < table->plan->point_count)
        if (!digest_take(table, reader->resolved++, error))
            return false;
    const json_t *found = json_object_get(table->points, digest);
    *point = found ? (int32_t)json_integer_value(found) : NOWHERE;
    return true;
}

// In the table's columns. Its values are the plan's, since the first release cut long ones short.
static char *row_rebuild(const Reader *reader, int32_t point) {
    const SweepTable *table = reader->table;
    char *row = NULL;
    size_t size = 0;
    FILE *stream = memory_required(open_memstream(&row, &size));
    for (int column = 0; table->columns[column]; column++) {
        if (column < table->plan->axis_count)
            csv_cell_print(stream,
                           reader->texts[column][sweep_plan_index(table->plan, point, column)]);
        else if (reader->places[column] != NOWHERE)
            csv_cell_print(stream, cell_at(reader, reader->places[column]));
        fputc(table->columns[column + 1] ? ',' : '\n', stream);
    }
    fclose(stream);
    return row;
}

// A last row that was cut short is run again.
static bool row_read(Reader *reader, bool has_line_end, Error *error) {
    const char *digest = json_array_size(reader->cells) == reader->width
                             ? cell_at(reader, reader->digest_place)
                             : "";
    const bool is_whole = strlen(digest) == DIGEST_DIGITS;
    int32_t point = NOWHERE;
    if (!json_array_size(reader->cells) || (!is_whole && !has_line_end))
        return true;
    if (is_whole && !point_find(reader, &point, error))
        return false;
    if (point == NOWHERE)
        return reader_refuse(
            reader, "this row has been edited, or is of another scenario, grid or number of seeds",
            error);
    if (!reader->table->rows[point])
        reader->table->rows[point] = row_rebuild(reader, point);
    return true;
}

static void reader_free(Reader *reader) {
    for (int axis = 0; axis < reader->table->plan->axis_count; axis++) {
        for (char **text = reader->texts[axis]; *text; text++)
            free(*text);
        free(reader->texts[axis]);
        json_decref(reader->indices[axis]);
    }
    sweep_sample_free(&reader->sample);
    free(reader->places);
}

bool sweep_resume(SweepTable *table, Error *error) {
    size_t size = 0;
    char *text = file_read_text(table->output.path.text, MAX_TABLE_BYTES, &size, error);
    bool ok = text;
    if (text && size) {
        int32_t rows = 0;
        for (const char *end = text; (end = strchr(end, '\n')) && *++end;)
            rows++;
        Reader reader = {table, .sample = sweep_sample_make(table->plan, rows)};
        values_index(&reader);
        for (char *rest = text; ok && rest;) {
            reader.cells = csv_row_split(strsep(&rest, "\n"));
            ok = ++reader.line == 1 ? header_read(&reader, error) : row_read(&reader, rest, error);
            json_decref(reader.cells);
        }
        reader_free(&reader);
    }
    free(text);
    return ok;
}
