// A fleet too large for the cache is walked in an order that a processor does not foresee. So while
// one tile goes through its stages, the next is fetched, a part before each.
#pragma once

#include "agents/stages/launch.h"

INLINE void lines_prefetch(GLOBAL const void *start, int32_t bytes) {
    for (int32_t at = 0; at < bytes; at += 64)
        PREFETCH((GLOBAL const char *)start + at);
}

// What only some scenarios have. Few controllers have more than four gains.
INLINE void qf_extras_prefetch(const Model *model, const Fleet *fleet, int32_t tick, int32_t next,
                               Stage stage) {
    if (stage == STAGE_QF_SCAN && model_uses(model, FEATURE_MIXED) &&
        qf_model_tile(fleet, next) == next)
        lines_prefetch(fleet->models + next,
                       sizeof(CarModelTile) - (MAX_GAINS - 4) * TILE_LANES * sizeof(float));
    if (stage == STAGE_ESTIMATE && model_uses(model, FEATURE_NOISE))
        lines_prefetch(fleet->estimates + next,
                       sizeof(PlaceTile) + sizeof(FilterTile) + sizeof(RangeTile));
    if (stage == STAGE_SCORE && model_uses(model, FEATURE_EXTERNAL))
        lines_prefetch(fleet->orders + next, sizeof(OrderTile));
    if (stage == STAGE_SCORE && model_uses(model, QF_FEATURE_STRAYS))
        lines_prefetch(fleet->strays + (int64_t)next * TILE_LANES, sizeof(qf_Stray));
    if (stage == STAGE_SCORE && model_uses(model, FEATURE_OUTLINES))
        lines_prefetch(outlines_at(model, fleet, tick + 1) + (int64_t)next * TILE_LANES,
                       TILE_LANES * sizeof(Outline));
    if (stage == STAGE_PUBLISH && model->worlds_differ) {
        lines_prefetch(fleet->episodes + next, sizeof(QfEpisodeTile));
        lines_prefetch(&fleet->car_parts[qf_model_tile(fleet, next)].chassis,
                       sizeof(QfChassisTile));
    }
}

INLINE void next_tile_prefetch(const Model *model, const Fleet *fleet, Launch launch, int32_t next,
                               Stage stage) {
    if (!launch.prefetches || qf_on_network(model) || next == launch.tile_count)
        return;
    qf_extras_prefetch(model, fleet, launch.tick, next, stage);
    if (stage == STAGE_SENSE)
        lines_prefetch(&fleet->cars[next].place, sizeof(PlaceTile));
    if (stage == STAGE_RECEIVE) {
        lines_prefetch(&fleet->cars[next].identity, sizeof(IdentityTile));
        lines_prefetch(fleet->beacons + ring_start(model, fleet, launch.tick) + next,
                       sizeof(BeaconTile));
        lines_prefetch(fleet->beacons + ring_start(model, fleet, launch.tick + 1) + next,
                       sizeof(BeaconTile));
    }
    if (stage == STAGE_CONTROL)
        lines_prefetch(&fleet->cars[next].body,
                       sizeof(CarTile) - sizeof(IdentityTile) - sizeof(PlaceTile));
    if (stage == STAGE_STEER) // but for the last two counters, which are seldom touched
        lines_prefetch(fleet->scores + next, sizeof(ScoreTile) - 2 * TILE_LANES * sizeof(uint64_t));
    if (stage == STAGE_INTEGRATE)
        lines_prefetch(fleet->inboxes + fleet->plans[next].first_inbox,
                       (int32_t)sizeof(InboxTile) * fleet->plans[next].link_count);
}
