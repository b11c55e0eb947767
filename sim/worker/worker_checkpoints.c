// A worker's part in checkpoints. All workers save at the same ticks, each as it comes to them.

#include <stdlib.h>

#include "sim/checkpoint/saved_state.h"
#include "sim/worker/worker_state.h"

void worker_checkpoints_handle(Worker *worker, const Message *order) {
    if (order->type == MESSAGE_SAVED) {
        worker->collected_tick = (int32_t)order->value;
        worker->collected_ns = clock_now_ns();
    } else if (order->value) {
        worker->state_end = worker->state_end ? worker->state_end : order->value;
    } else {
        bytes_append(&worker->state, order->payload, order->size);
    }
}

static uint64_t state_ready_ns(const Worker *worker) {
    return worker->state_end ? 0 : CLOCK_NEVER;
}

bool worker_restore(Worker *worker, const ShardPlan *shard_plan) {
    const bool ok =
        !worker->tick || (worker_await(worker, state_ready_ns, &(uint64_t){0}) &&
                          (worker->state_end == 1 + worker->state.size ||
                           FAIL(&worker->error, STATUS_FAILED,
                                "it lost part of its saved state, as when it is out of memory")) &&
                          saved_state_read(&worker->simulation, shard_plan, &worker->state,
                                           worker->tick, &worker->error));
    free(worker->state.bytes);
    worker->state = (Bytes){0};
    return ok;
}

int32_t worker_ticks_to_checkpoint(const Worker *worker) {
    const int32_t every = worker->job.run.checkpoint_ticks;
    return every ? every - worker->tick % every : MAX_TICKS;
}

bool worker_checkpoint_is_due(const Worker *worker) {
    const int32_t every = worker->job.run.checkpoint_ticks;
    return every && worker->tick > worker->saved_tick &&
           (worker->tick % every == 0 || worker->tick >= worker->end_tick);
}

static uint64_t collected_ns(const Worker *worker) {
    return worker->collected_tick == worker->saved_tick ? worker->collected_ns : CLOCK_NEVER;
}

typedef struct {
    Worker *worker;
    uint64_t counted_ns; // until when its time is in the telemetry
} Saving;

static void section_send(void *context, const Bytes *section) {
    Saving *saving = context;
    Worker *worker = saving->worker;
    mailbox_send(&worker->mailbox, NODE_LAUNCHER, MESSAGE_STATE, 0, section->bytes, section->size);
    const uint64_t now_ns = clock_now_ns();
    worker->telemetry.saving_ns += now_ns - saving->counted_ns;
    saving->counted_ns = now_ns;
    worker_serve(worker, 0); // or it might seem to hang
}

// A state that is not finite fails the run, and must not take the place of a good checkpoint. With
// a recording, the worker waits until the launcher has seen how long that is.
bool worker_checkpoint(Worker *worker) {
    const RunOptions *run = &worker->job.run;
    uint64_t *saving_ns = &worker->telemetry.saving_ns;
    if (!worker_await(worker, collected_ns, saving_ns))
        return false;
    const uint64_t began_ns = clock_now_ns();
    if (!worker_settle_contacts(worker) || !worker_finish_recording(worker) ||
        !simulation_check(&worker->simulation, &worker->error) ||
        !saved_state_write(&worker->simulation, run->engine.cpu_threads, section_send,
                           &(Saving){worker, clock_now_ns()}, &worker->error))
        return false;
    worker->saved_tick = worker->tick;
    mailbox_post(&worker->mailbox,
                 (Message){MESSAGE_SAVED, worker->mailbox.node, (uint64_t)worker->tick, began_ns,
                           .to = NODE_LAUNCHER});
    return !(run->recording || run->lists_trips) || worker_await(worker, collected_ns, saving_ns);
}
