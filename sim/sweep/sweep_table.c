#include "sim/sweep/sweep_table.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/csv_row.h"
#include "base/memory.h"
#include "monitor/metrics/results.h"
#include "monitor/metrics/statistics.h"

static const char *const last_columns[] = {"seeds",
                                           "collision_probability",
                                           "collision_probability_low",
                                           "collision_probability_high",
                                           COLLIDED_WORLDS,
                                           "fingerprint",
                                           "scenario_digest"};

static char *line_of(const SweepTable *table, const json_t *row) {
    char *line = NULL;
    size_t size = 0;
    FILE *stream = memory_required(open_memstream(&line, &size));
    csv_row_print(stream, table->columns, row);
    fclose(stream);
    return line;
}

static bool is_of_traffic(const char *name) {
    return text_starts_with(name, "traffic");
}

// The points all have a network, or none has.
static bool sweeps_network(const SweepPlan *plan, const Settings *base) {
    bool has_network = scenario_has_network(base);
    for (const Axis *axis = plan->axes; axis < plan->axes + plan->axis_count; axis++)
        has_network |= is_of_traffic(axis->key.text) || text_starts_with(axis->key.text, "network");
    return has_network;
}

SweepTable sweep_table_make(const SweepPlan *plan, const Settings *base) {
    SweepTable table = {.plan = plan,
                        .base = base,
                        .points = json_object(),
                        .digests = memory_allocate((size_t)plan->point_count, sizeof(uint64_t)),
                        .rows = memory_allocate((size_t)plan->point_count, sizeof(char *))};
    const bool has_network = sweeps_network(plan, base);
    size_t count = 0;
    for (int axis = 0; axis < plan->axis_count; axis++)
        APPEND(table.columns, count) = plan->axes[axis].key.text;
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        if (metric_specs[metric].kind == KIND_RESULT &&
            (has_network || !is_of_traffic(metric_specs[metric].name)))
            APPEND(table.columns, count) = metric_specs[metric].name;
    for (size_t i = 0; i < COUNT_OF(last_columns); i++)
        APPEND(table.columns, count) = last_columns[i];
    APPEND(table.columns, count) = NULL;
    table.header = line_of(&table, NULL);
    return table;
}

bool sweep_table_expect(SweepTable *table, int32_t point, const Scenario *scenario, Error *error) {
    const uint64_t digest = scenario_identity(scenario);
    if (table->digests[point])
        return digest == table->digests[point] ||
               FAIL(error, STATUS_FAILED,
                    "a file that the scenario names has changed since the sweep began");
    table->digests[point] = digest;
    const Text name = text_hex(digest);
    if (!json_object_get(table->points, name.text))
        return json_object_set_new(table->points, name.text, json_integer(point)) == 0;
    error_fill(error, STATUS_BAD_INPUT,
               "the same scenario as an earlier point; a value is repeated, or is not used");
    return sweep_plan_locate(table->plan, point, error);
}

static bool line_write(SweepTable *table, const char *line, Error *error) {
    if (table->output.path.text[0])
        return output_append(&table->output, line, strlen(line), error);
    return file_write_all(STDOUT_FILENO, line, strlen(line)) ||
           FAIL(error, STATUS_FAILED, "cannot write to standard output: %s", strerror(errno));
}

// Replaces the file by its rows in order.
static bool file_rewrite(SweepTable *table, Error *error) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = memory_required(open_memstream(&text, &size));
    fputs(table->header, stream);
    for (int32_t point = 0; point < table->plan->point_count; point++)
        fputs(table->rows[point] ? table->rows[point] : "", stream);
    fclose(stream);
    const bool ok = output_replace(&table->output, text, size, error);
    free(text);
    return ok;
}

bool sweep_table_begin(SweepTable *table, Error *error) {
    return table->output.is_file ? file_rewrite(table, error)
                                 : line_write(table, table->header, error);
}

bool sweep_table_add(SweepTable *table, int32_t point, const FleetTotals *totals, Error *error) {
    double values[METRIC_COUNT];
    metrics_clear(values);
    results_measure(totals, values);
    const Interval chance =
        proportion_interval((double)totals_collided_worlds(totals), (double)totals->worlds);
    json_t *row = json_object();
    json_set_figure(row, "seeds", (double)totals->worlds);
    json_set_figure(row, "collision_probability", values[METRIC_COLLISION_SHARE]);
    json_set_figure(row, "collision_probability_low", chance.low);
    json_set_figure(row, "collision_probability_high", chance.high);
    json_object_set_new(row, COLLIDED_WORLDS, results_collided_worlds(totals));
    json_set_text(row, "fingerprint", text_hex(totals->fingerprint).text);
    json_set_text(row, "scenario_digest", text_hex(table->digests[point]).text);
    for (int axis = 0; axis < table->plan->axis_count; axis++)
        json_object_set_new(row, table->columns[axis],
                            yaml_node_to_json(sweep_plan_value(table->plan, point, axis)));
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        if (metric_specs[metric].kind == KIND_RESULT)
            json_set_figure(row, metric_specs[metric].name, values[metric]);
    table->rows[point] = line_of(table, row);
    json_decref(row);
    return !table->output.is_file || line_write(table, table->rows[point], error);
}

json_t *sweep_table_results(const SweepTable *table, int32_t point) {
    enum { HASHES = 2 };
    if (!table->rows[point])
        return NULL;
    json_t *cells = csv_row_split(table->rows[point]);
    json_t *results = json_object();
    for (size_t i = (size_t)table->plan->axis_count; i + HASHES < json_array_size(cells); i++) {
        json_t *value =
            json_loads(json_string_value(json_array_get(cells, i)), JSON_DECODE_ANY, NULL);
        json_object_set_new(results, table->columns[i], value ? value : json_null());
    }
    json_decref(cells);
    return results;
}

bool sweep_table_release(SweepTable *table, int32_t point, Error *error) {
    for (; !table->output.is_file && table->streamed < point; table->streamed++)
        if (table->rows[table->streamed] && !line_write(table, table->rows[table->streamed], error))
            return false;
    return true;
}

bool sweep_table_finish(SweepTable *table, Error *error) {
    return table->output.is_file ? file_rewrite(table, error)
                                 : sweep_table_release(table, table->plan->point_count, error);
}

void sweep_table_free(SweepTable *table) {
    output_close(&table->output);
    for (int32_t point = 0; point < table->plan->point_count; point++)
        free(table->rows[point]);
    free(table->rows);
    free(table->digests);
    free(table->columns);
    free(table->header);
    json_decref(table->points);
}
