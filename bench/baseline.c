#include "bench/baseline.h"

#include <string.h>

#include "base/text.h"
#include "monitor/facts.h"

bool baseline_path(const char *folder, const char *name, Path *path, Error *error) {
    *path = path_join(folder, text_format("%s.json", name).text);
    return (name[0] && name[0] != '.' && !strchr(name, '/') && strlen(name) <= 100) ||
           FAIL(error, STATUS_USAGE,
                "a baseline's name has 1 to 100 characters, no '/' and no leading '.'");
}

static json_t *document_load(const char *path, Error *error) {
    json_t *document = json_load_format(path, "baseline", BASELINE_FORMAT, error);
    if (!document || json_is_array(json_object_get(document, "baselines")))
        return document;
    json_decref(document);
    error_fill(error, STATUS_BAD_INPUT, "%s: not a qfleet baseline", path);
    return NULL;
}

static json_t *entry_for(const json_t *report) {
    const json_t *host = json_object_get(report, "host");
    const json_t *run = json_object_get(report, "run");
    return json_pack("{s{sO? sO? sO? sO?} so sO? sO? sO? sO?}", "hardware", "processor",
                     json_object_get(host, "processor"), "cores", json_object_get(host, "cores"),
                     "backend", json_object_get(run, "backend"), "device",
                     json_object_get(run, "device"), "scenario", scenario_facts(report), "saved",
                     json_object_get(run, "started"), "commit", json_object_get(run, "commit"),
                     "build_type", json_object_get(host, "build_type"), "fingerprint",
                     json_object_get(run, "fingerprint"));
}

static bool same_in(const json_t *a, const json_t *b, const char *key) {
    return json_equal(json_object_get(a, key), json_object_get(b, key));
}

// The size of the list if there is none.
static size_t entry_index(const json_t *entries, const json_t *wanted) {
    size_t index = 0;
    while (index < json_array_size(entries) &&
           !(same_in(json_array_get(entries, index), wanted, "hardware") &&
             same_in(json_array_get(entries, index), wanted, "scenario")))
        index++;
    return index;
}

static Text absence_explain(const json_t *entries, const json_t *wanted) {
    for (size_t i = 0; i < json_array_size(entries); i++) {
        if (!same_in(json_array_get(entries, i), wanted, "hardware"))
            continue;
        json_t *theirs = json_object_get(json_array_get(entries, i), "scenario");
        json_t *ours = json_object_get(wanted, "scenario");
        json_t *keys = json_sorted_keys(theirs, ours);
        Text why = text_format("this scenario; the one for this hardware differs in");
        for (size_t k = 0; k < json_array_size(keys); k++)
            if (!same_in(theirs, ours, json_string_value(json_array_get(keys, k))))
                text_append(&why, " %s", json_string_value(json_array_get(keys, k)));
        json_decref(keys);
        return why;
    }
    const json_t *hardware = json_object_get(wanted, "hardware");
    return text_format("this hardware (%s on %s, %.0f cores)", json_get_text(hardware, "backend"),
                       json_get_text(hardware, "device"), json_get_figure(hardware, "cores"));
}

json_t *baseline_find(const char *path, const json_t *report, Error *error) {
    if (!file_exists(path)) {
        error_fill(error, STATUS_BAD_INPUT, "there is no baseline %s; make it with --save-baseline",
                   path);
        return NULL;
    }
    json_t *document = document_load(path, error);
    if (!document)
        return NULL;
    const json_t *entries = json_object_get(document, "baselines");
    json_t *wanted = entry_for(report);
    json_t *entry = json_array_get(entries, entry_index(entries, wanted));
    entry = json_get_figure(entry, "throughput") > 0 ? json_incref(entry) : NULL;
    if (!entry)
        error_fill(error, STATUS_BAD_INPUT,
                   "%s has no throughput for %s. Add one with --save-baseline", path,
                   absence_explain(entries, wanted).text);
    json_decref(wanted);
    json_decref(document);
    return entry;
}

static json_t *document_load_or_begin(const char *path, Error *error) {
    if (!folder_prepare(path_folder(path).text, error))
        return NULL;
    return file_exists(path) ? document_load(path, error)
                             : json_pack("{si s[]}", "format", BASELINE_FORMAT, "baselines");
}

bool baseline_can_save(const char *path, Error *error) {
    json_t *document = document_load_or_begin(path, error);
    const bool ok = document;
    json_decref(document);
    return ok;
}

bool baseline_save(const char *path, const json_t *report, double throughput, int runs,
                   Error *error) {
    json_t *document = document_load_or_begin(path, error);
    if (!document)
        return false;
    json_t *entries = json_object_get(document, "baselines");
    json_t *entry = entry_for(report);
    json_set_figure(entry, "throughput", throughput);
    json_set_figure(entry, "runs", runs);
    json_set_figure(entry, "workers", json_get_figure(json_object_get(report, "run"), "workers"));
    json_array_remove(entries, entry_index(entries, entry));
    json_array_append_new(entries, entry);
    const bool ok = json_save(document, path, error);
    json_decref(document);
    return ok;
}
