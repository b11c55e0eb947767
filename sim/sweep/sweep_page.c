#include "sim/sweep/sweep_page.h"

#include "monitor/report/page.h"

// In the order of the columns. Empty if the row is not known.
static json_t *results_list(const SweepTable *table, int32_t point) {
    json_t *results = sweep_table_results(table, point);
    json_t *list = json_values(results);
    json_decref(results);
    return list;
}

bool sweep_page_save(const SweepTable *table, SweepSource source, const char *path, Error *error) {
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
        json_array_append_new(rows, results_list(table, point));
    json_t *page = page_begin("sweep");
    json_object_update_new(page, json_pack("{so so so so so}", "name",
                                           json_text(settings_text(table->base, KEY_NAME)), "axes",
                                           axes, "columns", columns, "rows", rows, "replay",
                                           sweep_replay_describe(plan, source)));
    const bool ok = json_save_as(page, page_print, path, error);
    json_decref(page);
    return ok;
}
