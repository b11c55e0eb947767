#include "bench/runner.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/scratch.h"
#include "monitor/metrics/metrics.h"
#include "monitor/report/report.h"

Candidate candidate_of(const char *binary, Workload workload, Path folder) {
    return (Candidate){binary, workload, folder, json_array()};
}

void candidate_free(Candidate *candidate) {
    json_decref(candidate->reports);
}

static const char **options_add(const char **word, const char *flag, const json_t *values) {
    for (size_t i = 0; i < json_array_size(values); i++) {
        *word++ = flag;
        *word++ = json_string_value(json_array_get(values, i));
    }
    return word;
}

// For the caller to free.
static const char **command_line_of(const Candidate *candidate) {
    enum { MOST_OTHER_WORDS = 13 };
    const Workload *workload = &candidate->workload;
    const size_t options =
        json_array_size(workload->settings) + json_array_size(workload->profiles);
    const char **line = memory_allocate(2 * options + MOST_OTHER_WORDS, sizeof *line);
    const char *const run[] = {candidate->binary, "run", "--fast", "--json"};
    const char *const monitor[] = {candidate->binary, "monitor", "exec"};
    const char *const shell[] = {"sh", "-c", "--", workload->command};
    const char **word =
        workload->command ? mempcpy(line, monitor, sizeof monitor) : mempcpy(line, run, sizeof run);
    *word++ = "--out";
    *word++ = candidate->folder.text;
    word = options_add(word, "--set", workload->settings);
    word = options_add(word, "--profile", workload->profiles);
    *word++ = "--";
    if (workload->command)
        memcpy(word, shell, sizeof shell);
    else
        *word = workload->config;
    return line;
}

// As the keys of an object.
static json_t *report_names(const char *folder) {
    json_t *names = json_object();
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (text_starts_with(entry->d_name, REPORT_PREFIX) &&
            text_ends_with(entry->d_name, ".json"))
            json_object_set_new(names, entry->d_name, json_null());
    if (listing)
        closedir(listing);
    return names;
}

// Other benchmarks may be writing to the same folder.
static bool report_is_of(const json_t *report, const Run *run) {
    const json_t *monitor = json_object_get(json_object_get(report, "run"), "monitor");
    return run->candidate->workload.command ? json_get_figure(monitor, "pid") == run->timed.pid
                                            : json_equal(json_object_get(report, "processes"),
                                                         json_object_get(run->report, "processes"));
}

// A scenario's report is the one that it printed, and a command's is only in its file.
static void report_find(Run *run, const json_t *earlier_names) {
    const char *folder = run->candidate->folder.text;
    if (!run->candidate->workload.command)
        run->report = json_loads(run->timed.captured.output, 0, NULL);
    json_t *names = report_names(folder);
    const char *name = NULL;
    const json_t *unused = NULL;
    json_object_foreach (names, name, unused) {
        if (json_object_get(earlier_names, name))
            continue;
        const Path path = path_join(folder, name);
        json_t *report = report_load(path.text, &(Error){0});
        if (report_is_of(report, run)) {
            run->stem = path_format("%.*s", (int)(strlen(path.text) - strlen(".json")), path.text);
            run->report = run->report ? run->report : json_incref(report);
        }
        json_decref(report);
    }
    json_decref(names);
}

// Cuts it from the text.
static const char *last_line_take(char *text) {
    for (char *end = strchr(text, '\0'); end > text && end[-1] == '\n'; end--)
        end[-1] = '\0';
    char *newline = strrchr(text, '\n');
    if (newline)
        *newline = '\0';
    return newline ? newline + 1 : text;
}

static bool scenario_check(const Run *run, Error *error) {
    const Captured *said = &run->timed.captured;
    if (said->status == STATUS_OK && metric_in(run->report, METRIC_THROUGHPUT) > 0)
        return true;
    const bool says_why = said->status == STATUS_BAD_INPUT || said->status == STATUS_UNAVAILABLE ||
                          said->status == STATUS_INTERRUPTED || said->status == STATUS_TERMINATED;
    return FAIL(error,
                says_why       ? (Status)said->status
                : said->status ? STATUS_FAILED
                               : STATUS_BAD_INPUT,
                "%s exited with status %d and no whole report%s%s", run->candidate->binary,
                said->status, said->errors[0] ? ": " : "", last_line_take(said->errors));
}

// The monitor has the last word on standard error, with its notes before that.
static const char *last_words(const Run *run) {
    const json_t *notes = json_object_get(json_object_get(run->report, "run"), "notes");
    const json_t *finding = json_array_get(json_object_get(run->report, "bottlenecks"), 0);
    char *errors = run->timed.captured.errors;
    const char *line = last_line_take(errors);
    for (size_t left = json_array_size(notes); line != errors;) {
        line = last_line_take(errors);
        const bool is_note = left && text_starts_with(line, "note: ");
        left -= is_note;
        if (!is_note && line[0] && !text_equal(line, json_get_text(finding, "evidence")))
            return line;
    }
    return last_line_take(run->timed.captured.output);
}

// No failure has the status of a verdict.
static bool command_check(const Run *run, Error *error) {
    const char *command = run->candidate->workload.command;
    const Captured *said = &run->timed.captured;
    json_t *about = json_object_get(run->report, "run");
    if (!json_is_number(json_object_get(about, "exit_status")))
        return FAIL(error,
                    said->status == STATUS_UNAVAILABLE ? STATUS_UNAVAILABLE : STATUS_BAD_INPUT,
                    "'%.200s' could not be measured: %s", text_printable(command).text,
                    text_printable(last_line_take(said->errors)).text);
    if (said->status != STATUS_OK) {
        const Text words = text_printable(last_words(run));
        return FAIL(error, STATUS_BAD_INPUT, "'%.200s' exited with status %d%s%s",
                    text_printable(command).text, said->status, words.text[0] ? ": " : "",
                    words.text);
    }
    json_set_text(about, "name", text_printable(command).text);
    json_object_set_new(about, "benchmarked", json_true());
    return true;
}

static bool runs_time(Run *runs, int count, bool watched, Error *error) {
    TimedRun timed[2] = {0};
    json_t *earlier_names[2] = {0};
    for (int i = 0; i < count; i++) {
        const Candidate *candidate = runs[i].candidate;
        timed[i] = (TimedRun){.command = command_line_of(candidate),
                              .is_monitor = candidate->workload.command != NULL};
        earlier_names[i] = report_names(candidate->folder.text);
    }
    bool ok = timeshare_run(timed, count, watched, error);
    for (int i = 0; i < count; i++) {
        free((void *)timed[i].command);
        timed[i].command = NULL;
        runs[i].timed = timed[i];
        if (timed[i].pid)
            report_find(&runs[i], earlier_names[i]);
        if (ok && timed[i].pid && !timed[i].was_cut_short)
            ok = (timed[i].is_monitor ? command_check : scenario_check)(&runs[i], error);
        json_decref(earlier_names[i]);
    }
    return ok;
}

bool runs_take(Run *runs, int count, Error *error) {
    return runs_time(runs, count, count > 1, error);
}

bool run_warm_up(Run *run, Error *error) {
    Candidate *candidate = run->candidate;
    const Path folder = candidate->folder;
    const char *command = candidate->workload.command;
    Scratch scratch;
    if (!scratch_make(&scratch, error))
        return false;
    log_progress("warming up %s", text_printable(command ? command : candidate->binary).text);
    candidate->folder = scratch.path;
    const bool ok = runs_time(run, 1, true, error);
    candidate->folder = folder;
    run->stem = (Path){""};
    log_progress("%s", "");
    scratch_remove(&scratch);
    return ok;
}

bool run_keep(Run *run, Error *error) {
    const char *folder = run->candidate->folder.text;
    json_array_append(run->candidate->reports, run->report);
    return (run->stem.text[0] ||
            (folder_prepare(folder, error) && report_reserve(folder, &run->stem, error))) &&
           report_save(run->report, run->stem.text, error);
}

void run_remove_files(const Run *run) {
    static const char *const endings[] = {"json", "txt", "html"};
    for (size_t i = 0; run->stem.text[0] && i < COUNT_OF(endings); i++)
        unlink(path_format("%s.%s", run->stem.text, endings[i]).text);
}

void run_free(Run *run) {
    timed_run_free(&run->timed);
    json_decref(run->report);
    run->report = NULL;
}

bool candidate_run(Candidate *candidate, Error *error) {
    Run run = {.candidate = candidate};
    bool ok = runs_take(&run, 1, error);
    if (ok && candidate->workload.command)
        ok = run_keep(&run, error);
    else if (ok) // its files stand as it wrote them
        json_array_append(candidate->reports, run.report);
    run_free(&run);
    return ok;
}

bool candidates_run_in_turns(Candidate *candidates, int count, int runs, Error *error) {
    bool ok = true;
    for (int turn = 0; ok && turn < runs * count; turn++) {
        log_progress("run %d of %d", turn + 1, runs * count);
        ok = candidate_run(&candidates[turn % count], error);
    }
    log_progress("%s", "");
    return ok;
}
