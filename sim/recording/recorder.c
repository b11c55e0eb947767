#include "sim/recording/recorder.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/output.h"
#include "comms/transport/link.h"
#include "sim/recording/kept_part.h"
#include "sim/recording/mcap_recording.h"
#include "sim/recording/snapshot.h"
#include "sim/recording/trip_table.h"

enum { BUFFER_BYTES = 1 << 16 };

struct Recorder {
    Scenario *scenario;
    const Job *job;
    Output output, trip_output;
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
    Inlet *trip_inlets;  // for every worker, or none
    int32_t trip_inlet_count;
    TripTable trips;
    Bytes text;
};

// A file gets all of the text or none, so it never ends with a part of a row.
static bool text_flush(Recorder *recorder, Output *output) {
    const size_t size = recorder->text.size;
    recorder->text.size = 0;
    return !size || output_append(output, recorder->text.bytes, size, &recorder->error);
}

static bool rows_write(Recorder *recorder) {
    char row[LONGEST_ROW];
    for (int32_t position = 0; position < recorder->job->model.vehicles; position++) {
        const RecordedCar *car = &recorder->cars[position];
        if (!car->view->is_absent)
            bytes_append(&recorder->text, row, recording_row(car, row));
        if (recorder->text.size >= BUFFER_BYTES && !text_flush(recorder, &recorder->output))
            return false;
    }
    return text_flush(recorder, &recorder->output);
}

// Of the cars that are next in each worker's snapshot, the one with the lowest number; or NULL.
static const CityView *city_car_take(const Recorder *recorder, size_t *taken_bytes) {
    const CityView *lowest = NULL;
    int32_t owner = 0;
    for (int32_t worker = 0; worker < recorder->inlet_count; worker++) {
        const Inlet *inlet = &recorder->inlets[worker];
        const CityView *next =
            (const CityView *)((const char *)inlet_batch(inlet) + taken_bytes[worker]);
        if (taken_bytes[worker] < inlet_batch_size(inlet) && (!lowest || next->id < lowest->id)) {
            lowest = next;
            owner = worker;
        }
    }
    taken_bytes[owner] += city_snapshot_car_bytes(recorder->job);
    return lowest;
}

static bool city_rows_write(Recorder *recorder) {
    const int32_t tick = (int32_t)(recorder->step / recorder->job->model.steps_per_tick);
    size_t taken_bytes[MAX_WORKERS] = {0};
    for (const CityView *car; (car = city_car_take(recorder, taken_bytes));) {
        recording_city_row(recorder->scenario, tick, car, &recorder->text);
        if (recorder->text.size >= BUFFER_BYTES && !text_flush(recorder, &recorder->output))
            return false;
    }
    return text_flush(recorder, &recorder->output);
}

static bool snapshot_is_complete(const Recorder *recorder) {
    for (int32_t worker = 0; worker < recorder->inlet_count; worker++)
        if (inlet_ready_ns(&recorder->inlets[worker]) == CLOCK_NEVER)
            return false;
    return recorder->inlet_count;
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
            recorder->cars[position] = (RecordedCar){
                job, tick, position, view->is_absent ? mark : route_unwrap(mark, view->place.mark),
                .view = view};
        }
    }
}

static bool cars_write(Recorder *recorder) {
    cars_gather(recorder);
    return recorder->mcap ? mcap_recording_add(recorder->mcap, recorder->step, recorder->cars,
                                               &recorder->error)
                          : rows_write(recorder);
}

static bool snapshot_write(Recorder *recorder) {
    bool ok = qf_in_city(&recorder->job->model) ? city_rows_write(recorder) : cars_write(recorder);
    for (int32_t worker = 0; ok && worker < recorder->inlet_count; worker++)
        ok = inlet_release(&recorder->inlets[worker], &recorder->mailbox, &recorder->error);
    do
        recorder->step++;
    while (!snapshot_is_due(recorder->job, recorder->step));
    return ok;
}

static bool trips_write(Recorder *recorder) {
    for (int32_t worker = 0; worker < recorder->trip_inlet_count; worker++) {
        for (Inlet *inlet = &recorder->trip_inlets[worker]; inlet_ready_ns(inlet) != CLOCK_NEVER;) {
            trip_table_add(&recorder->trips, worker, inlet_batch(inlet), inlet_batch_size(inlet),
                           &recorder->text);
            if (!text_flush(recorder, &recorder->trip_output) ||
                !inlet_release(inlet, &recorder->mailbox, &recorder->error))
                return false;
        }
    }
    return true;
}

static void on_message(void *owner, const Message *message) {
    Recorder *recorder = owner;
    const int32_t from = message->from;
    if (!recorder->failed && from >= 0)
        recorder->failed = (from < recorder->inlet_count &&
                            !inlet_handle(&recorder->inlets[from], message, &recorder->error)) ||
                           (from < recorder->trip_inlet_count &&
                            !inlet_handle(&recorder->trip_inlets[from], message, &recorder->error));
}

static void *recorder_run(void *argument) {
    Recorder *recorder = argument;
    while (!recorder->stopping && !recorder->failed) {
        mailbox_wait(&recorder->mailbox, CLOCK_NEVER);
        recorder->failed = recorder->failed || !trips_write(recorder);
        while (!recorder->stopping && !recorder->failed && snapshot_is_complete(recorder))
            recorder->failed = !snapshot_write(recorder);
    }
    if (recorder->failed)
        mailbox_send_error(&recorder->mailbox, NODE_LAUNCHER, MESSAGE_FAILED, &recorder->error);
    return NULL;
}

static bool inlets_open(Recorder *recorder, Error *error) {
    const Job *job = recorder->job;
    recorder->mailbox.spread = job_spread(job);
    recorder->inlets = memory_allocate((size_t)job->plan.workers, sizeof(Inlet));
    recorder->trip_inlets = memory_allocate((size_t)job->plan.workers, sizeof(Inlet));
    for (int32_t worker = 0; worker < job->plan.workers; worker++) {
        const size_t most = snapshot_most_bytes(job, worker);
        if (most && !inlet_open(&recorder->inlets[recorder->inlet_count++], &recorder->mailbox,
                                CHANNEL_MAIN, worker, most, error))
            return false;
        recorder->inlets[worker].may_be_smaller = qf_in_city(&job->model);
        if (job->run.lists_trips &&
            !inlet_open(&recorder->trip_inlets[recorder->trip_inlet_count++], &recorder->mailbox,
                        CHANNEL_TRIPS, worker,
                        sizeof(TripBatch) + MOST_BATCHED_TRIPS * sizeof(CityArrival), error))
            return false;
    }
    return true;
}

static bool recorder_close(Recorder *recorder, Error *error) {
    const bool ok = !recorder->mcap || mcap_recording_end(recorder->mcap, error);
    mailbox_close(&recorder->mailbox);
    for (int32_t worker = 0; worker < recorder->inlet_count; worker++)
        inlet_close(&recorder->inlets[worker]);
    for (int32_t worker = 0; worker < recorder->trip_inlet_count; worker++)
        inlet_close(&recorder->trip_inlets[worker]);
    output_close(&recorder->output);
    output_close(&recorder->trip_output);
    trip_table_free(&recorder->trips);
    free(recorder->text.bytes);
    free(recorder->trip_inlets);
    free(recorder->inlets);
    free(recorder->cars);
    free(recorder);
    return ok;
}

static bool text_begin(Recorder *recorder, Output *output, KeptPart kept, const Bytes *header,
                       Error *error) {
    return kept_part_settle(&kept, header, output, recorder->scenario, error) &&
           (kept.bytes ? output_keep_start(output, kept.source.text, kept.bytes, error)
                       : output_overwrite(output, header->bytes, header->size, error));
}

static bool format_begin(Recorder *recorder, const char *folder, const KeptPart *kept,
                         Error *error) {
    const Job *job = recorder->job;
    Output *output = &recorder->output;
    char header[LONGEST_ROW];
    if (!qf_in_city(&job->model))
        recorder->cars = memory_allocate((size_t)job->model.vehicles, sizeof(RecordedCar));
    if (!recording_is_mcap(output->path.text))
        return text_begin(recorder, output, *kept,
                          &(Bytes){header, .size = recording_header(job, header)}, error);
    recorder->mcap = mcap_recording_begin(recorder->scenario, output, folder, *kept, error);
    return recorder->mcap;
}

static bool trips_begin(Recorder *recorder, const KeptPart *kept, Error *error) {
    Bytes header = {0};
    recorder->trips = trip_table_begin(recorder->scenario, &header);
    const bool ok = text_begin(recorder, &recorder->trip_output, *kept, &header, error);
    free(header.bytes);
    return ok;
}

static void outputs_wait(Recorder *recorder, OutputWait wait) {
    recorder->output.wait = wait;
    recorder->trip_output.wait = wait;
}

// Neither file is changed unless both can be opened.
Recorder *recorder_start(Scenario *scenario, const char *folder, const char *record_path,
                         const char *trips_path, const KeptPart kept[RECORDED_COUNT],
                         Error *error) {
    const Job *job = &scenario->job;
    const unsigned flags = OUTPUT_LOCK | OUTPUT_NEED_READER;
    Recorder *recorder = memory_allocate(1, sizeof *recorder);
    recorder->scenario = scenario;
    recorder->job = job;
    recorder->step = steps_until(&job->model, (Moment){job->run.first_tick, 0});
    if ((!record_path || output_open(&recorder->output, record_path, flags, error)) &&
        (!trips_path || output_open(&recorder->trip_output, trips_path, flags, error)) &&
        (!record_path || format_begin(recorder, folder, &kept[RECORDED_CARS], error)) &&
        (!trips_path || trips_begin(recorder, &kept[RECORDED_TRIPS], error)) &&
        mailbox_open(&recorder->mailbox, folder, NODE_RECORDER, job->plan.workers, on_message,
                     recorder, error) &&
        inlets_open(recorder, error)) {
        outputs_wait(recorder, OUTPUT_FOR_EVER); // it is the launcher that answers signals
        if (uv_async_init(&recorder->mailbox.loop, &recorder->wake, NULL) == 0 &&
            pthread_create(&recorder->thread, NULL, recorder_run, recorder) == 0)
            return recorder;
        error_fill(error, STATUS_FAILED, "cannot start the recorder's thread");
    }
    outputs_wait(recorder, OUTPUT_BRIEFLY);
    recorder_close(recorder, &(Error){0});
    return NULL;
}

bool recorder_stop(Recorder *recorder, bool has_completed, Error *error) {
    outputs_wait(recorder, has_completed ? OUTPUT_UNTIL_SIGNAL : OUTPUT_BRIEFLY);
    recorder->stopping = true;
    uv_async_send(&recorder->wake);
    pthread_join(recorder->thread, NULL);
    return recorder_close(recorder, error);
}
