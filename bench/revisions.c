#include "bench/revisions.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/build.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/output.h"
#include "base/scratch.h"
#include "bench/history.h"
#include "comms/process/subprocess.h"
#include "monitor/compare/verdict.h"
#include "monitor/metrics/columns.h"
#include "monitor/platform/host.h"

enum { SHORT_HASH = 12 }; // as in reports

#define COMMAND(...) ((const char *const[]){__VA_ARGS__, NULL})
// The user's hooks are for the user's own checkouts.
#define GIT(repository, ...)                                                                       \
    COMMAND("git", "-C", repository, "-c", "core.hooksPath=/dev/null", __VA_ARGS__)

// Its output without the last newline, for the caller to free; NULL if it fails.
static char *git_ask(const char *const *command, Error *error) {
    Captured git;
    char *answer = NULL;
    if (subprocess_capture(command, &git, error) &&
        (git.status == 0 ||
         FAIL(error, STATUS_BAD_INPUT, "git: %.*s", (int)strcspn(git.errors, "\n"), git.errors)))
        answer = memory_required(
            strndup(git.output, strlen(git.output) - text_ends_with(git.output, "\n")));
    captured_free(&git);
    return answer;
}

static bool git_do(const char *const *command, Error *error) {
    char *answer = git_ask(command, error);
    const bool ok = answer;
    free(answer);
    return ok;
}

bool repository_find(Path *repository, Error *error) {
    for (const char *const *start = COMMAND(".", build_source_folder); *start; start++) {
        char *top = git_ask(GIT(*start, "rev-parse", "--show-toplevel"), error);
        if (!top && error->status != STATUS_BAD_INPUT)
            return false;
        *repository = path_format("%s", top ? top : "");
        const bool is_ours = top && file_exists(path_join(top, "agents/step.h").text);
        free(top);
        if (is_ours)
            return true;
    }
    return FAIL(error, STATUS_UNAVAILABLE,
                "found no git repository of qfleet; run this inside a clone of it");
}

Text working_commit(void) {
    char *name = git_ask(GIT(".", "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"),
                         &(Error){0});
    const Text commit = text_format("%s", name ? name : "");
    free(name);
    return commit;
}

static bool commit_resolve(const char *repository, const char *revision, Text *commit,
                           Error *error) {
    char *hash = git_ask(GIT(repository, "rev-parse", "--verify", "--end-of-options",
                             text_format("%s^{commit}", revision).text),
                         error);
    const bool found = hash;
    *commit = text_format("%s", found ? hash : "");
    free(hash);
    if (!found && error->status == STATUS_BAD_INPUT)
        error_fill(error, STATUS_BAD_INPUT, "'%s' is not a commit in %s", revision, repository);
    return found;
}

// False only if the build could not be tried; `*built` says how it went.
static bool tree_build(const char *tree, const char *log_path, bool *built, Error *error) {
    const Path build = path_join(tree, "build");
    const Text jobs = text_format("%d", host_usable_cores());
    const char *const *steps[] = {COMMAND("cmake", "-S", tree, "-B", build.text,
                                          "-DCMAKE_BUILD_TYPE=Release", "-DQFLEET_TESTS=OFF"),
                                  COMMAND("cmake", "--build", build.text, "--parallel", jobs.text)};
    Output log;
    bool ok = output_open(&log, log_path, 0, error) && output_overwrite(&log, "", 0, error);
    *built = true;
    for (size_t i = 0; ok && *built && i < COUNT_OF(steps); i++) {
        Captured step;
        ok = subprocess_capture(steps[i], &step, error) &&
             output_append(&log, step.output, strlen(step.output), error) &&
             output_append(&log, step.errors, strlen(step.errors), error);
        *built = step.status == 0;
        captured_free(&step);
    }
    output_close(&log);
    *built = *built && file_exists(path_join(build.text, "qfleet").text);
    return ok;
}

static json_t *tree_bench(const BenchOptions *options, const char *tree, const char *commit,
                          Error *error) {
    const Path folder = path_join(options->out_folder, commit);
    const Path log = path_join(folder.text, "build.log");
    bool built = false;
    log_line("building %s", commit);
    if (!folder_prepare(folder.text, error) || !tree_build(tree, log.text, &built, error))
        return NULL;
    if (!built)
        return bench_record_failure(options, commit, "build_failed",
                                    text_format("%s does not build; see %s", commit, log.text).text,
                                    error);
    const Path binary = path_join(tree, "build/qfleet");
    json_t *result = bench_run(options, binary.text, folder, commit, error);
    // Only the revision's own failure is its result: not an interrupt, nor a missing baseline.
    if (result || !text_starts_with(error->message, binary.text) ||
        error->status >= STATUS_UNAVAILABLE)
        return result;
    const Error cause = *error;
    return bench_record_failure(
        options, commit, "run_failed",
        text_format("%s%s", commit, cause.message + strlen(binary.text)).text, error);
}

json_t *revision_bench(const BenchOptions *options, const char *repository, const char *revision,
                       Error *error) {
    Text commit;
    Scratch scratch;
    if (!commit_resolve(repository, revision, &commit, error) || !scratch_make(&scratch, error))
        return NULL;
    const Path tree = path_join(scratch.path.text, "tree");
    json_t *result =
        git_do(GIT(repository, "worktree", "add", "--quiet", "--detach", tree.text, commit.text),
               error)
            ? tree_bench(options, tree.text, text_format("%.*s", SHORT_HASH, commit.text).text,
                         error)
            : NULL;
    git_do(GIT(repository, "worktree", "remove", "--force", "--force", tree.text), &(Error){0});
    scratch_remove(&scratch);
    return result;
}

// A build with local edits ("-dirty") is not the commit.
static bool history_has(const json_t *history, const char *commit, const char *scenario) {
    for (size_t i = 0; i < json_array_size(history); i++) {
        const char *recorded = json_get_text(json_array_get(history, i), "commit");
        const char *name = json_get_text(json_array_get(history, i), "scenario");
        const bool same_scenario = !name[0] || text_equal(name, scenario) ||
                                   (name[0] == '\'' && text_equal(name + 1, scenario));
        if (same_scenario && strlen(recorded) >= SHORT_HASH && text_starts_with(commit, recorded))
            return true;
    }
    return false;
}

static char *commits_list(const char *repository, const char *since, Error *error) {
    Text first = {""};
    if (since && !commit_resolve(repository, since, &first, error))
        return NULL;
    return git_ask(GIT(repository, "rev-list", "--first-parent", "--reverse",
                       text_format("%s%sHEAD", first.text, since ? ".." : "").text, "--"),
                   error);
}

json_t *nightly_bench(const BenchOptions *options, const char *repository, const char *since,
                      Error *error) {
    const Path latest = path_join(options->out_folder, "latest.txt");
    json_t *history = history_read(bench_history_path(options).text, error);
    char *commits = history ? commits_list(repository, since, error) : NULL;
    json_t *night = json_pack("{ss ss s[]}", "verdict", verdict_name(STATUS_OK), "time",
                              text_utc_now().text, "commits");
    bool ok = commits;
    char *rest = commits;
    for (const char *commit; ok && (commit = strsep(&rest, "\n"));) {
        if (!commit[0] || history_has(history, commit, options->scenario_name))
            continue;
        json_t *result = revision_bench(options, repository, commit, error);
        ok = result;
        if (!ok)
            break;
        json_set_text(night, "verdict",
                      verdict_name(verdict_worse(verdict_of(night), verdict_of(result))));
        json_array_append_new(json_object_get(night, "commits"), result);
        ok = json_save_as(night, nightly_print, latest.text, error);
    }
    // A night with nothing new leaves the last results in place.
    ok = ok && (file_exists(latest.text) || json_save_as(night, nightly_print, latest.text, error));
    free(commits);
    json_decref(history);
    if (!ok)
        json_decref(night);
    return ok ? night : NULL;
}

void nightly_print(const json_t *night, FILE *stream) {
    static const TextColumn columns[] = {{"commit", "commit", UNIT_ID, true},
                                         {"median throughput", "median", UNIT_RATE, false},
                                         {"of the previous", "percent", UNIT_PERCENT, false},
                                         {"fingerprint", "fingerprint", UNIT_ID, true},
                                         {"verdict", "summary", UNIT_ID, true}};
    json_t *rows = json_deep_copy(json_object_get(night, "commits"));
    double previous = NAN;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        const double median = bench_throughput(row, "median");
        json_set_figure(row, "median", median);
        json_set_figure(row, "percent", 100 * median / previous);
        json_set_text(row, "summary", verdict_describe(row).text);
        previous = isnan(median) ? previous : median;
    }
    fprintf(stream, "Nightly benchmark of %s: %s\n", json_get_text(night, "time"),
            verdict_describe(night).text);
    if (json_array_size(rows))
        columns_print(stream, columns, COUNT_OF(columns), rows);
    else
        fprintf(stream, "Every commit is in the history already.\n");
    json_decref(rows);
}
