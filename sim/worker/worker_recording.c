// What a worker sends the recorder: snapshots for --record, and arrivals for --trips.

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "sim/recording/trip_table.h"
#include "sim/worker/worker_state.h"

void worker_recording_prepare(Worker *worker) {
    const Job *job = &worker->job;
    worker->is_recorded = snapshot_most_bytes(job, worker->arguments.index) > 0;
    if (!worker->is_recorded || qf_in_city(&job->model))
        return;
    worker->recorded_cars = plan_block_in_first_world(&job->plan, worker->arguments.index).count;
    worker->snapshot = memory_allocate((size_t)worker->recorded_cars, snapshot_car_bytes(job));
}

static uint64_t recorder_ready_ns(const Worker *worker) {
    return outlet_ready_ns(&worker->recorder);
}

static bool snapshot_post(Worker *worker, const char *snapshot, size_t size) {
    return worker_await(worker, recorder_ready_ns, &worker->telemetry.held_ns) &&
           outlet_send(&worker->recorder, &worker->mailbox, snapshot, size, &worker->error);
}

// A snapshot shows what a car has just sensed and heard, so its step is taken in two parts.
bool worker_record_step(Worker *worker, int32_t step) {
    const Job *job = &worker->job;
    const Moment now = {worker->tick, step};
    const int32_t cars = worker->recorded_cars;
    if (worker->is_recorded && qf_in_city(&job->model))
        city_snapshot_begin(&worker->city_snapshot, &worker->simulation.city);
    if (!cars || !snapshot_is_due(job, steps_until(&job->model, now)))
        return true;
    return snapshot_take(job, &worker->simulation.shard, now, cars, worker->snapshot,
                         &worker->error) &&
           snapshot_post(worker, worker->snapshot, cars * snapshot_car_bytes(job));
}

static uint64_t trips_ready_ns(const Worker *worker) {
    return outlet_ready_ns(&worker->trips);
}

// Only the last of several batches says how far the worker has come.
static bool trips_send(Worker *worker) {
    CityFleet *fleet = &worker->simulation.city;
    TripBatch *batch = memory_allocate(
        1, sizeof *batch + MIN(fleet->arrival_count, MOST_BATCHED_TRIPS) * sizeof(CityArrival));
    bool ok = true;
    do {
        size_t count = 0;
        while (fleet->arrival_count && count < MOST_BATCHED_TRIPS)
            batch->arrivals[count++] = fleet->arrivals[--fleet->arrival_count];
        batch->tick = worker->trips_tick =
            fleet->arrival_count ? worker->trips_tick : fleet->shard->ticks_done;
        ok = worker_await(worker, trips_ready_ns, &worker->telemetry.held_ns) &&
             outlet_send(&worker->trips, &worker->mailbox, batch,
                         sizeof *batch + count * sizeof(CityArrival), &worker->error);
    } while (ok && fleet->arrival_count);
    free(batch);
    worker->trips_ns = clock_now_ns() + NS_PER_S / 10;
    return ok;
}

bool worker_record_city(Worker *worker) {
    const CitySnapshot *snapshot = &worker->city_snapshot;
    const bool trips_are_due = worker->telemetry.last_tick_ns >= worker->trips_ns ||
                               worker->simulation.city.arrival_count >= MOST_BATCHED_TRIPS / 2;
    return (!snapshot->fleet || snapshot_post(worker, snapshot->batch, snapshot->batch_bytes)) &&
           (!worker->job.run.lists_trips || !trips_are_due || trips_send(worker));
}

static uint64_t written_ns(const Worker *worker) {
    return worker->recorder.credited == worker->recorder.sent &&
                   worker->trips.credited == worker->trips.sent
               ? 0
               : CLOCK_NEVER;
}

bool worker_finish_recording(Worker *worker) {
    return (!worker->job.run.lists_trips || trips_send(worker)) &&
           worker_await(worker, written_ns, &worker->telemetry.held_ns);
}
