#include "sim/checkpoint/checkpointing.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/build.h"
#include "base/clock.h"
#include "sim/checkpoint/starting_point.h"
#include "sim/checkpoint/what_if.h"

#define USUAL_EVERY_S 60.0

typedef struct {
    Checkpointing *own;
    const CheckpointRequest *request;
    Scenario *scenario;
    const char *source; // of the checkpoint to start from, or NULL
    bool is_requeued;
    bool goes_on; // saving in the folder that it starts from
    int32_t newest_tick;
    json_t *saved;   // the head of its section "run"
    json_t *changes; // that make a what-if
} Loading;

static bool folder_has_checkpoints(const char *folder) {
    size_t count = 0;
    free(folder ? checkpoints_list(folder, &count) : NULL);
    return count;
}

static bool job_was_requeued(void) {
    const char *restarts = getenv("SLURM_RESTART_COUNT");
    return restarts && strtol(restarts, NULL, 10) > 0;
}

static bool saved_run_read(Loading *loading, Error *error) {
    Checkpointing *own = loading->own;
    Checkpoint newest;
    const bool ok = checkpoint_read_newest(loading->source, &newest, error) &&
                    invocation_restore(&own->invocation, &newest, error);
    loading->saved = ok ? json_deep_copy(checkpoint_run(&newest)) : NULL;
    loading->newest_tick = newest.tick;
    checkpoint_free(&newest);
    own->run_id = text_format("%.*s", RUN_ID_DIGITS, json_get_text(loading->saved, "id"));
    json_object_del(json_object_get(loading->saved, "inputs"), "forks"); // which is of no file
    json_array_extend(own->forks, json_object_get(loading->saved, "forks"));
    return ok;
}

static bool override_affects_results(const Override *given) {
    return !text_starts_with(given->assignment, "run.");
}

// A requeued job may have other hosts, and so other workers.
static Text command_digest(const CheckpointRequest *request) {
    uint64_t digest = text_digest(request->scenario ? request->scenario : request->resumed);
    for (size_t i = 0; i < request->override_count; i++)
        if (override_affects_results(&request->overrides[i]))
            digest = 31 * digest + text_digest(request->overrides[i].assignment);
    return text_hex(digest);
}

static bool requeued_run_check(const Loading *loading, Error *error) {
    return !loading->is_requeued ||
           text_equal(json_get_text(loading->saved, "command"),
                      command_digest(loading->request).text) ||
           FAIL(error, STATUS_BAD_INPUT,
                "this job was requeued, but %s holds checkpoints of another command",
                loading->source);
}

// A file that a what-if names is read as it is now, though the checkpoint has one of that name.
static bool settings_load(Loading *loading, Error *error) {
    const CheckpointRequest *request = loading->request;
    Invocation *invocation = &loading->own->invocation;
    Settings *settings = &loading->scenario->settings;
    bool ok = settings_read(settings, invocation->scenario.text, error);
    for (size_t i = 0; ok && i < invocation->assignment_count; i++)
        ok = settings_override(settings, "the checkpoint", invocation->assignments[i], error);
    json_t *before = what_if_values(settings);
    const int saved_rank = settings->rank;
    for (size_t i = 0; ok && i < request->override_count; i++) {
        const Override *given = &request->overrides[i];
        if (loading->is_requeued && override_affects_results(given)) // the checkpoint has it
            continue;
        ok = settings_override(settings, given->source, given->assignment, error);
        invocation_add(invocation, given->assignment);
        if (ok && override_affects_results(given))
            input_files_forget_copy(&invocation->inputs, strchr(given->assignment, '=') + 1);
    }
    ok = ok && (!loading->saved ||
                (loading->changes = what_if_changes(before, saved_rank, settings, error)));
    json_decref(before);
    return ok;
}

static bool is_what_if(const Loading *loading) {
    return json_object_size(loading->changes);
}

static bool inputs_check(const Loading *loading, Error *error) {
    const char *key = NULL;
    json_t *digest = NULL;
    json_object_foreach (json_object_get(loading->saved, "inputs"), key, digest)
        if (!json_equal(digest, json_object_get(loading->scenario->inputs, key)) &&
            !(is_what_if(loading) && what_if_allows(key)))
            return FAIL(error, STATUS_BAD_INPUT, "%s would not be that of the checkpoint's run%s",
                        key,
                        qf_in_city(&loading->scenario->job.model)
                            ? "; in a city, another duration or seed draws other trips"
                            : "");
    const InputFiles *inputs = &loading->own->invocation.inputs;
    for (size_t i = 0; i < inputs->count; i++)
        if (invocation_input_has_changed(&inputs->files[i]))
            scenario_note(loading->scenario,
                          "%s differs from the checkpoint's copy, which is the one that is used",
                          inputs->files[i].path);
    return true;
}

static bool scenario_load(Loading *loading, Error *error) {
    Scenario *scenario = loading->scenario;
    input_files_follow(&loading->own->invocation.inputs);
    const bool ok = requeued_run_check(loading, error) && settings_load(loading, error) &&
                    scenario_resolve(scenario, error);
    input_files_follow(NULL);
    // Or a what-if that ends the last outage would lose the count of its drops.
    if (json_is_true(json_object_get(loading->saved, "has_channel")))
        scenario->job.model.features |= FEATURE_CHANNEL;
    return ok && inputs_check(loading, error) &&
           (!scenario->job.has_external_cars ||
            FAIL(error, STATUS_BAD_INPUT,
                 "a run with an external car cannot have checkpoints, since its program cannot be "
                 "taken back in time"));
}

// A what-if leaves the files of the run that it comes from as they are.
static bool recorded_files_settle(Loading *loading, Error *error) {
    Checkpointing *own = loading->own;
    bool ok = true;
    for (int file = 0; ok && file < RECORDED_COUNT; file++) {
        const char *given = loading->request->recorded[file];
        Path *saved = &own->invocation.recorded[file];
        own->first_recorded[file] = *saved;
        own->recorded[file] = given                 ? path_format("%s", given)
                              : is_what_if(loading) ? (Path){""}
                                                    : *saved;
        const char *path = own->recorded[file].text;
        if (given && is_what_if(loading) && path_is_same(given, saved->text))
            ok = FAIL(error, STATUS_BAD_INPUT,
                      "%s is the first run's; give the what-if another name", given);
        else if (text_ends_with(path, ".qfc"))
            ok = FAIL(error, STATUS_BAD_INPUT, "%s is named as a checkpoint; give %s another name",
                      path, recorded_options[file]);
        else if (file_exists(path) && !file_is_regular(path))
            ok = FAIL(error, STATUS_BAD_INPUT,
                      "with checkpoints, %s needs a plain file, and %s is none",
                      recorded_options[file], path);
        *saved = own->recorded[file];
    }
    return ok;
}

static bool folder_open(Loading *loading, Error *error) {
    Checkpointing *own = loading->own;
    const char *given = loading->request->folder;
    const char *source =
        loading->source && file_is_folder(loading->source) ? loading->source : NULL;
    const char *folder = given ? given : is_what_if(loading) ? NULL : source;
    loading->goes_on =
        folder && loading->source && !is_what_if(loading) &&
        file_is_same(source ? folder : path_join(folder, basename(loading->source)).text,
                     loading->source);
    if (!folder && !is_what_if(loading))
        scenario_note(loading->scenario,
                      "without --checkpoint, a run from one checkpoint's file saves no others");
    if (!folder)
        return loading->request->every_s == 0 ||
               FAIL(error, STATUS_USAGE, "--checkpoint-every needs --checkpoint DIR");
    if (!given && access(folder, W_OK) != 0) {
        scenario_note(loading->scenario, "%s is read-only, so this run saves no checkpoints",
                      folder);
        return true;
    }
    own->folder = path_format("%s", folder);
    own->writer = checkpoint_writer_open(folder, error);
    return own->writer &&
           (loading->goes_on || !folder_has_checkpoints(folder) ||
            FAIL(error, STATUS_BAD_INPUT,
                 "%s holds the checkpoints of another run; go on with that by 'qfleet resume %s', "
                 "or give --checkpoint another folder",
                 folder, folder));
}

static void forks_note(const Checkpointing *own, Scenario *scenario) {
    for (size_t i = 0; i < json_array_size(own->forks); i++) {
        const json_t *fork = json_array_get(own->forks, i);
        char *set = json_to_text(json_object_get(fork, "set"));
        scenario_note(scenario, "this is a what-if, forked at %.10g s with %s",
                      json_get_figure(fork, "tick") * scenario->job.tick_s, set);
        free(set);
    }
    char *all = json_to_text(own->forks);
    if (json_array_size(own->forks)) // so that it is not compared with a run that began so
        json_set_text(scenario->inputs, "forks", text_hex(text_digest(all)).text);
    free(all);
}

static bool origin_choose(Loading *loading, Error *error) {
    Checkpointing *own = loading->own;
    Scenario *scenario = loading->scenario;
    // To go back to an earlier one would cut the recording.
    if (!is_what_if(loading) && loading->newest_tick > scenario->job.ticks)
        return FAIL(
            error, STATUS_BAD_INPUT,
            "%s is at %.10g s, which leaves no time to run; --duration counts from the run's start",
            loading->source, loading->newest_tick * scenario->job.tick_s);
    if (!starting_point_choose(own, loading->source, scenario->job.ticks - is_what_if(loading),
                               scenario, error))
        return false;
    own->origin = own->start.checkpoint.path;
    own->origin_tick = own->start.checkpoint.tick;
    const double origin_s = own->origin_tick * scenario->job.tick_s;
    scenario_note(scenario, "resumed at %.10g s from %s", origin_s, own->origin.text);
    for (int file = 0; file < RECORDED_COUNT; file++)
        if (own->recorded[file].text[0] && !own->start.kept[file].bytes)
            scenario_note(scenario, "%s begins at %.10g s, since there is none from before",
                          own->recorded[file].text, origin_s);
    if (is_what_if(loading))
        json_array_append_new(
            own->forks, json_pack("{si sO}", "tick", own->origin_tick, "set", loading->changes));
    forks_note(own, scenario);
    return true;
}

static bool writing_begin(Loading *loading, Error *error) {
    Checkpointing *own = loading->own;
    Job *job = &loading->scenario->job;
    const double saved_s = json_get_figure(loading->saved, "every_s");
    const double every_s = loading->request->every_s > 0 ? loading->request->every_s
                           : saved_s > 0                 ? saved_s
                                                         : USUAL_EVERY_S;
    job->run.checkpoint_ticks =
        (int32_t)fmin(fmax(ceil(every_s / job->tick_s - 1e-6), 1), MAX_TICKS);
    if (!loading->saved || is_what_if(loading))
        own->run_id =
            text_format("%.*s", RUN_ID_DIGITS,
                        text_hex(text_digest(text_format("%s %d %" PRIu64, text_utc_now().text,
                                                         getpid(), clock_now_ns())
                                                 .text))
                            .text);
    Bytes beginning = {0};
    const bool ok = invocation_save(
        &own->invocation,
        json_pack("{ss ss ss sf sb sO sO}", "id", own->run_id.text, "version", build_version,
                  "command",
                  loading->goes_on ? json_get_text(loading->saved, "command")
                                   : command_digest(loading->request).text,
                  "every_s", every_s, "has_channel", model_uses(&job->model, FEATURE_CHANNEL),
                  "inputs", loading->scenario->inputs, "forks", own->forks),
        &beginning, error);
    checkpoint_writer_begin(own->writer, own->run_id.text, beginning);
    return ok;
}

bool checkpointing_load(Checkpointing *own, const CheckpointRequest *request, Scenario *scenario,
                        Error *error) {
    const uint64_t began_ns = clock_now_ns();
    const bool is_requeued = job_was_requeued() && folder_has_checkpoints(request->folder) &&
                             !(request->resumed && file_is_same(request->resumed, request->folder));
    Loading loading = {own, request, scenario, is_requeued ? request->folder : request->resumed,
                       .is_requeued = is_requeued};
    own->forks = json_array();
    if (request->scenario)
        own->invocation.scenario = path_format("%s", request->scenario);
    const bool ok = (!loading.source || saved_run_read(&loading, error)) &&
                    scenario_load(&loading, error) && recorded_files_settle(&loading, error) &&
                    folder_open(&loading, error) &&
                    (!loading.source || origin_choose(&loading, error)) &&
                    (!own->writer || writing_begin(&loading, error));
    scratch_remove(&own->invocation.copies);
    scenario->reading_ns = clock_now_ns() - began_ns;
    json_decref(loading.saved);
    json_decref(loading.changes);
    return ok;
}

bool checkpointing_go_back(Checkpointing *own, Scenario *scenario, Error *error) {
    const int32_t last_tick = scenario->job.ticks;
    checkpoint_writer_abandon(own->writer);
    Error unusable;
    if (starting_point_choose(own, own->folder.text, last_tick, scenario, &unusable) ||
        !own->origin.text[0])
        return true;
    if (!file_exists(own->origin.text)) // later ones have replaced it
        return FAIL(error, unusable.status, "%s", unusable.message);
    return starting_point_choose(own, own->origin.text, last_tick, scenario, error);
}

void checkpointing_free(Checkpointing *own) {
    checkpoint_writer_close(own->writer);
    checkpoint_free(&own->start.checkpoint);
    invocation_free(&own->invocation);
    json_decref(own->forks);
}
