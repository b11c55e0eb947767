#include "sim/recording/recorder.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/output.h"
#include "comms/transport/link.h"
#include "sim/recording/mcap_recording.h"
#include "sim/recording/snapshot.h"

enum { BUFFER_BYTES = 1 << 16 };

struct Recorder {
    const Job *job;
    Output output;
    Mailbox mailbox;
    uv_async_t wake;
    pthread_t thread;
    atomic_bool stopping;
    bool failed;
    Error error;
    Inlet *inlets; // one for each worker that has cars of the first world; those come first
    int32_t inlet_count;
    int64_t step;        // of the next snapshot
    RecordedCar *cars;   // of the latest
    McapRecording *mcap; // NULL for CSV
    size_t buffered;
    char buffer[BUFFER_BYTES];
};

// A file gets all of the buffer or none, so it never ends with a part of a row.
static bool buffer_flush(Recorder *recorder) {
    const size_t size = recorder->buffered;
    recorder->buffered = 0;
    return output_append(&recorder->output, recorder->buffer, size, &recorder->error);
}

static bool rows_write(Recorder *recorder) {
    for (int32_t position = 0; position < recorder->job->model.vehicles; position++) {
        const RecordedCar *car = &recorder->cars[position];
        if (!car->view->is_absent)
            recorder->buffered += recording_row(car, recorder->buffer + recorder->buffered);
        if (recorder->buffered >= BUFFER_BYTES - LONGEST_ROW && !buffer_flush(recorder))
            return false;
    }
    return buffer_flush(recorder);
}

static bool snapshot_is_complete(const Recorder *recorder) {
    for (int32_t worker = 0; worker < recorder->inlet_count; worker++)
        if (inlet_ready_ns(&recorder->inlets[worker]) == CLOCK_NEVER)
            return false;
    return true;
}

static void cars_gather(Recorder *recorder) {
    const Job *job = recorder->job;
    const int32_t tick = (int32_t)(recorder->step / job->model.steps_per_tick);
    int32_t position = 0;
    for (int32_t worker = 0; worker < recorder->inlet_count; worker++) {
        const Inlet *inlet = &recorder->inlets[worker];
        for (size_t at = 0; at < inlet->batch_bytes; at += snapshot_car_bytes(job), position++) {
            const CarView *view = (const CarView *)((const char *)inlet_batch(inlet) + at);
            const int64_t mark = recorder->cars[position].mark;
            recorder->cars[position] =
                (RecordedCar){job, tick, position,
                              view->is_absent ? mark : route_unwrap(mark, view->place.mark), view};
        }
    }
}

static bool snapshot_write(Recorder *recorder) {
    cars_gather(recorder);
    bool ok = recorder->mcap ? mcap_recording_add(recorder->mcap, recorder->step, recorder->cars,
                                                  &recorder->error)
                             : rows_write(recorder);
    for (int32_t worker = 0; ok && worker < recorder->inlet_count; worker++)
        ok = inlet_release(&recorder->inlets[worker], &recorder->mailbox, &recorder->error);
    do
        recorder->step++;
    while (!snapshot_is_due(recorder->job, recorder->step));
    return ok;
}

static void on_message(void *owner, const Message *message) {
    Recorder *recorder = owner;
    if (!recorder->failed && message->from >= 0 && message->from < recorder->inlet_count)
        recorder->failed =
            !inlet_handle(&recorder->inlets[message->from], message, &recorder->error);
}

static void *recorder_run(void *argument) {
    Recorder *recorder = argument;
    while (!recorder->stopping && !recorder->failed) {
        mailbox_wait(&recorder->mailbox, CLOCK_NEVER);
        while (!recorder->stopping && !recorder->failed && snapshot_is_complete(recorder))
            recorder->failed = !snapshot_write(recorder);
    }
    if (recorder->failed)
        mailbox_send_error(&recorder->mailbox, NODE_LAUNCHER, MESSAGE_FAILED, &recorder->error);
    return NULL;
}

static bool inlets_open(Recorder *recorder, Error *error) {
    recorder->mailbox.spread = job_spread(recorder->job);
    const Plan *plan = &recorder->job->plan;
    recorder->inlets = memory_allocate((size_t)plan->workers, sizeof(Inlet));
    for (int32_t worker = 0; worker < plan->workers; worker++) {
        const int32_t cars = plan_block_in_first_world(plan, worker).count;
        if (cars > 0 &&
            !inlet_open(&recorder->inlets[recorder->inlet_count++], &recorder->mailbox,
                        CHANNEL_MAIN, worker, cars * snapshot_car_bytes(recorder->job), error))
            return false;
    }
    return true;
}

static bool recorder_close(Recorder *recorder, Error *error) {
    const bool ok = !recorder->mcap || mcap_recording_end(recorder->mcap, error);
    mailbox_close(&recorder->mailbox);
    for (int32_t worker = 0; worker < recorder->inlet_count; worker++)
        inlet_close(&recorder->inlets[worker]);
    output_close(&recorder->output);
    free(recorder->inlets);
    free(recorder->cars);
    free(recorder);
    return ok;
}

static bool format_begin(Recorder *recorder, const Scenario *scenario, const char *folder,
                         Error *error) {
    Output *output = &recorder->output;
    if (!recording_is_mcap(output->path.text))
        return output_overwrite(output, recorder->buffer,
                                recording_header(recorder->job, recorder->buffer), error);
    recorder->mcap = mcap_recording_begin(scenario, output, folder, error);
    return recorder->mcap;
}

Recorder *recorder_start(const Scenario *scenario, const char *folder, const char *path,
                         Error *error) {
    const Job *job = &scenario->job;
    Recorder *recorder = memory_allocate(1, sizeof *recorder);
    recorder->job = job;
    recorder->cars = memory_allocate((size_t)job->model.vehicles, sizeof(RecordedCar));
    if (output_open(&recorder->output, path, OUTPUT_LOCK | OUTPUT_NEED_READER, error) &&
        format_begin(recorder, scenario, folder, error) &&
        mailbox_open(&recorder->mailbox, folder, NODE_RECORDER, job->plan.workers, on_message,
                     recorder, error) &&
        inlets_open(recorder, error)) {
        recorder->output.wait = OUTPUT_FOR_EVER; // it is the launcher that answers signals
        if (uv_async_init(&recorder->mailbox.loop, &recorder->wake, NULL) == 0 &&
            pthread_create(&recorder->thread, NULL, recorder_run, recorder) == 0)
            return recorder;
        error_fill(error, STATUS_FAILED, "cannot start the recorder's thread");
    }
    recorder->output.wait = OUTPUT_BRIEFLY;
    recorder_close(recorder, &(Error){0});
    return NULL;
}

bool recorder_stop(Recorder *recorder, bool has_completed, Error *error) {
    recorder->output.wait = has_completed ? OUTPUT_UNTIL_SIGNAL : OUTPUT_BRIEFLY;
    recorder->stopping = true;
    uv_async_send(&recorder->wake);
    pthread_join(recorder->thread, NULL);
    return recorder_close(recorder, error);
}
