// A fleet too large for the cache is walked in an order that a processor does not foresee. So while
// one tile goes through its stages, the next is fetched, a part before each.
#pragma once

#include "agents/stages/launch.h"

INLINE void lines_prefetch(GLOBAL const void *start, int32_t bytes) {
    for (int32_t at = 0; at < bytes; at += 64)
        PREFETCH((GLOBAL const char *)start + at);
}

INLINE void next_tile_prefetch(const Model *model, const Fleet *fleet, Launch launch, Tile tile,
                               Stage stage) {
    const int32_t next = tile.index + 1;
    if (!launch.prefetches || qf_on_network(model) || next == launch.tile_count)
        return;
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
