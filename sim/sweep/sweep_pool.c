#include "sim/sweep/sweep_pool.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/memory.h"

static void on_answer(void *owner, const Message *message) {
    Sweeper *sweeper = &((Pool *)owner)->sweepers[message->from];
    Wire wire = wire_reader(message->payload, message->size);
    sweeper->is_done = true;
    sweeper->totals = (FleetTotals){0};
    if (message->type == MESSAGE_TOTALS)
        fleet_totals_wire(&wire, &sweeper->totals);
    else
        sweeper->failure = message_to_error(message);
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
        pool->sweepers[worker].progress = progress_map(pool->folder.path.text, worker, error);
        if (!pool->sweepers[worker].progress ||
            !child_start(&pool->sweepers[worker].child, &pool->mailbox.loop, SWEEPER_NAME,
                         pool->folder.path.text, worker, error))
            return false;
    }
    return true;
}

void pool_close(Pool *pool) {
    for (Sweeper *sweeper = pool->sweepers; sweeper < pool->sweepers + pool->count; sweeper++) {
        mailbox_kill_child(&pool->mailbox, &sweeper->child);
        if (sweeper->progress)
            munmap((void *)sweeper->progress, sizeof(Progress));
    }
    mailbox_close(&pool->mailbox);
    scratch_remove(&pool->folder);
    free(pool->sweepers);
}

bool pool_give(Pool *pool, int32_t worker, int32_t point, const Scenario *scenario, Error *error) {
    Job job = scenario->job;
    job.plan.workers = 1;
    Sweeper *sweeper = &pool->sweepers[worker];
    sweeper->point = point;
    sweeper->is_done = false;
    sweeper->progress->has_kernel = job.run.engine.backend == BACKEND_NATIVE;
    sweeper->ticks_seen = -1;
    awake_clock_advance(&pool->mailbox.clock);
    sweeper->moved_ns = pool->mailbox.clock.awake_ns;
    sweeper->tick_timeout_s = job_worker_timeout_s(&job);
    sweeper->build_timeout_s = job_start_timeout_s(&job);
    sweeper->hang_hint = scenario_hang_hint(scenario);
    return job_save(&job, sweeper_job_path(pool->folder.path.text, worker).text, error) &&
           (mailbox_send(&pool->mailbox, worker, MESSAGE_POINT, 0, NULL, 0) ||
            FAIL(error, STATUS_FAILED, "cannot send to worker %d", worker));
}

static void progress_check(Sweeper *sweeper, uint64_t now_ns) {
    const int32_t ticks =
        sweeper->progress->has_kernel ? sweeper->progress->simulation.shard.ticks_done : -1;
    if (ticks != sweeper->ticks_seen)
        sweeper->moved_ns = now_ns;
    sweeper->ticks_seen = ticks;
    const double still_s = clock_seconds_between(sweeper->moved_ns, now_ns);
    const double timeout_s = sweeper->tick_timeout_s + (ticks < 0 ? sweeper->build_timeout_s : 0);
    if (timeout_s == 0 || still_s <= timeout_s)
        return;
    sweeper->is_done = true;
    error_fill(&sweeper->failure, STATUS_FAILED,
               "the point hung%s, and was killed after %.0f s; run.timeout sets the limit%s",
               ticks < 0 ? " before its kernel was built" : "", still_s,
               ticks < 0 ? "" : sweeper->hang_hint.text);
}

bool pool_wait(Pool *pool, Error *error) {
    mailbox_wait(&pool->mailbox, clock_now_ns() + 200 * NS_PER_MS);
    if (!stop_signal_check(pool->signals.received, error))
        return false;
    for (int32_t worker = 0; worker < pool->count; worker++) {
        Sweeper *sweeper = &pool->sweepers[worker];
        if (sweeper->point != NO_POINT && !sweeper->is_done)
            progress_check(sweeper, pool->mailbox.clock.awake_ns);
        if (!child_check_running(&sweeper->child, worker, error))
            return false;
    }
    return true;
}
