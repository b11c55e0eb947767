#include "sim/sweep/sweep_page.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "monitor/report/page.h"

// The cells after the keys' hold no comma, so they are counted from the end.
static json_t *figures_of(const char *line, size_t count) {
    enum { HASHES = 2 };
    json_t *figures = json_array();
    const char *end = strchr(line, '\0');
    for (size_t cell = 0; cell < count; cell++) {
        end = memrchr(line, ',', (size_t)(end - line));
        if (!end) { // the file has been edited
            json_array_clear(figures);
            break;
        }
        if (cell >= HASHES)
            json_array_insert_new(figures, 0,
                                  json_figure(end[1] == ',' ? NAN : strtod(end + 1, NULL)));
    }
    return figures;
}

bool sweep_page_save(const SweepTable *table, const char *name, const char *path, Error *error) {
    const SweepPlan *plan = table->plan;
    json_t *axes = json_array();
    for (const Axis *axis = plan->axes; axis < plan->axes + plan->axis_count; axis++)
        json_array_append_new(axes, json_pack("{so ss so}", "key", json_text(axis->key.text),
                                              "unit", key_unit(axis->key.text), "values",
                                              yaml_node_to_json(&axis->values)));
    json_t *columns = json_array();
    for (const char **column = table->columns + plan->axis_count; *column; column++)
        json_array_append_new(columns, json_string(*column));
    json_t *rows = json_array();
    for (int32_t point = 0; point < plan->point_count; point++)
        json_array_append_new(rows, table->rows[point]
                                        ? figures_of(table->rows[point], json_array_size(columns))
                                        : json_array());
    json_t *page = page_begin("sweep");
    json_object_update_new(page, json_pack("{so so so so}", "name", json_text(name), "axes", axes,
                                           "columns", columns, "rows", rows));
    const bool ok = json_save_as(page, page_print, path, error);
    json_decref(page);
    return ok;
}
