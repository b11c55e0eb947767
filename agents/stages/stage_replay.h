// Leaves the true state of a few cars at the start of each tick, for the report's pictures. It is
// in a ring, so that the host need not look at every tick.
#pragma once

#include "agents/stages/fleet.h"

INLINE void stage_glimpse(Fleet fleet, Tile tile, int32_t tick) {
    const TilePlan plan = fleet.plans[tile.index];
    GLOBAL const CarTile *cars = fleet.cars + tile.index;
    for (int lane = tile.first_lane; lane < tile.end_lane && lane < plan.glimpsed_lanes; lane++) {
        GLOBAL Glimpse *glimpse =
            fleet.glimpses + (plan.first_glimpsed + lane) * GLIMPSED_TICKS + tick % GLIMPSED_TICKS;
        glimpse->mark = cars->place.mark[lane];
        glimpse->along = cars->place.along[lane];
        glimpse->cross_track = cars->place.cross_track[lane];
        glimpse->heading = cars->body.heading[lane];
        glimpse->speed = cars->body.speed[lane];
        glimpse->gap = cars->range.gap[lane];
        for (int link = 0; link < GLIMPSED_LINKS && link < plan.link_count; link++)
            glimpse->dropped[link] = fleet.inboxes[plan.first_inbox + link].dropped[lane];
    }
}
