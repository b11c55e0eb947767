#include "sim/core/simulation.h"

#include <stdlib.h>
#include <sys/param.h>

#include "sim/core/tally.h"

bool simulation_load(Simulation *simulation, const Job *job, const ShardPlan *shard_plan,
                     ShardOptions options, Error *error) {
    Shard *shard = &simulation->shard;
    simulation->job = job;
    simulation->block = shard_plan->block;
    simulation->absent_count = 0;
    if (!qf_in_city(&job->model))
        simulation->scan = contact_scan_make(job, shard_plan->block, shard);
    return (qf_in_city(&job->model)
                ? city_fleet_make(&simulation->city, job, shard_plan->worker, shard, error)
                : shard_builder_build(job, shard_plan, &shard->data, error)) &&
           (shard->backend ? shard_load(shard, error) : shard_open(shard, options, error));
}

void simulation_unload(Simulation *simulation) {
    city_fleet_free(&simulation->city);
    contact_scan_free(&simulation->scan);
    simulation->scan = (ContactScan){0};
    free(simulation->unperceived);
    simulation->unperceived = NULL;
    shard_unload(&simulation->shard);
}

void simulation_close(Simulation *simulation) {
    simulation_unload(simulation);
    shard_close(&simulation->shard);
}

// Zones are searched at every tick, and a part of a world needs the other parts at every tick.
int32_t simulation_leap_ticks(const Simulation *simulation) {
    const Job *job = simulation->job;
    if (qf_in_city(&job->model))
        return job->plan.workers > 1
                   ? 1
                   : CITY_LEAP_TICKS - simulation->shard.ticks_done % CITY_LEAP_TICKS;
    return job->zones.count || simulation->block.count < job->model.vehicles
               ? 1
               : shard_leap_ticks(&simulation->shard);
}

bool simulation_advance(Simulation *simulation, int32_t ticks, Error *error) {
    const int32_t tick = simulation->shard.ticks_done;
    simulation->is_scanned = ticks > 1 || simulation->city.job;
    if (simulation->city.job)
        return city_fleet_advance(&simulation->city, ticks, error);
    return ticks > 1 ? contact_scan_leap(&simulation->scan, tick, ticks, error)
                     : shard_advance(&simulation->shard, tick, 0,
                                     simulation->job->model.steps_per_tick, error);
}

bool simulation_advance_step(Simulation *simulation, int32_t step, Error *error) {
    simulation->is_scanned = false;
    return shard_advance(&simulation->shard, simulation->shard.ticks_done, step, step + 1, error);
}

bool simulation_scan(Simulation *simulation, Error *error) {
    return simulation->is_scanned || contact_scan_tick(&simulation->scan, error);
}

bool simulation_step(Simulation *simulation, int32_t ticks, Error *error) {
    for (int32_t count = 0; ticks > 0 && !simulation->city.has_ended; ticks -= count) {
        count = MIN(ticks, simulation_leap_ticks(simulation));
        if (!simulation_advance(simulation, count, error) || !simulation_scan(simulation, error))
            return false;
    }
    return true;
}

bool simulation_count_steps(Simulation *simulation, int32_t ticks, uint64_t *steps, Error *error) {
    const ShardData *data = &simulation->shard.data;
    const uint32_t before = simulation->absent_count;
    if (simulation->city.job) {
        *steps += simulation->city.steps;
        simulation->city.steps = 0;
        return true;
    }
    if (!shard_pull_all(&simulation->shard, BUFFER_absent_count, error))
        return false;
    simulation->absent_count = qf_on_network(&data->model) ? *data->fleet.absent_count : 0;
    *steps += ((uint64_t)ticks * (uint64_t)simulation->block.count -
               (simulation->absent_count - before)) *
              (uint64_t)data->model.steps_per_tick;
    return true;
}

bool simulation_tally(Simulation *simulation, FleetTotals *totals, Error *error) {
    if (simulation->city.job) {
        city_tally(&simulation->city, totals);
        return true;
    }
    return tally_shard(simulation->job, simulation->block, &simulation->shard,
                       &simulation->scan.contacts, totals, error);
}

bool simulation_check(Simulation *simulation, Error *error) {
    return simulation->city.job ||
           (shard_pull_all(&simulation->shard, BUFFER_scores, error) &&
            tally_check_states(simulation->job, simulation->block, &simulation->shard, error));
}

bool simulation_results(Simulation *simulation, FleetTotals *totals, Error *error) {
    return (simulation->city.job || contact_scan_finish(&simulation->scan, error)) &&
           simulation_tally(simulation, totals, error);
}

bool simulation_run(Simulation *simulation, const Job *job, ShardOptions options,
                    FleetTotals *totals, Error *error) {
    Job alone = *job;
    alone.plan.workers = 1;
    const ShardPlan shard_plan = shard_builder_plan(&alone, 0);
    const bool ok = simulation_load(simulation, &alone, &shard_plan, options, error) &&
                    simulation_step(simulation, job->ticks, error) &&
                    simulation_results(simulation, totals, error);
    simulation_unload(simulation);
    simulation->job = NULL;
    return ok;
}

bool simulation_fingerprint(const Job *job, ShardOptions options, uint64_t *fingerprint,
                            Error *error) {
    Simulation simulation = {0};
    FleetTotals totals = {0};
    const bool ok = simulation_run(&simulation, job, options, &totals, error);
    *fingerprint = totals.fingerprint;
    simulation_close(&simulation);
    return ok;
}
