#include "sim/recording/recorder.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/output.h"
#include "comms/transport/link.h"
#include "sim/recording/recording.h"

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
    Inlet *inlets; // one for each worker that has cars of world 0; those are the first workers
    int32_t inlet_count;
    int64_t *marks; // each car's, unwrapped
    size_t buffered;
    char buffer[BUFFER_BYTES];
};

// A row that was cut short would pass for one with other numbers, so it is taken back.
static bool write_fail(Recorder *recorder, size_t written) {
    error_fill(&recorder->error, STATUS_BAD_INPUT, "cannot write %s: %s",
               recorder->output.path.text, strerror(errno));
    const char *last_end = memrchr(recorder->buffer, '\n', written);
    const off_t part = (off_t)written - (last_end ? last_end + 1 - recorder->buffer : 0);
    const int file = recorder->output.descriptor;
    (void)!ftruncate(file, lseek(file, 0, SEEK_END) - part); // not of a pipe
    return false;
}

// The file does not block, so that a full pipe cannot keep this thread from being stopped.
static bool buffer_flush(Recorder *recorder) {
    enum { STOP_CHECK_MS = 100 };
    const int file = recorder->output.descriptor;
    for (size_t done = 0; done < recorder->buffered && !recorder->stopping;) {
        const ssize_t written = write(file, recorder->buffer + done, recorder->buffered - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = file, .events = POLLOUT}, 1, STOP_CHECK_MS);
        else if (errno != EINTR)
            return write_fail(recorder, done);
    }
    recorder->buffered = 0;
    return true;
}

static bool row_write(Recorder *recorder, uint64_t tick, int32_t position, const CarView *car) {
    if (car->is_absent)
        return true;
    int64_t *mark = &recorder->marks[position];
    *mark = route_unwrap(*mark, car->place.mark);
    const RecordedCar recorded = {recorder->job, (int32_t)tick, position, *mark, car};
    recorder->buffered += recording_row(&recorded, recorder->buffer + recorder->buffered);
    return recorder->buffered < BUFFER_BYTES - LONGEST_ROW || buffer_flush(recorder);
}

static bool tick_is_complete(const Recorder *recorder) {
    for (int32_t worker = 0; worker < recorder->inlet_count; worker++)
        if (inlet_ready_ns(&recorder->inlets[worker]) == CLOCK_NEVER)
            return false;
    return true;
}

static bool tick_write(Recorder *recorder) {
    bool ok = true;
    int32_t position = 0;
    for (int32_t worker = 0; worker < recorder->inlet_count; worker++) {
        const Inlet *inlet = &recorder->inlets[worker];
        const char *cars = inlet_batch(inlet);
        for (size_t at = 0; ok && at < inlet->batch_bytes;
             at += car_view_size(recorder->job->run.recorded_links))
            ok = row_write(recorder, inlet->used, position++, (const CarView *)(cars + at));
    }
    ok = ok && buffer_flush(recorder);
    for (int32_t worker = 0; ok && worker < recorder->inlet_count; worker++)
        ok = inlet_release(&recorder->inlets[worker], &recorder->mailbox, &recorder->error);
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
        while (!recorder->failed && tick_is_complete(recorder))
            recorder->failed = !tick_write(recorder);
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
        if (cars > 0 && !inlet_open(&recorder->inlets[recorder->inlet_count++], &recorder->mailbox,
                                    CHANNEL_MAIN, worker,
                                    cars * car_view_size(recorder->job->run.recorded_links), error))
            return false;
    }
    return true;
}

static void recorder_free(Recorder *recorder) {
    mailbox_close(&recorder->mailbox);
    for (int32_t worker = 0; worker < recorder->inlet_count; worker++)
        inlet_close(&recorder->inlets[worker]);
    output_close(&recorder->output);
    free(recorder->inlets);
    free(recorder->marks);
    free(recorder);
}

Recorder *recorder_start(const Job *job, const char *folder, const char *path, Error *error) {
    Recorder *recorder = memory_allocate(1, sizeof *recorder);
    recorder->job = job;
    recorder->marks = memory_allocate((size_t)job->plan.topology.vehicles, sizeof(int64_t));
    if (output_open(&recorder->output, path, OUTPUT_LOCK | OUTPUT_NEED_READER, error) &&
        output_overwrite(&recorder->output, recorder->buffer,
                         recording_header(job, recorder->buffer), error) &&
        mailbox_open(&recorder->mailbox, folder, NODE_RECORDER, job->plan.workers, on_message,
                     recorder, error) &&
        inlets_open(recorder, error)) {
        if (uv_async_init(&recorder->mailbox.loop, &recorder->wake, NULL) == 0 &&
            pthread_create(&recorder->thread, NULL, recorder_run, recorder) == 0)
            return recorder;
        error_fill(error, STATUS_FAILED, "cannot start the recorder's thread");
    }
    recorder_free(recorder);
    return NULL;
}

void recorder_stop(Recorder *recorder) {
    recorder->stopping = true;
    uv_async_send(&recorder->wake);
    pthread_join(recorder->thread, NULL);
    recorder_free(recorder);
}
