#include "sim/launch/run_profiles.h"

#include "monitor/profile/profiles.h"
#include "monitor/report/report.h"

static bool file_add(json_t *report, const json_t *value, JsonPrinter *print, const char *path,
                     Error *error) {
    if (!json_save_as(value, print, path, error))
        return false;
    json_append_text(json_object_get(json_object_get(report, "run"), "files"), path);
    return true;
}

static bool functions_write(json_t *report, const json_t *functions, const char *stem,
                            Error *error) {
    return file_add(report, functions, cpu_profile_print,
                    report_sibling(stem, "cpu_profile_", ".txt").text, error) &&
           file_add(report, functions, cpu_profile_print_folded,
                    report_sibling(stem, "cpu_profile_", ".folded").text, error);
}

static bool trace_write(json_t *report, const json_t *parts, ProfilePlaces places, Error *error) {
    json_t *trace = trace_build(report, parts, (double)places.began_ns);
    const bool ok = file_add(report, trace, json_print_line, places.trace_path, error);
    json_decref(trace);
    return ok;
}

static int part_compare(const json_t *a, const json_t *b, const void *unused) {
    return json_compare_figures(a, b, "worker");
}

bool run_profiles_write(const Job *job, json_t *parts, ProfilePlaces places, json_t *report,
                        json_t **functions, Error *error) {
    json_sort(parts, part_compare, NULL);
    const bool whole = json_array_size(parts) == (size_t)job->plan.workers;
    if (!whole && (job->run.profile_kernels || job->run.profile_functions || job->run.tracing))
        report_add_note(report, text_format("only %zu of %d workers left a profile",
                                            json_array_size(parts), job->plan.workers)
                                    .text);
    if (job->run.profile_kernels && whole)
        kernel_profile_add(report, parts);
    *functions = job->run.profile_functions ? cpu_profile_merge(parts) : NULL;
    json_object_set_new(*functions, "has_kernels", json_boolean(job->run.profile_kernels));
    return (!*functions || functions_write(report, *functions, places.stem, error)) &&
           (!job->run.profile_memory ||
            file_add(report, report, memory_report_print,
                     report_sibling(places.stem, "memory_report_", ".txt").text, error)) &&
           (!job->run.tracing || trace_write(report, parts, places, error));
}
