// One tick of a worker. Nothing here writes to a file.

#include <sys/param.h>

#include "base/log.h"
#include "sim/worker/worker_state.h"

uint64_t worker_due_ns(const Worker *worker, int32_t tick) {
    return worker->start_ns +
           (uint64_t)((tick - worker->job.run.first_tick) * worker->job.tick_s * 1e9);
}

// Marks the end of a phase. Returns true, to stand in a chain of steps.
static bool lap(Worker *worker, Phase phase) {
    TickLaps *laps = &worker->laps;
    if (worker->job.run.monitoring) {
        laps->laps[laps->lap_count].phase = phase;
        laps->laps[laps->lap_count++].ended_ns = clock_now_ns();
    }
    return true;
}

static void phases_account(Telemetry *telemetry, const TickLaps *laps, uint64_t ticks) {
    uint64_t spent_ns[PHASE_COUNT] = {0};
    bool has_lap[PHASE_COUNT] = {0};
    for (int i = 0; i < laps->lap_count; i++) {
        has_lap[laps->laps[i].phase] = true;
        spent_ns[laps->laps[i].phase] +=
            laps->laps[i].ended_ns - (i ? laps->laps[i - 1].ended_ns : laps->began_ns);
    }
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        if (has_lap[phase])
            histogram_add_shares(&telemetry->phases[phase], spent_ns[phase], ticks);
}

static uint64_t credit_ready_ns(const Worker *worker) {
    return beacon_exchange_send_ready_ns(&worker->exchange);
}

static uint64_t batches_ready_ns(const Worker *worker) {
    return beacon_exchange_receive_ready_ns(&worker->exchange);
}

static uint64_t contacts_ready_ns(const Worker *worker) {
    return contact_exchange_ready_ns(&worker->contact_exchange);
}

static bool batches_send(Worker *worker) {
    Telemetry *telemetry = &worker->telemetry;
    if (!beacon_exchange_send(&worker->exchange, worker->tick, &telemetry->bytes, &worker->error))
        return false;
    beacon_exchange_deepest_queue(&worker->exchange, &telemetry->queue_depth,
                                  &telemetry->queue_peer);
    telemetry->batches += worker->exchange.export_count;
    telemetry->queue_max_depth = MAX(telemetry->queue_max_depth, telemetry->queue_depth);
    return true;
}

// In real time all workers wake at once, and credit would double the messages of that rush. So it
// is returned half a tick later.
static bool batches_use(Worker *worker) {
    const uint64_t midway_ns =
        worker_due_ns(worker, worker->tick) + (uint64_t)(worker->job.tick_s * 0.5e9);
    const bool waits = worker->job.run.realtime && !worker->hurrying &&
                       worker->exchange.import_count && clock_now_ns() < midway_ns;
    worker->settle_ns = waits ? midway_ns : CLOCK_NEVER;
    if (!beacon_exchange_upload(&worker->exchange, worker->tick, &worker->error))
        return false;
    replay_capture_look(&worker->capture);
    return waits || beacon_exchange_settle(&worker->exchange, &worker->error);
}

static uint64_t orders_ready_ns(const Worker *worker) {
    return worker->externals.ordered_ns;
}

static bool orders_await(Worker *worker, int32_t step) {
    return externals_send_sights(&worker->externals, (Moment){worker->tick, step}, &worker->mailbox,
                                 &worker->error) &&
           worker_await(worker, orders_ready_ns, &worker->telemetry.program_ns) &&
           externals_push_orders(&worker->externals, &worker->error);
}

// A control step at a time, for programs or for the scans between ticks.
static bool steps_take(Worker *worker) {
    for (int32_t step = 0; step < worker->job.model.steps_per_tick; step++)
        if ((step && !worker_record_step(worker, step)) ||
            (worker->externals.waits && !orders_await(worker, step)) ||
            !simulation_advance_step(&worker->simulation, step, &worker->error))
            return false;
    return true;
}

// In a run with programs each control step waits for them. A tick's timeline shows those
// waits as one, ahead of the rest.
static bool cars_step(Worker *worker) {
    if (!worker->externals.waits)
        return worker->recorded_cars && worker->job.run.recorded_beams
                   ? steps_take(worker)
                   : simulation_advance(&worker->simulation, worker->tick_count, &worker->error);
    const uint64_t earlier_ns = worker->telemetry.program_ns;
    lap(worker, PHASE_PROGRAM);
    if (!steps_take(worker))
        return false;
    if (worker->job.run.monitoring)
        worker->laps.laps[worker->laps.lap_count - 1].ended_ns +=
            worker->telemetry.program_ns - earlier_ns;
    return externals_push_lights(&worker->externals, &worker->error);
}

static bool results_download(Worker *worker) {
    return replay_capture_follow(&worker->capture, worker->tick + worker->tick_count, false,
                                 &worker->error) &&
           beacon_exchange_download(&worker->exchange, worker->tick + 1, &worker->error) &&
           simulation_count_steps(&worker->simulation, worker->tick_count,
                                  &worker->telemetry.car_steps, &worker->error);
}

static bool contacts_share(Worker *worker) {
    Telemetry *telemetry = &worker->telemetry;
    return worker_await(worker, contacts_ready_ns, &telemetry->blocked_ns) &&
           contact_exchange_end_batch(&worker->contact_exchange, &telemetry->contact_batches,
                                      &worker->error);
}

static bool contacts_follow(Worker *worker) {
    return simulation_scan(&worker->simulation, &worker->error) &&
           (!contact_exchange_is_due(&worker->contact_exchange) || contacts_share(worker));
}

// The first worker of a world is a batch behind the others, so it takes one more turn.
bool worker_settle_contacts(Worker *worker) {
    ContactExchange *exchange = &worker->contact_exchange;
    return qf_in_city(&worker->job.model) ||
           (contacts_share(worker) &&
            (exchange->sends ||
             (worker_await(worker, contacts_ready_ns, &worker->telemetry.blocked_ns) &&
              contact_exchange_catch_up(exchange, &worker->error))));
}

bool worker_finish_contacts(Worker *worker) {
    return qf_in_city(&worker->job.model) ||
           (contact_scan_finish(&worker->simulation.scan, &worker->error) &&
            worker_settle_contacts(worker));
}

static void tick_account(Worker *worker, uint64_t began_ns) {
    const Job *job = &worker->job;
    Telemetry *telemetry = &worker->telemetry;
    const uint64_t now_ns = clock_now_ns();
    const uint64_t due_ns =
        job->run.realtime ? MIN(worker_due_ns(worker, worker->tick), began_ns) : began_ns;
    const bool missed = job->run.realtime && now_ns > worker_due_ns(worker, worker->tick + 1);
    const uint64_t ticks = (uint64_t)worker->tick_count;
    telemetry->ticks += ticks;
    telemetry->missed += missed;
    telemetry->cars = (uint64_t)worker->simulation.city.driving;
    telemetry->peak_cars = MAX(telemetry->peak_cars, telemetry->cars);
    telemetry->last_tick_ns = now_ns;
    if (!job->run.monitoring)
        return;
    histogram_add_shares(&telemetry->tick, now_ns - due_ns, ticks);
    if (job->run.realtime)
        histogram_add(&telemetry->tick_work, now_ns - began_ns);
    phases_account(telemetry, &worker->laps, ticks);
    worker->laps.missed = missed;
    worker_profile_add_tick(&worker->profile, &worker->laps);
    // One worker speaks for all, since lateness spreads along the links.
    if (missed && now_ns >= worker->warn_ns && worker->arguments.index == job->plan.workers - 1) {
        worker->warn_ns = now_ns + 10 * NS_PER_S;
        log_line("tick %d ended %s after it was due; 'qfleet monitor realtime' shows why",
                 worker->tick, text_seconds(clock_seconds_between(due_ns, now_ns)).text);
    }
}

// Several go in one launch if nothing outside the kernel needs them one by one.
static int32_t ticks_at_once(const Worker *worker) {
    const Job *job = &worker->job;
    if (job->run.realtime || job->run.tracing || worker->is_recorded || worker->externals.waits)
        return 1;
    const int32_t left = MIN(worker->end_tick, worker->hold_tick) - worker->tick;
    return MIN(simulation_leap_ticks(&worker->simulation),
               MIN(left, worker_ticks_to_checkpoint(worker)));
}

bool worker_tick(Worker *worker) {
    const int32_t tick = worker->tick;
    uint64_t *blocked_ns = &worker->telemetry.blocked_ns;
    const uint64_t began_ns = clock_now_ns();
    worker->laps = (TickLaps){.tick = tick, .began_ns = began_ns};
    if (tick == worker->job.run.first_tick)
        worker->telemetry.first_tick_ns = began_ns;

    worker->tick_count = ticks_at_once(worker);
    // clang-format off
    const bool ok = worker_await(worker, credit_ready_ns, blocked_ns)    && lap(worker, PHASE_WAIT) &&
                    batches_send(worker)                                 && lap(worker, PHASE_SEND) &&
                    worker_await(worker, batches_ready_ns, blocked_ns)   && lap(worker, PHASE_WAIT) &&
                    batches_use(worker)                                  && lap(worker, PHASE_UPLOAD) &&
                    worker_record_step(worker, 0)                        && lap(worker, PHASE_RECORD) &&
                    cars_step(worker)                                    && lap(worker, PHASE_COMPUTE) &&
                    results_download(worker)                             && lap(worker, PHASE_DOWNLOAD) &&
                    (qf_in_city(&worker->job.model)
                         ? worker_record_city(worker)                    && lap(worker, PHASE_RECORD)
                         : contacts_follow(worker)                       && lap(worker, PHASE_CONTACTS));
    // clang-format on
    if (!ok)
        return false;
    tick_account(worker, began_ns);
    worker->tick += worker->tick_count;
    worker->tick_count = 0;
    if (worker->ticks)
        worker->ticks[worker->arguments.index] = worker->tick;
    if (worker->simulation.city.has_ended) {
        worker->end_tick = worker->tick;
        replay_capture_look(&worker->capture);
    }
    return true;
}
