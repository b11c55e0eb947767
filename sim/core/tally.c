#include "sim/core/tally.h"

#include <stdlib.h>
#include <sys/param.h>

#include "agents/models/score.h"
#include "agents/stages/prefetch.h"
#include "base/memory.h"
#include "sim/core/traffic_tally.h"

static WideSum sum_fix(const SumTile *sums, int lane) {
    return totals_fixed_point((double)sums->total[lane] - sums->excess[lane]);
}

static uint64_t ticks_of(const Shard *shard, int32_t slot) {
    return (uint64_t)(shard->ticks_done - shard_start_tick(&shard->data, slot));
}

static uint64_t error_samples_of(const Job *job, const Shard *shard, int32_t slot,
                                 int32_t position) {
    if (qf_on_network(&job->model))
        return (uint64_t)shard->data.fleet.journeys[slot].platoon_ticks;
    return job_car_follows(job, position) ? ticks_of(shard, slot) : 0;
}

static uint64_t beacons_to(const Shard *shard, int32_t slot, int32_t links) {
    if (!qf_on_network(&shard->data.model))
        return (uint64_t)links * ticks_of(shard, slot);
    const QfJourney *journey = &shard->data.fleet.journeys[slot];
    return (uint64_t)journey->beacons_high << 32 | journey->beacons_low;
}

static CarTotals car_totals(const Job *job, const Shard *shard, int32_t slot, int32_t position) {
    const ScoreTile *scores = &shard->data.fleet.scores[slot / TILE_LANES];
    const int lane = slot % TILE_LANES;
    const GapScore gap = gap_score_load(&scores->gap, lane);
    const uint64_t ticks = ticks_of(shard, slot);
    CarTotals car = {.cars = 1,
                     .error_samples = error_samples_of(job, shard, slot, position),
                     .fallback_steps = scores->fallback_steps[lane],
                     .squared_error = sum_fix(&scores->squared_error, lane),
                     .min_gap_m = gap.min_gap,
                     .peak_error_m = gap.peak_error,
                     .max_closing_per_s = gap.max_closing,
                     .max_cross_track_m = scores->state.max_cross_track[lane]};
    if (model_uses(&job->model, FEATURE_NOISE)) {
        const EstimateTile *estimates = &shard->data.fleet.estimates[slot / TILE_LANES];
        car.estimate_samples = ticks;
        car.squared_estimate_error = sum_fix(&estimates->squared_error, lane);
        car.fixes = estimates->fixes[lane];
        car.squared_fix_error = sum_fix(&estimates->squared_fix_error, lane);
    }
    return car;
}

static uint64_t column_sum(const uint32_t *column, int lanes) {
    uint64_t sum = 0;
    for (int lane = 0; lane < lanes; lane++)
        sum += column[lane];
    return sum;
}

// Of a tile's first `lanes`, a column at a time.
static void links_add(const Job *job, const Shard *shard, int32_t tile, int lanes,
                      FleetTotals *totals) {
    const Fleet *fleet = &shard->data.fleet;
    const ScoreTile *scores = &fleet->scores[tile];
    const TilePlan plan = fleet->plans[tile];
    int32_t links[TILE_LANES] = {0};
    for (int32_t index = plan.first_inbox; index < plan.first_inbox + plan.link_count; index++) {
        const InboxTile *inbox = &fleet->inboxes[index];
        for (int lane = 0; lane < lanes; lane++)
            links[lane] += inbox->slot[lane] != NO_SLOT;
        totals->delivered += column_sum(inbox->delivered, lanes);
        totals->dropped += column_sum(inbox->dropped, lanes);
        if (!model_uses(&job->model, FEATURE_CHANNEL))
            continue;
        const ChannelTile *channel = &fleet->channels[index];
        totals->burst_drops += column_sum(channel->link.burst_drops, lanes);
        totals->range_drops += column_sum(channel->link.range_drops, lanes);
        totals->outage_drops += column_sum(channel->link.outage_drops, lanes);
        totals->overtaken += column_sum(channel->overtaken, lanes);
        totals->falsified += column_sum(channel->falsified, lanes);
    }
    uint64_t beacons = 0;
    uint64_t stale_steps = 0;
    WideSum ticks_behind = 0;
    float peak_age_steps = 0;
    for (int lane = 0; lane < lanes; lane++) {
        beacons += beacons_to(shard, tile * TILE_LANES + lane, links[lane]);
        stale_steps += scores->stale_steps[lane];
        ticks_behind += scores->ticks_behind[lane];
        peak_age_steps = MAX(peak_age_steps, scores->peak_age_steps[lane]);
    }
    const uint64_t steps = (uint64_t)job->model.steps_per_tick;
    totals->expected += beacons;
    totals->link_steps += beacons * steps;
    totals->stale_steps += stale_steps;
    totals->age_steps += ticks_behind * steps + (WideSum)beacons * (steps * (steps - 1) / 2);
    totals->peak_age_steps = MAX(totals->peak_age_steps, peak_age_steps);
}

static void car_add(const Job *job, const Shard *shard, int32_t slot, FleetTotals *totals) {
    const int lane = slot % TILE_LANES;
    const ScoreTile *scores = &shard->data.fleet.scores[slot / TILE_LANES];
    const Identity who = identity_load(&shard->data.fleet.cars[slot / TILE_LANES].identity, lane);
    const CarTotals own = car_totals(job, shard, slot, (int32_t)who.position);
    car_totals_merge(
        who.position < LISTED_POSITIONS ? &totals->positions[who.position] : &totals->all, &own);
    totals->fingerprint += score_fingerprint(state_score_load(&scores->state, lane), who);
    totals->worlds += who.position == 0;
}

typedef struct {
    const Job *job;
    const Shard *shard;
    int32_t parts;
    FleetTotals *totals; // of each
    bool *has_broken_car;
} Tally;

// Inline, or gcc would drop the call as one that does nothing.
INLINE void tile_prefetch(const Fleet *fleet, int64_t tile) {
    const TilePlan *plan = &fleet->plans[tile];
    lines_prefetch(&fleet->scores[tile], sizeof(ScoreTile));
    lines_prefetch(&fleet->cars[tile].identity, offsetof(IdentityTile, ahead_slot));
    for (int32_t link = 0; link < plan->link_count; link++)
        lines_prefetch(&fleet->inboxes[plan->first_inbox + link], offsetof(InboxTile, beacon));
}

// By slot, as the cars lie in memory. Only the last group or tile can have spare lanes.
static void part_tally(void *context, int part) {
    const Tally *tally = context;
    const ShardShape shape = tally->shard->data.shape;
    const int64_t tiles = shard_tiles(shape);
    FleetTotals *totals = &tally->totals[part];
    bool has_broken_car = false;
    for (int64_t tile = part * tiles / tally->parts; tile < (part + 1) * tiles / tally->parts;
         tile++) {
        const int32_t first = (int32_t)tile * TILE_LANES;
        tile_prefetch(&tally->shard->data.fleet, MIN(tile + 1, tiles - 1));
        int lanes = TILE_LANES;
        while (lanes && layout_car(shape.layout, first + lanes - 1) >= shape.cars)
            lanes--;
        links_add(tally->job, tally->shard, (int32_t)tile, lanes, totals);
        for (int lane = 0; lane < lanes; lane++) {
            car_add(tally->job, tally->shard, first + lane, totals);
            has_broken_car |=
                tally->shard->data.fleet.scores[tile].state.broken_tick[lane] != NEVER;
        }
    }
    for (int position = 0; position < LISTED_POSITIONS; position++)
        car_totals_merge(&totals->all, &totals->positions[position]);
    tally->has_broken_car[part] = has_broken_car;
}

// Returns whether all their states are finite. In real time this must fit between two ticks.
static bool cars_add(const Job *job, const Shard *shard, FleetTotals *totals) {
    enum { CARS_A_PART = 50000 };
    const int32_t parts = 1 + shard->data.shape.cars / CARS_A_PART;
    Tally tally = {job, shard, parts, memory_allocate((size_t)parts, sizeof(FleetTotals)),
                   memory_allocate((size_t)parts, sizeof(bool))};
    shard_share_work(shard, part_tally, &tally, parts);
    bool are_finite = true;
    for (int32_t part = 0; part < parts; part++) {
        tally.totals[part].ticks = totals->ticks;
        fleet_totals_merge(totals, &tally.totals[part]);
        are_finite &= !tally.has_broken_car[part];
    }
    free(tally.totals);
    free(tally.has_broken_car);
    return are_finite;
}

bool tally_check_states(const Job *job, Block block, const Shard *shard, Error *error) {
    int32_t broken_car = -1;
    uint32_t broken_tick = (uint32_t)NEVER; // so, the greatest
    for (int32_t car = 0; car < block.count; car++) {
        const int32_t slot = layout_slot(shard->data.shape.layout, car);
        const uint32_t tick = (uint32_t)shard->data.fleet.scores[slot / TILE_LANES]
                                  .state.broken_tick[slot % TILE_LANES];
        if (tick < broken_tick) {
            broken_car = block.first + car;
            broken_tick = tick;
        }
    }
    return broken_car < 0 ||
           FAIL(error, STATUS_FAILED, "the state of car %d in world %d is not finite from tick %u",
                broken_car % job->model.vehicles,
                (int32_t)job->first_world + broken_car / job->model.vehicles, broken_tick);
}

bool tally_shard(const Job *job, Block block, Shard *shard, const Contacts *contacts,
                 FleetTotals *totals, Error *error) {
    static const Buffer scored[] = {BUFFER_scores,       BUFFER_estimates, BUFFER_inboxes,
                                    BUFFER_channels,     BUFFER_journeys,  BUFFER_presences,
                                    BUFFER_wall_contacts};
    for (size_t i = 0; i < COUNT_OF(scored); i++)
        if (!shard_pull_all(shard, scored[i], error))
            return false;
    *totals = (FleetTotals){.ticks = (uint64_t)shard->ticks_done,
                            .step_s = job->step_s,
                            .first_world = job->first_world};
    const bool are_finite = cars_add(job, shard, totals);
    contacts_tally(contacts, &shard->data, block, totals);
    if (qf_on_network(&job->model))
        traffic_tally(job, block, shard, totals);
    return are_finite || tally_check_states(job, block, shard, error);
}
