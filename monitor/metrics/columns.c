#include "monitor/metrics/columns.h"

#include <assert.h>
#include <string.h>
#include <sys/param.h>

const TextColumn live_columns[LIVE_COLUMN_COUNT] = {
    {"process", NULL, UNIT_ID, true},
    {"pid", "pid", UNIT_ID, false},
    {"cars", "cars", UNIT_COUNT, false},
    {"peak", "peak_cars", UNIT_COUNT, false},
    {"CPU", "cpu_percent", UNIT_PERCENT, false},
    {"memory", "pss_bytes", UNIT_BYTES, false},
    {"thr", "threads", UNIT_COUNT, false},
    {"queue", "queue_depth", UNIT_COUNT, false},
    {"lat p50", "latency_p50_ms", UNIT_MS, false},
    {"lat p99", "latency_p99_ms", UNIT_MS, false},
    {"missed", "ticks_missed", UNIT_COUNT, false},
};

Text process_label(const json_t *process) {
    const char *role = json_get_text(process, "role");
    Text label =
        text_equal(role, "worker")
            ? text_format("worker %.0f", json_get_figure(process, "index"))
            : text_printable(text_equal(role, "command") ? json_get_text(process, "name") : role);
    if (json_get_text(process, "script")[0]) { // as wide as a dashboard of 80 columns allows
        label = text_printable(json_get_text(process, "name"));
        label.text[text_fit(label.text, 14)] = '\0';
    }
    if (json_get_figure(process, "rank") > 0)
        text_append(&label, "@%.0f", json_get_figure(process, "rank"));
    return label;
}

Text numbers_describe(const json_t *numbers) {
    enum { MOST_NAMED = 5 };
    const size_t count = json_array_size(numbers);
    const size_t named = count > MOST_NAMED + 1 ? MOST_NAMED : count;
    Text text = {""};
    for (size_t i = 0; i < named; i++) {
        const char *separator = i + 1 == count ? " and " : ", ";
        text_append(&text, "%s%.0f", i ? separator : "",
                    json_number_value(json_array_get(numbers, i)));
    }
    if (named < count)
        text_append(&text, " and %zu more", count - named);
    return text;
}

Text column_cell(const TextColumn *column, const json_t *row) {
    if (!column->key)
        return process_label(row);
    const json_t *value = json_object_get(row, column->key);
    if (json_array_size(value))
        return numbers_describe(value);
    if (json_is_string(value) && text_equal(column->key, "metric"))
        return text_printable(metric_caption(json_string_value(value)).text);
    if (json_is_string(value))
        return text_printable(json_string_value(value));
    return unit_format(column->unit, json_get_figure(row, column->key));
}

int column_width(const TextColumn *column, const json_t *rows) {
    int width = 0;
    for (size_t row = 0; row < json_array_size(rows); row++) {
        const Text cell = column_cell(column, json_array_get(rows, row));
        if (cell.text[0] && !text_equal(cell.text, "-"))
            width = MAX(width, text_width(cell.text));
    }
    return width ? MAX(width, text_width(column->heading)) : 0;
}

static void row_print(FILE *stream, const TextColumn *columns, const int *widths, size_t count,
                      const json_t *row) {
    int gap = 0; // held back, so that no line ends in spaces
    for (size_t i = 0; i < count; i++) {
        if (!widths[i])
            continue;
        const Text cell = row ? column_cell(&columns[i], row) : text_printable(columns[i].heading);
        const int padding = widths[i] - text_width(cell.text);
        gap += 2 + (columns[i].is_text ? 0 : padding);
        if (cell.text[0]) {
            fprintf(stream, "%*s%s", gap, "", cell.text);
            gap = 0;
        }
        gap += columns[i].is_text ? padding : 0;
    }
    fputc('\n', stream);
}

void columns_print(FILE *stream, const TextColumn *columns, size_t count, const json_t *rows) {
    enum { MAX_COLUMNS = 64 };
    assert(count <= MAX_COLUMNS);
    int widths[MAX_COLUMNS] = {0};
    for (size_t i = 0; i < count; i++)
        widths[i] = column_width(&columns[i], rows);
    row_print(stream, columns, widths, count, NULL);
    for (size_t row = 0; row < json_array_size(rows); row++)
        row_print(stream, columns, widths, count, json_array_get(rows, row));
}

void section_print(const json_t *report, FILE *stream, const char *key, const char *title,
                   const TextColumn *columns, size_t count) {
    const json_t *rows = json_object_get(report, key);
    if (!json_array_size(rows))
        return;
    fprintf(stream, "\n%s\n", title);
    columns_print(stream, columns, count, rows);
}

size_t line_length(const char *text, size_t width) {
    const size_t fitting = (size_t)text_fit(text, (int)width);
    if (!text[fitting])
        return fitting;
    const char *space = memrchr(text, ' ', fitting + 1);
    return space ? (size_t)(space - text) : strcspn(text, " ");
}

void paragraph_print(FILE *stream, int indent, const char *text) {
    enum { LINE_WIDTH = 100 };
    while (*text) {
        const size_t length = line_length(text, (size_t)(LINE_WIDTH - indent));
        fprintf(stream, "%*s%s\n", indent, "",
                text_printable(text_format("%.*s", (int)length, text).text).text);
        text += length + (text[length] == ' ');
    }
}
