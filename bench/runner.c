#include "bench/runner.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/scratch.h"
#include "comms/process/subprocess.h"
#include "monitor/metrics/metrics.h"

Candidate candidate_of(const char *binary, Workload workload, Path folder) {
    return (Candidate){binary, workload, folder, NULL, json_array()};
}

void candidate_free(Candidate *candidate) {
    json_decref(candidate->warm_up);
    json_decref(candidate->reports);
}

static const char *last_line(char *text) {
    for (char *end = strchr(text, '\0'); end > text && end[-1] == '\n'; end--)
        end[-1] = '\0';
    const char *newline = strrchr(text, '\n');
    return newline ? newline + 1 : text;
}

static json_t *run_once(const char *binary, Workload workload, const char *folder, Error *error) {
    const char *const opening[] = {binary, "run", "--fast", "--json", "--out", folder};
    const size_t settings = json_array_size(workload.settings);
    const char **command = memory_allocate(COUNT_OF(opening) + 2 * settings + 3, sizeof *command);
    const char **word = mempcpy(command, opening, sizeof opening);
    for (size_t i = 0; i < settings; i++) {
        *word++ = "--set";
        *word++ = json_string_value(json_array_get(workload.settings, i));
    }
    *word++ = "--";
    *word = workload.config;
    Captured run;
    const bool ended = subprocess_capture(command, &run, error);
    json_t *report = ended && run.status == STATUS_OK ? json_loads(run.output, 0, NULL) : NULL;
    if (ended && !(metric_in(report, METRIC_THROUGHPUT) > 0)) {
        const bool says_why = run.status == STATUS_BAD_INPUT || run.status == STATUS_UNAVAILABLE ||
                              run.status == STATUS_INTERRUPTED || run.status == STATUS_TERMINATED;
        error_fill(error,
                   says_why     ? (Status)run.status
                   : run.status ? STATUS_FAILED
                                : STATUS_BAD_INPUT,
                   "%s exited with status %d and no whole report%s%s", binary, run.status,
                   run.errors[0] ? ": " : "", last_line(run.errors));
        json_decref(report);
        report = NULL;
    }
    captured_free(&run);
    free(command);
    return report;
}

bool candidate_warm_up(Candidate *candidate, Error *error) {
    Scratch scratch;
    if (!scratch_make(&scratch, error))
        return false;
    log_progress("warming up %s", candidate->binary);
    json_decref(candidate->warm_up);
    candidate->warm_up = run_once(candidate->binary, candidate->workload, scratch.path.text, error);
    log_progress("%s", "");
    scratch_remove(&scratch);
    return candidate->warm_up;
}

bool candidates_run_interleaved(Candidate *candidates, int count, int runs, Error *error) {
    bool ok = true;
    for (int turn = 0; ok && turn < runs * count; turn++) {
        Candidate *candidate = &candidates[turn % count];
        log_progress("run %d of %d", turn + 1, runs * count);
        json_t *report =
            run_once(candidate->binary, candidate->workload, candidate->folder.text, error);
        ok = report && json_array_append_new(candidate->reports, report) == 0;
    }
    log_progress("%s", "");
    return ok;
}
