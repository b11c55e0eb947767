#include "sim/sweep_pool.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "gpu/devices.h"
#include "sim/solo.h"

static Path job_path(const char *folder, int32_t worker) {
    return path_format("%s/" JOB_FILE "%d", folder, worker);
}

static void on_answer(void *owner, const Message *message) {
    Sweeper *sweeper = &((Pool *)owner)->sweepers[message->from];
    Wire wire = wire_reader(message->payload, message->size);
    sweeper->is_done = true;
    sweeper->totals = (FleetTotals){0};
    if (message->type == MESSAGE_TOTALS)
        fleet_totals_wire(&wire, &sweeper->totals);
    else
        error_fill(&sweeper->failure, (Status)message->value, "%.*s", (int)message->size,
                   (const char *)message->payload);
}

bool pool_open(Pool *pool, int32_t count, Error *error) {
    *pool = (Pool){.sweepers = memory_allocate((size_t)count, sizeof(Sweeper)), .count = count};
    if (!scratch_make(&pool->folder, error) ||
        !mailbox_open(&pool->mailbox, pool->folder.path.text, NODE_LAUNCHER, count, on_answer, pool,
                      error))
        return false;
    stop_signals_watch(&pool->signals, &pool->mailbox.loop);
    for (int32_t worker = 0; worker < count; worker++) {
        pool->sweepers[worker].point = NO_POINT;
        if (!child_start(&pool->sweepers[worker].child, &pool->mailbox.loop, SWEEPER_NAME,
                         pool->folder.path.text, worker, error))
            return false;
    }
    return true;
}

void pool_close(Pool *pool) {
    for (Sweeper *sweeper = pool->sweepers; sweeper < pool->sweepers + pool->count; sweeper++) {
        child_kill(&sweeper->child);
        while (sweeper->child.running)
            mailbox_wait(&pool->mailbox, CLOCK_NEVER);
    }
    mailbox_close(&pool->mailbox);
    scratch_remove(&pool->folder);
    free(pool->sweepers);
}

bool pool_give(Pool *pool, int32_t worker, int32_t point, const Job *job, Error *error) {
    pool->sweepers[worker].point = point;
    pool->sweepers[worker].is_done = false;
    return job_save(job, job_path(pool->folder.path.text, worker).text, error) &&
           (mailbox_send(&pool->mailbox, worker, MESSAGE_POINT, 0, NULL, 0) ||
            FAIL(error, STATUS_FAILED, "cannot send to worker %d", worker));
}

bool pool_wait(Pool *pool, Error *error) {
    mailbox_wait(&pool->mailbox, CLOCK_NEVER);
    if (pool->signals.received)
        return FAIL(error, status_of_signal(pool->signals.received), "%s", "");
    for (int32_t worker = 0; worker < pool->count; worker++) {
        const Child *child = &pool->sweepers[worker].child;
        if (child_was_stopped(child))
            return FAIL(error, status_of_signal(child->exit_signal), "%s", "");
        if (!child->running)
            return FAIL(error, STATUS_FAILED, "worker %d (pid %d) %s", worker, child->process.pid,
                        child_describe_exit(child).text);
    }
    return true;
}

typedef struct {
    ChildArguments arguments;
    Mailbox mailbox;
    Shard shard;
    uint64_t built_files; // a digest of the controller files in its kernel
} SweeperState;

static void on_point(void *owner, const Message *message) {
    static FleetTotals totals;
    static unsigned char bytes[sizeof totals];
    SweeperState *state = owner;
    Job job;
    Error error;
    bool ok =
        job_load(&job, job_path(state->arguments.folder, state->arguments.index).text, &error);
    devices_configure(job.engine.cpu_threads);
    const ShardOptions options = job_shard_options(&job, state->arguments.index);
    const uint64_t files = options.controller_files ? text_digest(options.controller_files) : 0;
    if (files != state->built_files)
        shard_close(&state->shard);
    state->built_files = files;
    ok = ok && solo_run(&job, &state->shard, options, &totals, &error);
    job_free(&job);
    Wire wire = wire_writer(bytes, sizeof bytes);
    fleet_totals_wire(&wire, &totals);
    if (ok)
        mailbox_send(&state->mailbox, NODE_LAUNCHER, MESSAGE_TOTALS, 0, bytes, wire.at);
    else
        mailbox_send(&state->mailbox, NODE_LAUNCHER, MESSAGE_FAILED, error.status, error.message,
                     strlen(error.message));
}

int sweeper_main(int argc, char **argv) {
    static SweeperState state;
    Error error;
    if (!child_enter(argc, argv, SIGKILL, &state.arguments))
        return STATUS_USAGE;
    if (!mailbox_open(&state.mailbox, state.arguments.folder, state.arguments.index, 0, on_point,
                      &state, &error))
        return STATUS_FAILED;
    for (;;)
        mailbox_wait(&state.mailbox, CLOCK_NEVER);
}
