// The tables of a profiled report that name lines of users' programs.

#include <string.h>

#include "monitor/metrics/columns.h"
#include "monitor/report/report.h"

Text report_source_line(const json_t *row) {
    const char *file = basename(json_get_text(row, "file"));
    return file[0] ? text_format("%s:%.0f", file, json_get_figure(row, "line")) : (Text){""};
}

// The first rows of a section that have a file, each with its `place`.
static json_t *rows_place(const json_t *report, const char *key, size_t most) {
    const json_t *all = json_object_get(report, key);
    json_t *rows = json_array();
    for (size_t i = 0; i < json_array_size(all) && json_array_size(rows) < most; i++) {
        json_t *row = json_copy(json_array_get(all, i));
        json_set_text(row, "place", report_source_line(row).text);
        if (json_get_text(row, "place")[0])
            json_array_append(rows, row);
        json_decref(row);
    }
    return json_pack("{so}", key, rows);
}

void python_functions_print(const json_t *report, size_t most, FILE *stream) {
    static const TextColumn columns[] = {
        {"on the CPU", "self_s", UNIT_S, false}, {"blocking", "blocking_s", UNIT_S, false},
        {"waiting", "waiting_s", UNIT_S, false}, {"with callees", "total_s", UNIT_S, false},
        {"function", "name", UNIT_ID, true},     {"costliest line", "place", UNIT_ID, true}};
    json_t *section = rows_place(report, "functions", most);
    section_print(section, stream, "functions",
                  "Python's functions (blocking is the waiting that held the program up)", columns,
                  COUNT_OF(columns));
    json_decref(section);
}

void allocations_print(const json_t *report, size_t most, FILE *stream) {
    static const TextColumn columns[] = {{"growth", "growth_bytes", UNIT_BYTES, false},
                                         {"function", "name", UNIT_ID, true},
                                         {"line", "place", UNIT_ID, true}};
    json_t *section = rows_place(report, "allocations", most);
    section_print(section, stream, "allocations", "Python's lines whose allocations grew", columns,
                  COUNT_OF(columns));
    json_decref(section);
}
