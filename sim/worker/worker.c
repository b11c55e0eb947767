#include "sim/worker/worker.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/log.h"
#include "comms/transport/network.h"
#include "gpu/devices.h"
#include "sim/core/redirection.h"
#include "sim/worker/tick_table.h"
#include "sim/worker/worker_state.h"

_Static_assert((int)KERNEL_COUNT <= (int)MAX_KERNELS, "telemetry has room for every kernel");

static void launcher_send(Worker *worker, MessageType type, uint64_t value) {
    mailbox_send(&worker->mailbox, NODE_LAUNCHER, type, value, NULL, 0);
}

static void order_handle(Worker *worker, const Message *order) {
    switch (order->type) {
    case MESSAGE_START:
        if (worker->start_ns == CLOCK_NEVER)
            worker_links_watch(worker, true);
        worker->start_ns = order->sent_ns;
        break;
    case MESSAGE_LISTEN:
    case MESSAGE_ADDRESSES:
        worker_links_handle_order(worker, order);
        break;
    case MESSAGE_ORDERS:
        externals_take_orders(&worker->externals, order);
        break;
    case MESSAGE_STATE:
    case MESSAGE_SAVED:
        worker_checkpoints_handle(worker, order);
        break;
    case MESSAGE_HOLD:
        worker->hold_tick = worker->tick + worker->tick_count;
        launcher_send(worker, MESSAGE_HOLDING, (uint64_t)worker->hold_tick);
        break;
    case MESSAGE_END_AT:
        worker->end_tick = worker->hold_tick = (int32_t)order->value;
        worker->hurrying = true;
        break;
    default:
        worker->aborted = true;
        worker->dismissed |= order->type == MESSAGE_EXIT;
    }
}

static void on_message(void *owner, const Message *message) {
    Worker *worker = owner;
    if (message->from == NODE_LAUNCHER || message->from < NODE_RECORDER) {
        order_handle(worker, message);
        return;
    }
    if (worker->failed)
        return;
    if (message->type == MESSAGE_BATCH)
        histogram_add(&worker->telemetry.latency, clock_now_ns() - message->sent_ns);
    worker->failed = !worker_links_handle(worker, message);
    worker->telemetry.lost += worker->failed && message->type == MESSAGE_BATCH;
}

static void telemetry_send(Worker *worker) {
    Telemetry *telemetry = &worker->telemetry;
    // A device that has failed keeps its last replay samples, and that is not the failure to
    // report.
    replay_capture_follow(&worker->capture, worker->tick, true, &(Error){0});
    replay_buffer_publish(&worker->capture.replay_buffer, &worker->mailbox, telemetry->is_final);
    const bool is_wanted =
        worker->is_ready && (worker->job.run.monitoring || !telemetry->published_ns);
    if (is_wanted || telemetry->is_final)
        telemetry_publish(telemetry, &worker->mailbox);
    mailbox_send(&worker->mailbox, node_of_launcher(worker->job.run.rank), MESSAGE_ALIVE,
                 worker->is_ready, NULL, 0);
    telemetry->queue_depth = 0;
    beacon_exchange_deepest_queue(&worker->exchange, &telemetry->queue_depth,
                                  &telemetry->queue_peer);
    worker->publish_ns = clock_now_ns() + TELEMETRY_PERIOD_NS;
}

void worker_serve(Worker *worker, uint64_t deadline_ns) {
    if (clock_now_ns() >= worker->publish_ns)
        telemetry_send(worker);
    if (clock_now_ns() >= worker->settle_ns) {
        worker->settle_ns = CLOCK_NEVER;
        worker->failed =
            worker->failed || !beacon_exchange_settle(&worker->exchange, &worker->error);
    }
    mailbox_wait(&worker->mailbox, MIN(deadline_ns, MIN(worker->publish_ns, worker->settle_ns)));
    const LinkFailure *failure = network_failure(worker->mailbox.network);
    if (failure && !worker->failed && !worker->telemetry.is_final) {
        worker->error = failure->error;
        worker->telemetry.lost += failure->lost_message;
        worker->failed = true;
    }
    if (worker->signals.received)
        launcher_send(worker, MESSAGE_STOP_WANTED, (uint64_t)worker->signals.received);
    worker->signals.received = 0;
}

bool worker_await(Worker *worker, ReadyTime *ready_ns, uint64_t *waited_ns) {
    const uint64_t began_ns = clock_now_ns();
    const uint64_t earlier_ns = *waited_ns;
    for (uint64_t now_ns = began_ns;; now_ns = clock_now_ns()) {
        const uint64_t when_ns = ready_ns(worker);
        *waited_ns = earlier_ns + (MAX(MIN(when_ns, now_ns), began_ns) - began_ns);
        if (worker->aborted || worker->failed)
            return false;
        if (when_ns <= now_ns)
            return true;
        worker_serve(worker, when_ns);
    }
}

// In real time the last tick runs out too, or the work of finishing would make others miss it.
static uint64_t tick_ready_ns(const Worker *worker) {
    const bool has_ended = worker->tick >= worker->end_tick;
    const bool runs_out =
        worker->job.run.realtime && worker->job.plan.workers > 1 && worker->telemetry.first_tick_ns;
    if (worker->hurrying || (has_ended && !runs_out))
        return 0;
    if (worker->start_ns == CLOCK_NEVER || (worker->tick >= worker->hold_tick && !has_ended))
        return CLOCK_NEVER;
    return worker_due_ns(worker,
                         worker->job.run.realtime ? worker->tick : worker->job.run.first_tick);
}

static bool worker_prepare(Worker *worker, Error *error) {
    const Job *job = &worker->job;
    Telemetry *telemetry = &worker->telemetry;
    ShardOptions options = job_shard_options(job, worker->arguments.index);
    options.stages_apart = job->run.profile_kernels;
    options.kernel_times = job->run.monitoring ? telemetry->kernels : NULL;
    options.launch_latency = job->run.monitoring ? &telemetry->launch_latency : NULL;
    devices_configure(job->run.engine.cpu_threads);
    ShardPlan shard_plan = shard_builder_plan(job, worker->arguments.index);
    if (job_has_programs(job) && qf_on_network(&job->model))
        redirection_reserve(&worker->job, shard_plan.block.count);
    worker->end_tick = worker->hold_tick = job->ticks;
    worker_recording_prepare(worker);
    worker->tick = worker->saved_tick = worker->collected_tick = worker->trips_tick =
        job->run.first_tick;
    telemetry->ticks = (uint64_t)worker->tick;
    bool ok = (!job->run.checkpoint_ticks ||
               (worker->ticks = tick_table_open(worker->arguments.folder, error))) &&
              worker_links_open(worker, &shard_plan) &&
              simulation_load(&worker->simulation, job, &shard_plan, options, error);
    worker->simulation.city.shared_lanes = worker->exchange.regions.shared_lanes;
    ok = ok && worker_restore(worker, &shard_plan);
    free(shard_plan.imports);
    if (worker->simulation.city.has_ended)
        worker->end_tick = worker->tick;
    worker->capture = replay_capture_make(job, worker->arguments.index, &worker->simulation.shard,
                                          &worker->simulation.city);
    worker->externals = externals_make(job, shard_plan.block, &worker->simulation.shard);
    return ok;
}

// Reading every car's score takes time on a large fleet, so it is spaced to cost a 300th.
static bool totals_refresh(Worker *worker, Error *error) {
    const uint64_t began_ns = clock_now_ns();
    const uint64_t used_ns = clock_thread_cpu_ns();
    const bool ok = simulation_tally(&worker->simulation, &worker->telemetry.totals, error);
    const uint64_t cost_ns = clock_thread_cpu_ns() - used_ns;
    worker->tally_ns = worker->job.run.monitoring
                           ? began_ns + MAX(TELEMETRY_PERIOD_NS, 300 * cost_ns)
                           : CLOCK_NEVER;
    return ok;
}

static bool ticks_run(Worker *worker) {
    uint64_t uncounted_ns = 0;
    if (!worker_profile_start(&worker->profile, &worker->job, &worker->simulation.shard,
                              &worker->error))
        return false;
    worker->is_ready = true;
    telemetry_send(worker);
    launcher_send(worker, MESSAGE_READY, 0);
    for (;;) {
        worker_serve(worker, 0);
        if (!worker_await(worker, tick_ready_ns,
                          worker->telemetry.first_tick_ns ? &worker->telemetry.idle_ns
                                                          : &uncounted_ns))
            return false;
        if (worker->tick >= worker->end_tick)
            return (!worker_checkpoint_is_due(worker) || worker_checkpoint(worker)) &&
                   worker_finish_contacts(worker) && worker_finish_recording(worker);
        if (!worker_tick(worker) ||
            (worker_checkpoint_is_due(worker) && !worker_checkpoint(worker)) ||
            (worker->telemetry.last_tick_ns >= worker->tally_ns &&
             !totals_refresh(worker, &worker->error)))
            return false;
    }
}

static void worker_run(Worker *worker) {
    Error *error = &worker->error;
    bool ok = worker_prepare(worker, error) && ticks_run(worker);
    worker->telemetry.gave_up_ns = ok ? 0 : clock_now_ns();
    ok = ok && totals_refresh(worker, error);
    Error later; // a failure after another is not the one to report
    if (!ok && worker->simulation.shard.ticks_done > 0) // the totals so far are still worth having
        totals_refresh(worker, &later);
    worker_profile_finish(&worker->profile, &worker->job, &worker->simulation.shard,
                          &worker->mailbox);
    worker->failed = !ok && (worker->failed || !worker->aborted);
    worker->telemetry.is_final = true;
    telemetry_send(worker);
    if (worker->failed) {
        launcher_send(worker, MESSAGE_FAULT_TICK, (uint64_t)worker->tick);
        mailbox_send(&worker->mailbox, NODE_LAUNCHER, MESSAGE_FAILED, 0, error->message,
                     strlen(error->message));
    } else {
        launcher_send(worker, MESSAGE_DONE, 0);
    }
    // Peers may still need what we sent, and the monitor has yet to take its last sample.
    while (!worker->dismissed)
        worker_serve(worker, CLOCK_NEVER);
}

int worker_main(int argc, char **argv) {
    static Worker worker;
    worker.start_ns = worker.settle_ns = CLOCK_NEVER;
    if (!child_enter(argc, argv, SIGKILL, &worker.arguments))
        return STATUS_USAGE;
    log_start();
    const char *folder = worker.arguments.folder;
    const bool ok = job_load(&worker.job, path_join(folder, JOB_FILE).text, &worker.error) &&
                    mailbox_open(&worker.mailbox, folder, worker.arguments.index,
                                 worker.job.plan.workers, on_message, &worker, &worker.error);
    if (ok) {
        worker.mailbox.spread = job_spread(&worker.job);
        stop_signals_watch(&worker.signals, &worker.mailbox.loop);
        worker_run(&worker);
    } else {
        log_line("%s", worker.error.message);
    }
    mailbox_close(&worker.mailbox);
    worker_links_close(&worker);
    replay_capture_free(&worker.capture);
    externals_free(&worker.externals);
    simulation_close(&worker.simulation);
    job_free(&worker.job);
    tick_table_close(worker.ticks);
    free(worker.state.bytes);
    free(worker.snapshot);
    city_snapshot_free(&worker.city_snapshot);
    log_stop();
    return ok ? STATUS_OK : STATUS_FAILED;
}
