#include "sim/launch/checkpoint_collector.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/log.h"
#include "sim/checkpoint/saved_state.h"

void checkpoint_collector_free(CheckpointCollector *collector) {
    for (int file = 0; file < RECORDED_COUNT; file++)
        file_digest_free(&collector->digests[file]);
}

void checkpoint_collector_start(CheckpointCollector *collector, Mailbox *mailbox) {
    const Job *job = &collector->scenario->job;
    checkpoint_collector_free(collector);
    collector->saved_workers = 0;
    collector->last_tick = job->run.first_tick;
    if (!job->run.first_tick)
        return;
    Checkpoint *checkpoint = &collector->checkpointing->start.checkpoint;
    for (int32_t worker = 0; worker < job->plan.workers; worker++) {
        size_t sent = 0;
        for (const Section *own = checkpoint->sections;
             own < checkpoint->sections + checkpoint->count; own++) {
            if (!saved_state_is_needed(own, job, worker))
                continue;
            const size_t size = (size_t)(own->end - own->start);
            mailbox_send(mailbox, worker, MESSAGE_STATE, 0, own->start, size);
            sent += size;
        }
        mailbox_send(mailbox, worker, MESSAGE_STATE, 1 + sent, NULL, 0);
    }
    checkpoint_free(checkpoint);
}

void checkpoint_collector_mark(CheckpointCollector *collector, int32_t tick, uint64_t time_ns) {
    memmove(collector->moments + 1, collector->moments,
            (KNOWN_MOMENTS - 1) * sizeof *collector->moments);
    collector->moments[0].tick = tick;
    collector->moments[0].time_ns = time_ns;
}

double checkpoint_collector_seconds_since(const CheckpointCollector *collector, int32_t tick,
                                          uint64_t now_ns) {
    for (int i = 0; i < KNOWN_MOMENTS && collector->moments[i].time_ns; i++)
        if (collector->moments[i].tick == tick)
            return clock_seconds_between(collector->moments[i].time_ns, now_ns);
    return NAN;
}

static void recorded_sizes_take(const Checkpointing *checkpointing, off_t sizes[RECORDED_COUNT]) {
    for (int file = 0; file < RECORDED_COUNT; file++) {
        struct stat status;
        sizes[file] = stat(checkpointing->recorded[file].text, &status) == 0 ? status.st_size : -1;
    }
}

static size_t checkpoint_end_at(CheckpointCollector *collector, int32_t tick,
                                const off_t sizes[RECORDED_COUNT], Error *error) {
    const Checkpointing *checkpointing = collector->checkpointing;
    json_t *end = json_object();
    for (int file = 0; file < RECORDED_COUNT; file++) {
        const char *path = checkpointing->recorded[file].text;
        if (!path[0] || json_object_set_new(
                            end, recorded_options[file] + 2,
                            file_digest_extend(&collector->digests[file], path, sizes[file])) == 0)
            continue;
        error_fill(error, STATUS_FAILED, "cannot read %s back: %s", path, strerror(errno));
        checkpoint_writer_abandon(checkpointing->writer);
        json_decref(end);
        return 0;
    }
    return checkpoint_writer_end(checkpointing->writer, tick, collector->last_tick, end, error);
}

// Workers that record have waited, with all their rows written, so the files end at this tick.
static void checkpoint_complete(CheckpointCollector *collector, Mailbox *mailbox, int32_t tick) {
    Scenario *scenario = collector->scenario;
    off_t sizes[RECORDED_COUNT];
    Error error;
    recorded_sizes_take(collector->checkpointing, sizes);
    for (int32_t worker = 0; worker < scenario->job.plan.workers; worker++)
        mailbox_send(mailbox, worker, MESSAGE_SAVED, (uint64_t)tick, NULL, 0);
    collector->saved_workers = 0;
    const size_t bytes = checkpoint_end_at(collector, tick, sizes, &error);
    if (!bytes) {
        collector->failed++;
        scenario_note(scenario, "a checkpoint was not saved, and the run went on: %s",
                      error.message);
        return;
    }
    collector->saved++;
    collector->bytes = bytes;
    collector->last_tick = tick;
    collector->longest_s =
        fmax(collector->longest_s, clock_seconds_between(collector->began_ns, clock_now_ns()));
    checkpoint_collector_mark(collector, tick, collector->began_ns);
}

bool checkpoint_collector_handle(CheckpointCollector *collector, Mailbox *mailbox,
                                 const Message *message) {
    // ZeroMQ drops what is in flight when it cannot allocate a message. So a worker that is not yet
    // ready gets another end, which no size matches, and which counts only if the first was lost.
    if (message->type == MESSAGE_ALIVE && message->from >= 0 && !message->value &&
        collector->scenario->job.run.first_tick)
        mailbox_send(mailbox, message->from, MESSAGE_STATE, UINT64_MAX, NULL, 0);
    if (message->type != MESSAGE_STATE && message->type != MESSAGE_SAVED)
        return false;
    if (message->type == MESSAGE_STATE) {
        checkpoint_writer_add(collector->checkpointing->writer, message->payload, message->size);
        return true;
    }
    collector->began_ns =
        collector->saved_workers ? MIN(collector->began_ns, message->sent_ns) : message->sent_ns;
    if (++collector->saved_workers == collector->scenario->job.plan.workers)
        checkpoint_complete(collector, mailbox, (int32_t)message->value);
    return true;
}

void checkpoint_collector_report(const CheckpointCollector *collector, json_t *run) {
    const Checkpointing *own = collector->checkpointing;
    const bool has_saved = collector->saved;
    json_set_figure(run, "resumed_from_tick",
                    own && own->origin.text[0] ? (double)own->origin_tick : NAN);
    json_object_set_new(run, "forks", own ? json_incref(own->forks) : json_array());
    json_object_set_new(
        run, "checkpoints",
        own && own->writer
            ? json_pack("{so si si so so so}", "folder", json_text(own->folder.text), "saved",
                        collector->saved, "failed", collector->failed, "last_tick",
                        json_figure(collector->last_tick ? (double)collector->last_tick : NAN),
                        "bytes", json_figure(has_saved ? (double)collector->bytes : NAN),
                        "longest_s", json_figure(has_saved ? collector->longest_s : NAN))
            : json_null());
}
