#include "sim/launch/run_profiles.h"

#include "monitor/profile/profiles.h"
#include "monitor/profile/python_profile.h"
#include "monitor/profile/python_sampler.h"
#include "monitor/report/report.h"

static bool trace_write(json_t *report, const json_t *parts, ProfilePlaces places, Error *error) {
    json_t *trace = trace_build(report, parts, (double)places.began_ns);
    const bool ok = profile_file_add(report, trace, json_print_line, places.trace_path, error);
    json_decref(trace);
    return ok;
}

static int part_compare(const json_t *a, const json_t *b, const void *unused) {
    return json_compare_figures(a, b, "worker");
}

int run_profiles_begin(Scenario *scenario, const char *folder) {
    int sampler = 0;
    Error error;
    if (scenario->job.run.profile_functions && job_has_programs(&scenario->job) &&
        !python_sampler_start(folder, &sampler, &error))
        scenario_note(scenario, "only the workers are profiled: %s", error.message);
    return sampler;
}

bool run_profiles_write(const Job *job, json_t *parts, ProfilePlaces places, json_t *report,
                        Error *error) {
    json_sort(parts, part_compare, NULL);
    const bool whole = json_array_size(parts) == (size_t)job->plan.workers;
    if (!whole && (job->run.profile_kernels || job->run.profile_functions || job->run.tracing))
        report_add_note(report, text_format("only %zu of %d workers left a profile",
                                            json_array_size(parts), job->plan.workers)
                                    .text);
    if (job->run.profile_kernels && whole)
        kernel_profile_add(report, parts);
    json_t *workers = job->run.profile_functions ? cpu_profile_add(report, parts) : NULL;
    json_object_set_new(workers, "has_kernels", json_boolean(job->run.profile_kernels));
    python_sampler_finish(places.sampler);
    if (places.sampler)
        python_functions_add(report, places.run_folder);
    if (job->run.profile_memory && job_has_programs(job))
        python_allocations_add(report, places.run_folder);
    const bool ok = (!workers || cpu_profile_write(report, workers, places.stem, error)) &&
                    (!job->run.profile_memory || memory_report_write(report, places.stem, error)) &&
                    (!job->run.tracing || trace_write(report, parts, places, error));
    json_decref(workers);
    return ok;
}
