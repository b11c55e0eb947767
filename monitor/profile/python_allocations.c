// The lines whose allocations grew, from the file that each Python process has left.

#include <dirent.h>
#include <math.h>
#include <stdlib.h>

#include "monitor/profile/profiles.h"
#include "monitor/profile/python_profile.h"
#include "monitor/report/report.h"

enum { MOST_ALLOCATIONS = 100, ALARMING_BYTES = 8 << 20 };

// Processes that run the same line share a row, whose pid is of the one that grew most.
static void process_merge(json_t *lines, const json_t *rows) {
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        const Text key =
            text_format("%.0f %s", json_get_figure(row, "line"), json_get_text(row, "file"));
        const double bytes = json_get_figure(row, "growth_bytes");
        const double others =
            fmax(json_get_figure(json_object_get(lines, key.text), "growth_bytes"), 0);
        if (bytes > others)
            json_object_set_nocheck(lines, key.text, row);
        json_set_figure(json_object_get(lines, key.text), "growth_bytes", bytes + others);
    }
}

static int growth_compare(const json_t *a, const json_t *b, const void *unused) {
    return json_compare_figures(b, a, "growth_bytes");
}

// It comes first if it is large, or if memory is all that was asked about.
static void finding_add(json_t *report, const json_t *row) {
    json_t *findings = json_object_get(report, "bottlenecks");
    const double bytes = json_get_figure(row, "growth_bytes");
    const int pid = (int)json_get_figure(row, "pid");
    json_t *finding = json_incref(finding_find(report, BOTTLENECK_MEMORY, pid));
    for (size_t i = json_array_size(findings); i-- > 0;)
        if (json_array_get(findings, i) == finding)
            json_array_remove(findings, i);
    if (!finding)
        finding = json_pack("{ss si ss}", "kind", bottleneck_name(BOTTLENECK_MEMORY), "pid", pid,
                            "evidence", "");
    finding_preface(finding, text_format("What `%.80s` (%.80s) allocates kept growing, by %s.",
                                         json_get_text(row, "name"), report_source_line(row).text,
                                         text_bytes(bytes).text)
                                 .text);
    json_set_text(finding, "advice",
                  "If it never levels off, it is a leak. Find what keeps those objects, and bound "
                  "it or let them go.");
    const bool is_first = bytes >= ALARMING_BYTES || !json_object_get(report, "functions");
    json_array_insert_new(findings, is_first ? 0 : json_array_size(findings), finding);
}

void python_allocations_add(json_t *report, const char *folder) {
    json_t *lines = json_object();
    DIR *entries = opendir(folder);
    bool is_any = false;
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        if (!text_ends_with(entry->d_name, ".allocations"))
            continue;
        json_t *rows = json_load_file(path_join(folder, entry->d_name).text, 0, NULL);
        process_merge(lines, rows);
        json_decref(rows);
        is_any = true;
    }
    if (entries)
        closedir(entries);
    json_t *rows = json_values(lines);
    json_sort(rows, growth_compare, NULL);
    json_list_truncate(rows, MOST_ALLOCATIONS);
    json_object_set_new(report, "allocations", rows);
    if (json_get_figure(json_array_get(rows, 0), "growth_bytes") >= NOTABLE_GROWTH_BYTES)
        finding_add(report, json_array_get(rows, 0));
    if (is_any)
        report_add_note(report,
                        "tracing allocations makes Python many times slower and takes memory for "
                        "each object, so this report's times and sizes are not the program's own");
    else
        report_add_note(report, "no Python process had its allocations traced; those of other "
                                "languages are not, nor Python's under -E, -I or -S");
    json_decref(lines);
}
