#include "cli/monitor_exec.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "base/scratch.h"
#include "monitor/collect/programs.h"
#include "monitor/profile/profiles.h"
#include "monitor/profile/python_profile.h"
#include "monitor/profile/python_sampler.h"
#include "monitor/report/page.h"
#include "monitor/report/report.h"
#include "monitor/report/report_verdict.h"
#include "monitor/service/command_tree.h"

// So that each Python process of the command joins the profile as it starts.
static bool environment_prepare(const char *folder, ProfileChoice profile, Error *error) {
    Path hook;
    if (!scenario_find_python("profiling/sitecustomize.py", &hook, error))
        return false;
    const char *earlier = getenv("PYTHONPATH");
    char *path = text_join(path_folder(hook.text).text, earlier && earlier[0] ? ":" : "",
                           earlier ? earlier : "");
    setenv("PYTHONPATH", path, 1);
    setenv("QFLEET_PROFILE_READER", text_format("%d", profile.functions ? getpid() : 0).text, 1);
    setenv("QFLEET_PROFILE_ALLOCATIONS", profile.memory ? folder : "", 1);
    free(path);
    return true;
}

// The command's orphans pass to us, so all that descends from us is the one program.
static bool sampling_start(const char *folder, int *sampler, Error *error) {
    json_t *programs = json_pack("[{si}]", "pid", getpid());
    const bool ok = json_save(programs, path_join(folder, PROGRAMS_FILE).text, error) &&
                    python_sampler_start(folder, sampler, error);
    json_decref(programs);
    return ok;
}

static bool profiles_write(json_t *report, const char *stem, const char *folder,
                           ProfileChoice profile, Error *error) {
    json_object_set_new(json_object_get(report, "run"), "profiled", json_true());
    if (profile.functions)
        python_functions_add(report, folder);
    if (profile.memory)
        python_allocations_add(report, folder);
    return (!profile.functions || cpu_profile_write(report, NULL, stem, error)) &&
           (!profile.memory || memory_report_write(report, stem, error)) &&
           report_save(report, stem, error) && page_save_report(report, NULL, stem, error);
}

static void result_print(const TreeResult *result, bool is_profiled) {
    const json_t *notes = json_object_get(json_object_get(result->report, "run"), "notes");
    const json_t *first = json_array_get(json_object_get(result->report, "bottlenecks"), 0);
    for (size_t i = 0; i < json_array_size(notes); i++)
        log_line("note: %s", json_string_value(json_array_get(notes, i)));
    if (first && is_profiled)
        log_line("%s", json_get_text(first, "evidence"));
    log_line("%s Report: %s.txt%s and .json", report_verdict(result->report, true).text,
             result->stem.text, is_profiled ? ", .html" : "");
}

int monitor_exec(char **command, const char *out_folder, ProfileChoice profile) {
    const bool is_profiled = profile.functions || profile.memory;
    Scratch scratch = {0};
    const char *folder = scratch.path.text;
    int sampler = 0;
    TreeResult result = {0};
    Error *error = &result.error;
    if (!is_profiled ||
        (scratch_make(&scratch, error) && environment_prepare(folder, profile, error) &&
         (!profile.functions || sampling_start(folder, &sampler, error))))
        result = command_tree_run(command, out_folder, sampler,
                                  profile.memory ? 0 : REMEDY(PROFILE_LINES));
    else
        result.exit_status = error->status;
    python_sampler_finish(sampler);
    if (is_profiled && error->status == STATUS_OK)
        profiles_write(result.report, result.stem.text, folder, profile, error);
    scratch_remove(&scratch);
    if (error->status == STATUS_OK)
        result_print(&result, is_profiled);
    else
        log_line("%s", error->message);
    json_decref(result.report);
    return result.exit_status;
}
