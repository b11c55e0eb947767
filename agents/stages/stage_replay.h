// Leaves the true state of a few cars at the start of each tick, for the page's replay. It is
// in a ring, so that the host need not look at every tick.
#pragma once

#include "agents/stages/fleet.h"

INLINE void qf_stage_replay(const Fleet *fleet, Tile tile, int32_t tick) {
    const TilePlan plan = fleet->plans[tile.index];
    GLOBAL const CarTile *cars = fleet->cars + tile.index;
    for (int lane = tile.first_lane; lane < tile.end_lane && lane < plan.replayed_lanes; lane++) {
        GLOBAL qf_ReplaySample *sample = fleet->replay_samples +
                                         (plan.first_replayed + lane) * QF_REPLAY_TICKS +
                                         tick % QF_REPLAY_TICKS;
        sample->mark = cars->place.mark[lane];
        sample->along = cars->place.along[lane];
        sample->cross_track = cars->place.cross_track[lane];
        sample->waypoint = cars->place.waypoint[lane];
        sample->x = cars->place.x[lane];
        sample->y = cars->place.y[lane];
        sample->heading = cars->body.heading[lane];
        sample->speed = cars->body.speed[lane];
        sample->gap = cars->range.gap[lane];
        for (int link = 0; link < QF_REPLAY_LINKS && link < plan.link_count; link++)
            sample->dropped[link] = fleet->inboxes[plan.first_inbox + link].dropped[lane];
    }
}

INLINE void qf_stage_replay_traffic(const Model *model, const Fleet *fleet, Tile tile,
                                    int32_t tick) {
    const TilePlan plan = fleet->plans[tile.index];
    GLOBAL const CarTile *cars = fleet->cars + tile.index;
    for (int lane = tile.first_lane; lane < tile.end_lane && lane < plan.replayed_lanes; lane++) {
        GLOBAL QfTrafficSample *sample = fleet->traffic_samples +
                                         (plan.first_replayed + lane) * QF_REPLAY_TICKS +
                                         tick % QF_REPLAY_TICKS;
        sample->state = qf_journey_of(fleet, tile, lane)->state;
        sample->waypoint = cars->place.waypoint[lane];
        sample->mark = cars->place.mark[lane];
        sample->x = cars->place.x[lane];
        sample->y = cars->place.y[lane];
        sample->heading = cars->body.heading[lane];
        sample->speed = cars->body.speed[lane];
        sample->predecessor =
            fleet->courses[tile.index].place[lane] > 0
                ? qf_neighbours_of(model, fleet, tile.index)[QF_PREDECESSOR].sender[lane]
                : QF_NONE;
    }
}
