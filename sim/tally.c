#include "sim/tally.h"

#include <sys/param.h>

static CarTotals car_totals(Score score, int32_t position, int32_t ticks) {
    const double squared_error = (double)score.squared_error - score.squared_error_extra;
    return (CarTotals){.cars = 1,
                       .collisions = score.collisions,
                       .error_samples = position ? (uint64_t)ticks : 0,
                       .squared_error = totals_fixed_point(squared_error),
                       .min_gap_m = score.min_gap,
                       .max_cross_track_m = score.max_cross_track};
}

bool tally_shard(const Job *job, Block block, Shard *shard, FleetTotals *totals, Error *error) {
    if (!shard_pull(shard, BUFFER_scores, shard->data.bytes[BUFFER_scores], error))
        return false;
    const Topology *topology = &job->plan.topology;
    const int32_t ticks = shard->ticks_done;
    *totals = (FleetTotals){0};
    uint64_t links = 0;
    int32_t broken_car = -1;
    int32_t broken_tick = INT32_MAX;
    for (int32_t slot = 0; slot < block.count; slot++) {
        const Score score =
            score_load(&shard->data.fleet.scores[slot / TILE_LANES], slot % TILE_LANES);
        const int32_t position = (block.first + slot) % topology->vehicles;
        const CarTotals car = car_totals(score, position, ticks);
        car_totals_merge(&totals->all, &car);
        if (position < LISTED_POSITIONS)
            car_totals_merge(&totals->positions[position], &car);
        totals->fingerprint += score.hash;
        totals->delivered += score.delivered;
        totals->dropped += score.dropped;
        links += (uint64_t)topology_sender_count(topology, position);
        if (score.broken_tick != STILL_FINITE && score.broken_tick < broken_tick) {
            broken_car = block.first + slot;
            broken_tick = score.broken_tick;
        }
    }
    totals->ticks = (uint64_t)ticks;
    totals->expected = links * (uint64_t)ticks;
    totals->in_flight = links * (uint64_t)MIN(ticks, job->model.radio.delay_ticks);
    return broken_car < 0 ||
           FAIL(error, STATUS_FAILED, "the state of car %d in world %d is not finite from tick %d",
                broken_car % topology->vehicles, broken_car / topology->vehicles, broken_tick);
}
