#include "bench/baseline.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/output.h"
#include "base/text.h"
#include "monitor/metrics/facts.h"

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

// A run that left its backend to qfleet matches the same machine's entry for whichever another
// version chose, if there is none for its own.
static json_t *entry_find(const json_t *entries, const json_t *wanted, const json_t *report) {
    json_t *found = json_array_get(entries, entry_index(entries, wanted));
    const json_t *asked =
        json_object_get(json_object_get(json_object_get(report, "run"), "config"), "run");
    const bool is_free = text_equal(json_get_text(asked, "backend"), "auto") &&
                         !json_is_number(json_object_get(asked, "device"));
    const json_t *ours = json_object_get(wanted, "hardware");
    for (size_t i = 0; !found && is_free && i < json_array_size(entries); i++) {
        json_t *entry = json_array_get(entries, i);
        const json_t *theirs = json_object_get(entry, "hardware");
        if (same_in(entry, wanted, "scenario") && same_in(theirs, ours, "processor") &&
            same_in(theirs, ours, "cores"))
            found = entry;
    }
    return found;
}

static Text absence_explain(const json_t *entries, const json_t *wanted) {
    for (size_t i = 0; i < json_array_size(entries); i++) {
        if (!same_in(json_array_get(entries, i), wanted, "hardware"))
            continue;
        json_t *theirs = json_object_get(json_array_get(entries, i), "scenario");
        json_t *ours = json_object_get(wanted, "scenario");
        if (json_object_get(ours, "command"))
            return text_format("this command line, only for others");
        json_t *keys = json_sorted_keys(theirs, ours);
        Text why = text_format("this scenario; the one for this hardware differs in");
        for (size_t k = 0; k < json_array_size(keys); k++)
            if (!same_in(theirs, ours, json_string_value(json_array_get(keys, k))))
                text_append(&why, " %s", json_string_value(json_array_get(keys, k)));
        json_decref(keys);
        return why;
    }
    const json_t *hardware = json_object_get(wanted, "hardware");
    if (!json_get_text(hardware, "backend")[0])
        return text_format("a command on this hardware (%s, %.0f cores)",
                           json_get_text(hardware, "processor"),
                           json_get_figure(hardware, "cores"));
    return text_format("this hardware (%s on %s, %.0f cores)", json_get_text(hardware, "backend"),
                       json_get_text(hardware, "device"), json_get_figure(hardware, "cores"));
}

json_t *baseline_find(const char *path, const json_t *report, Error *error) {
    if (!file_exists(path)) {
        error_fill(error, STATUS_BAD_INPUT,
                   "there is no baseline %s; make it with --save-baseline in place of --baseline",
                   path);
        return NULL;
    }
    json_t *document = document_load(path, error);
    if (!document)
        return NULL;
    const json_t *entries = json_object_get(document, "baselines");
    json_t *wanted = entry_for(report);
    json_t *entry = entry_find(entries, wanted, report);
    entry = json_get_figure(entry, "throughput") > 0 ? json_incref(entry) : NULL;
    if (!entry)
        error_fill(
            error, STATUS_BAD_INPUT,
            "%s has no throughput for %s. Add one with --save-baseline in place of --baseline",
            path, absence_explain(entries, wanted).text);
    json_decref(wanted);
    json_decref(document);
    return entry;
}

// Locks the file, which is empty if it has just been made. Close the output even on failure.
static json_t *document_open(Output *output, const char *path, Error *error) {
    if (!output_open(output, path, OUTPUT_AWAIT_LOCK, error))
        return NULL;
    return output->is_file && lseek(output->descriptor, 0, SEEK_END) > 0
               ? document_load(output->path.text, error)
               : json_pack("{si s[]}", "format", BASELINE_FORMAT, "baselines");
}

bool baseline_can_save(const char *path, Error *error) {
    if (!output_check(path, error))
        return false;
    if (!file_is_regular(path))
        return true;
    Output output;
    json_t *document = document_open(&output, path, error);
    const bool ok = document;
    json_decref(document);
    output_close(&output);
    return ok;
}

static void entry_put(json_t *document, const json_t *report, double throughput, int runs) {
    json_t *entries = json_object_get(document, "baselines");
    json_t *entry = entry_for(report);
    json_set_figure(entry, "throughput", throughput);
    json_set_figure(entry, "runs", runs);
    json_set_figure(entry, "workers", json_get_figure(json_object_get(report, "run"), "workers"));
    json_array_remove(entries, entry_index(entries, entry));
    json_array_append_new(entries, entry);
}

bool baseline_save(const char *path, const json_t *report, double throughput, int runs,
                   Error *error) {
    Output output;
    json_t *document = document_open(&output, path, error);
    bool ok = document;
    if (ok) {
        entry_put(document, report, throughput, runs);
        char *text = json_print_to_text(document, json_print);
        ok = output_replace(&output, text, strlen(text), error);
        free(text);
    }
    json_decref(document);
    output_close(&output);
    return ok;
}
