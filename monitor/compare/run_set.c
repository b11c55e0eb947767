#include "monitor/compare/run_set.h"

#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "monitor/compare/pairing.h"
#include "monitor/report/report.h"

RunSet run_set_of(const char *label, const json_t *reports) {
    RunSet side = {label, json_array(), 0, true};
    for (size_t i = 0; i < json_array_size(reports); i++) {
        json_t *report = json_array_get(reports, i);
        if (text_equal(json_get_text(json_object_get(report, "run"), "status"), "completed"))
            json_array_append(side.reports, report);
        else
            side.incomplete++;
    }
    side.is_complete = json_array_size(side.reports) > 0;
    if (!side.is_complete)
        json_array_extend(side.reports, (json_t *)reports);
    return side;
}

static int is_json(const struct dirent *entry) {
    return entry->d_name[0] != '.' && text_ends_with(entry->d_name, ".json");
}

// By its name, its opening or its sections. Such a file must load; any other may be passed over.
static bool claims_to_be_report(const char *path) {
    char opening[64];
    file_read_small(path, opening, sizeof opening);
    json_t *document = json_load_file(path, 0, NULL);
    const bool claims =
        text_starts_with(basename(path), REPORT_PREFIX) ||
        (proc_figure(opening, "\"format\":") >= 1 && strstr(opening, "\"run\"")) ||
        (json_object_get(document, "format") && json_object_get(document, "metrics"));
    json_decref(document);
    return claims;
}

static bool report_add(json_t *reports, const char *path, Error *error) {
    json_t *report = report_load(path, error);
    if (!report)
        return false;
    // The rest can be large, and is not compared.
    static const char *const compared[] = {"run",          "metrics",    "host",      "hosts",
                                           "phases",       "kernels",    "functions", "allocations",
                                           "flame_graphs", "own_metrics"};
    json_t *kept = json_object();
    for (size_t i = 0; i < COUNT_OF(compared); i++)
        json_object_set(kept, compared[i], json_object_get(report, compared[i]));
    json_array_append_new(reports, kept);
    json_decref(report);
    return true;
}

static bool folder_load(json_t *reports, const char *folder, Error *error) {
    struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, is_json, alphasort);
    bool ok =
        count >= 0 || FAIL(error, STATUS_BAD_INPUT, "cannot read %s: %s", folder, strerror(errno));
    size_t unpaired = 0; // of pairs, only one benchmark's are compared
    for (int i = 0; i < count; i++) {
        const size_t place = json_array_size(reports);
        const Path path = path_join(folder, entries[i]->d_name);
        if (ok && file_is_regular(path.text))
            ok = report_add(reports, path.text, error) || !claims_to_be_report(path.text);
        unpaired += json_array_size(reports) > place && !pair_mark(json_array_get(reports, place));
        if (ok && unpaired > MAX_RUNS)
            ok = FAIL(error, STATUS_BAD_INPUT, "%s holds more than the limit of %d reports", folder,
                      MAX_RUNS);
        free(entries[i]);
    }
    free(entries);
    return ok &&
           (json_array_size(reports) ||
            FAIL(error, STATUS_BAD_INPUT, "%s holds no reports (" REPORT_PREFIX "*.json)", folder));
}

bool run_set_load(RunSet *side, const char *path, Error *error) {
    json_t *reports = json_array();
    const bool ok =
        file_is_folder(path) ? folder_load(reports, path, error) : report_add(reports, path, error);
    if (!ok && text_ends_with(path, ".txt") && file_exists(path))
        error_fill(error, STATUS_BAD_INPUT,
                   "%s: not a report in JSON; give the .json file of that run", path);
    *side = run_set_of(path, reports);
    json_decref(reports);
    return ok;
}

void run_set_free(RunSet *side) {
    json_decref(side->reports);
    side->reports = NULL;
}

Values run_set_values(const RunSet *side, const char *metric) {
    Values values = {memory_allocate(json_array_size(side->reports), sizeof(double)), 0};
    for (size_t i = 0; i < json_array_size(side->reports); i++) {
        const double value =
            json_get_figure(json_object_get(json_array_get(side->reports, i), "metrics"), metric);
        if (!isnan(value))
            values.of[values.count++] = value;
    }
    values_sort(values);
    return values;
}

double run_set_median(const RunSet *side, Metric metric) {
    const Values values = run_set_values(side, metric_specs[metric].name);
    const double median = values_quantile(values, 0.5);
    free(values.of);
    return median;
}

static int text_order(const json_t *a, const json_t *b, const void *unused) {
    char *first = json_to_text(a);
    char *second = json_to_text(b);
    const int order = strverscmp(first, second);
    free(first);
    free(second);
    return order;
}

json_t *run_set_facts(const RunSet *side, FactsOf *facts_of) {
    json_t *runs = json_array();
    json_t *distinct = json_object();
    for (size_t i = 0; i < json_array_size(side->reports); i++) {
        json_array_append_new(runs, facts_of(json_array_get(side->reports, i)));
        json_object_update(distinct, json_array_get(runs, i));
    }
    json_t *keys = json_sorted_keys(distinct, NULL);
    json_object_clear(distinct);
    for (size_t k = 0; k < json_array_size(keys); k++) {
        const char *key = json_string_value(json_array_get(keys, k));
        json_t *values = json_array();
        for (size_t i = 0; i < json_array_size(runs); i++) {
            json_t *value = json_object_get(json_array_get(runs, i), key);
            if (!json_list_has(values, value ? value : json_null()))
                json_array_append(values, value ? value : json_null());
        }
        json_sort(values, text_order, NULL);
        json_object_set_new(distinct, key, values);
    }
    json_decref(keys);
    json_decref(runs);
    return distinct;
}
