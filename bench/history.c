#include "bench/history.h"

#include <csv.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/csv_row.h"
#include "base/memory.h"
#include "base/output.h"
#include "base/text.h"

enum { MAX_BYTES = 64 << 20 };

static const char *const usual_columns[] = {"time",
                                            "commit",
                                            "host",
                                            "verdict",
                                            "scenario",
                                            "backend",
                                            "device",
                                            "workers",
                                            "cars",
                                            "ticks",
                                            "runs",
                                            "throughput_min",
                                            "throughput_median",
                                            "throughput_p95",
                                            "throughput_max",
                                            "fingerprint",
                                            "build_type",
                                            NULL};

// A file gains these with its first command.
static const char *const command_columns[] = {
    "command",    "wall_s_min",   "wall_s_median",       "wall_s_p95",
    "wall_s_max", "cpu_s_median", "memory_bytes_median", NULL};

typedef struct {
    json_t *headings, *rows;
    json_t *row;
    size_t column;
    char *text;
    size_t size;
    bool ends_in_newline;
} History;

static void on_cell(void *text, size_t size, void *context) {
    History *history = context;
    Text cell = text_format("%.*s", (int)size, size ? (const char *)text : "");
    const char *heading = json_string_value(json_array_get(history->headings, history->column++));
    if (history->row && heading)
        json_set_text(history->row, heading, cell.text);
    if (history->row)
        return;
    for (char *at = cell.text; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    json_append_text(history->headings, cell.text);
}

static void on_row_end(int terminator, void *context) {
    History *history = context;
    if (history->row)
        json_array_append_new(history->rows, history->row);
    history->row = json_object();
    history->column = 0;
}

static void history_free(History *history) {
    json_decref(history->headings);
    json_decref(history->rows);
    json_decref(history->row);
    free(history->text);
}

static bool history_load(const char *path, History *history, Error *error) {
    *history = (History){json_array(), json_array(), .ends_in_newline = true};
    size_t size = 0;
    char *text = file_is_regular(path) ? file_read_text(path, MAX_BYTES, &size, error)
                                       : memory_allocate(1, 1);
    if (!text)
        return false;
    struct csv_parser parser;
    csv_init(&parser, 0);
    csv_parse(&parser, text, size, on_cell, on_row_end, history);
    csv_fini(&parser, on_cell, on_row_end, history);
    csv_free(&parser);
    history->ends_in_newline = !size || text[size - 1] == '\n';
    history->text = text;
    history->size = size;
    json_t *commit = json_string("commit");
    const bool ok = !json_array_size(history->headings) || json_list_has(history->headings, commit);
    json_decref(commit);
    return ok || FAIL(error, STATUS_BAD_INPUT,
                      "%s:1: no 'commit' column, so this is no history of qfleet's; save it as "
                      "UTF-8 with commas and its header first, or choose another --out",
                      path);
}

json_t *history_read(const char *path, Error *error) {
    History history;
    json_t *rows = history_load(path, &history, error) ? json_incref(history.rows) : NULL;
    history_free(&history);
    return rows;
}

static void headings_add(History *history, const char *const *columns) {
    for (; *columns; columns++) {
        json_t *heading = json_string(*columns);
        if (!json_list_has(history->headings, heading))
            json_array_append(history->headings, heading);
        json_decref(heading);
    }
}

static size_t header_length(const char *text) {
    size_t length = strspn(text, "\r\n");
    for (bool quoted = false; text[length] && (quoted || !strchr("\r\n", text[length])); length++)
        quoted ^= text[length] == '"';
    return length;
}

// The whole file as it was, but with the headings after the first `known` added to its header.
static void widened_print(const History *history, size_t known, const char *path, FILE *stream) {
    static const char mark[] = "\xef\xbb\xbf"; // by which a spreadsheet knows UTF-8
    char opening[sizeof mark] = "";
    if (known && file_read_small(path, opening, sizeof opening) && text_equal(opening, mark))
        fputs(mark, stream);
    const size_t length = header_length(history->text);
    fwrite(history->text, 1, length, stream);
    for (size_t i = known; i < json_array_size(history->headings); i++)
        fprintf(stream, "%s%s", i ? "," : "",
                json_string_value(json_array_get(history->headings, i)));
    fwrite(history->text + length, 1, history->size - length, stream);
    fputs(known || !history->ends_in_newline ? "" : "\n", stream);
}

static void row_print(const History *history, const json_t *row, FILE *stream) {
    const size_t count = json_array_size(history->headings);
    const char **columns = memory_allocate(count + 1, sizeof *columns);
    for (size_t i = 0; i < count; i++)
        columns[i] = json_string_value(json_array_get(history->headings, i));
    fputs(history->ends_in_newline ? "" : "\n", stream);
    csv_row_print(stream, columns, row);
    free(columns);
}

bool history_append(const char *path, const json_t *row, Error *error) {
    Output output;
    History history = {0};
    bool ok =
        output_open(&output, path, OUTPUT_AWAIT_LOCK, error) && history_load(path, &history, error);
    if (ok) {
        const size_t known = json_array_size(history.headings);
        if (!known)
            headings_add(&history, usual_columns);
        if (json_object_get(row, "command"))
            headings_add(&history, command_columns);
        const bool widens = json_array_size(history.headings) > known;
        char *text = NULL;
        size_t size = 0;
        FILE *stream = memory_required(open_memstream(&text, &size));
        if (widens)
            widened_print(&history, known, path, stream);
        row_print(&history, row, stream);
        fclose(stream);
        ok = (widens && history.size ? output_replace : output_append)(&output, text, size, error);
        free(text);
    }
    history_free(&history);
    output_close(&output);
    return ok;
}
