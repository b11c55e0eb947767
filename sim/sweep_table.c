#include "sim/sweep_table.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/build.h"
#include "base/csv_row.h"
#include "base/memory.h"
#include "monitor/facts.h"
#include "monitor/results.h"
#include "monitor/statistics.h"

#define MAX_TABLE_BYTES ((size_t)1 << 30)

static const char *const last_columns[] = {"seeds",
                                           "collision_probability",
                                           "collision_probability_low",
                                           "collision_probability_high",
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

SweepTable sweep_table_make(const SweepPlan *plan) {
    SweepTable table = {.plan = plan,
                        .points = json_object(),
                        .digests = memory_allocate((size_t)plan->point_count, sizeof(uint64_t)),
                        .rows = memory_allocate((size_t)plan->point_count, sizeof(char *)),
                        .descriptor = STDOUT_FILENO};
    size_t count = 0;
    for (int axis = 0; axis < plan->axis_count; axis++)
        APPEND(table.columns, count) = plan->axes[axis].key.text;
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        if (metric_specs[metric].kind == KIND_RESULT)
            APPEND(table.columns, count) = metric_specs[metric].name;
    for (size_t i = 0; i < COUNT_OF(last_columns); i++)
        APPEND(table.columns, count) = last_columns[i];
    APPEND(table.columns, count) = NULL;
    table.header = line_of(&table, NULL);
    return table;
}

static Text hex_of(uint64_t number) {
    return text_format("%016" PRIx64, number);
}

static uint64_t digest_of(const Scenario *scenario) {
    json_t *report = json_pack("{s{so sO}}", "run", "config", settings_to_json(&scenario->settings),
                               "inputs", scenario->inputs);
    json_t *facts = scenario_facts(report);
    json_set_text(facts, "version", build_version);
    char *text = json_to_text(facts);
    const uint64_t digest = text_digest(text);
    free(text);
    json_decref(facts);
    json_decref(report);
    return digest;
}

bool sweep_table_confirm(const SweepTable *table, int32_t point, const Scenario *scenario,
                         Error *error) {
    return digest_of(scenario) == table->digests[point] ||
           FAIL(error, STATUS_FAILED,
                "a file that the scenario names has changed since the sweep began");
}

bool sweep_table_expect(SweepTable *table, int32_t point, const Scenario *scenario, Error *error) {
    table->digests[point] = digest_of(scenario);
    const Text digest = hex_of(table->digests[point]);
    if (!json_object_get(table->points, digest.text))
        return json_object_set_new(table->points, digest.text, json_integer(point)) == 0;
    error_fill(error, STATUS_BAD_INPUT,
               "the same scenario as an earlier point; a value is repeated, or is not used");
    return sweep_plan_locate(table->plan, point, error);
}

static bool line_keep(SweepTable *table, const char *line, int number, Error *error) {
    const char *comma = strrchr(line, ',');
    const json_t *point = comma ? json_object_get(table->points, comma + 1) : NULL;
    if (number == 1
            ? strlen(line) + 1 != strlen(table->header) || !text_starts_with(table->header, line)
            : !point)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s:%d: %s; to start afresh, name another file or remove this one", table->path,
                    number,
                    number == 1 ? "these are not this sweep's columns, or the file has been edited"
                                : "this row has been edited, or is of another scenario, grid, "
                                  "number of seeds or version");
    if (point && !table->rows[json_integer_value(point)])
        table->rows[json_integer_value(point)] = text_join(line, "", "\n");
    return true;
}

static bool ends_in_two_hashes(const char *line) {
    enum { HASH = 16 };
    const size_t length = strlen(line);
    return length > 2 * HASH + 1 && strspn(line + length - HASH, "0123456789abcdef") == HASH &&
           strspn(line + length - 2 * HASH - 1, "0123456789abcdef") == HASH;
}

// A last row that was cut short is run again.
static bool rows_read(SweepTable *table, Error *error) {
    size_t size = 0;
    char *text = file_read_text(table->path, MAX_TABLE_BYTES, &size, error);
    bool ok = text;
    int number = 0;
    for (char *rest = text; ok && rest;) {
        char *line = strsep(&rest, "\n");
        line[strcspn(line, "\r")] = '\0';
        number++;
        if (number == 1 ? size > 0 : line[0] && (rest || ends_in_two_hashes(line)))
            ok = line_keep(table, line, number, error);
    }
    free(text);
    return ok;
}

static bool line_write(const SweepTable *table, const char *line, Error *error) {
    return file_write_all(table->descriptor, line, strlen(line)) ||
           FAIL(error, STATUS_FAILED, "cannot write %s: %s",
                table->path ? table->path : "to standard output", strerror(errno));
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
    char target[PATH_MAX]; // of a link
    const bool ok =
        file_replace(realpath(table->path, target) ? target : table->path, text, size, error);
    free(text);
    return ok;
}

static bool file_hold(SweepTable *table, Error *error) {
    if (table->descriptor > STDOUT_FILENO)
        close(table->descriptor);
    table->descriptor = open(table->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (table->descriptor < 0)
        return FAIL(error, STATUS_BAD_INPUT, "cannot write %s: %s", table->path, strerror(errno));
    table->is_file = file_is_regular(table->path);
    return !table->is_file || flock(table->descriptor, LOCK_EX | LOCK_NB) == 0 ||
           errno != EWOULDBLOCK ||
           FAIL(error, STATUS_BAD_INPUT,
                "another sweep is writing %s; give each shard a file of its own", table->path);
}

bool sweep_table_open(SweepTable *table, const char *path, Error *error) {
    table->path = path;
    if (path && !file_hold(table, error))
        return false;
    if (!table->is_file)
        return line_write(table, table->header, error);
    return rows_read(table, error) && file_rewrite(table, error) && file_hold(table, error);
}

bool sweep_table_add(SweepTable *table, int32_t point, const FleetTotals *totals, Error *error) {
    double values[METRIC_COUNT];
    metrics_clear(values);
    results_measure(totals, values);
    const Interval chance =
        proportion_interval((double)totals->collided_worlds, (double)totals->worlds);
    json_t *row = json_object();
    json_set_figure(row, "seeds", (double)totals->worlds);
    json_set_figure(row, "collision_probability", values[METRIC_COLLISION_SHARE]);
    json_set_figure(row, "collision_probability_low", chance.low);
    json_set_figure(row, "collision_probability_high", chance.high);
    json_set_text(row, "fingerprint", hex_of(totals->fingerprint).text);
    json_set_text(row, "scenario_digest", hex_of(table->digests[point]).text);
    for (int axis = 0; axis < table->plan->axis_count; axis++)
        json_object_set_new(row, table->columns[axis],
                            node_to_json(sweep_plan_value(table->plan, point, axis)));
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        if (metric_specs[metric].kind == KIND_RESULT)
            json_set_figure(row, metric_specs[metric].name, values[metric]);
    table->rows[point] = line_of(table, row);
    json_decref(row);
    return !table->is_file || line_write(table, table->rows[point], error);
}

bool sweep_table_release(SweepTable *table, int32_t point, Error *error) {
    for (; !table->is_file && table->streamed < point; table->streamed++)
        if (table->rows[table->streamed] && !line_write(table, table->rows[table->streamed], error))
            return false;
    return true;
}

bool sweep_table_finish(SweepTable *table, Error *error) {
    return table->is_file ? file_rewrite(table, error)
                          : sweep_table_release(table, table->plan->point_count, error);
}

void sweep_table_free(SweepTable *table) {
    if (table->descriptor > STDOUT_FILENO)
        close(table->descriptor);
    for (int32_t point = 0; point < table->plan->point_count; point++)
        free(table->rows[point]);
    free(table->rows);
    free(table->digests);
    free(table->columns);
    free(table->header);
    json_decref(table->points);
}
