// The step of some tiles of cars: the one function that every backend calls.
//
// Each stage is a loop or a few over the tile's lanes, and whatever varies in length (links,
// control steps) or in kind (the controller) is decided outside those loops, so they vectorise.
// Stages speak to each other only through the tile, so running them apart changes no bit.
#pragma once

#include "agents/stages/prefetch.h"
#include "agents/stages/stage_control.h"
#include "agents/stages/stage_estimate.h"
#include "agents/stages/stage_motion.h"
#include "agents/stages/stage_sensors.h"

INLINE bool stage_begins(const Model *model, const Fleet *fleet, Launch launch, Tile first,
                         Stage stage, int32_t step) {
    if (step == 0)
        next_tile_prefetch(model, fleet, launch, first, stage);
    return stage_is_due(model, launch, stage, step);
}

INLINE void qf_stage_end(const Model *model, const Fleet *fleet, Tile tile, int32_t next_tick) {
    if (qf_on_network(model))
        qf_stage_show(model, fleet, tile, next_tick);
    else
        stage_publish(model, fleet, tile, next_tick);
}

#define WHEN_DUE(stage, call)                                                                      \
    if (stage_begins(model, fleet, launch, first, STAGE_##stage, step))                            \
        for (Tile tile = first; tile.index < end; tile.index++)                                    \
    call

// For the tiles from `first` up to `end`. Each stage goes through them all before the next, which
// keeps the code in use small. That is a sixth faster on a core that another thread shares.
INLINE void tiles_step(const Model *model, const Fleet *fleet, Launch launch, Tile first,
                       int32_t end) {
    for (int32_t step = launch.first_step; step < launch.end_step; step++) {
        const Moment now = {launch.tick, step};
        WHEN_DUE(SENSE, stage_sense(model, fleet, tile, now.tick));
        WHEN_DUE(RECEIVE, stage_receive(model, fleet, tile, now));
        WHEN_DUE(QF_SCAN, qf_stage_scan(*model, *fleet, tile, now));
        WHEN_DUE(CONTROL, stage_control(model, fleet, tile, now));
        WHEN_DUE(STEER, stage_steer(model, fleet, tile));
        WHEN_DUE(INTEGRATE, stage_integrate(model, fleet, tile, now.tick));
        WHEN_DUE(ESTIMATE, stage_estimate(model, fleet, tile, now));
        WHEN_DUE(SCORE, stage_score(model, fleet, tile, now.tick));
        WHEN_DUE(PUBLISH, qf_stage_end(model, fleet, tile, now.tick + 1));
    }
}

INLINE bool qf_any_close(const Fleet *fleet, int64_t first_tile, int64_t end_tile) {
    int32_t any = 0;
    for (int64_t slot = first_tile * TILE_LANES; slot < end_tile * TILE_LANES; slot++)
        any |= fleet->close_ticks[slot];
    return any;
}

// Part `part` of `parts` of a launch, on a CPU. The cars of a group need no others, nor do the rest
// need any of a group's, so each such unit goes through all the ticks while it is in the cache.
//
// A unit stops early once a car of it is close, so that the host can look for contacts. The same
// launch again takes it on from its entry in `unit_ticks`.
INLINE void part_step(const Model *model, const Fleet *fleet, Launch launch, int64_t part,
                      int64_t parts) {
    enum { TILES_AT_ONCE = 16 };
    const bool by_group = launch.end_tick - launch.tick > 1;
    const int64_t unit_tiles = by_group ? launch.group_tiles : 1;
    const int64_t whole_units = by_group ? launch.group_count : launch.tile_count;
    const int64_t units = whole_units + (whole_units * unit_tiles < launch.tile_count);
    for (int64_t unit = part * units / parts; unit < (part + 1) * units / parts; unit++) {
        const int64_t end = unit < whole_units ? (unit + 1) * unit_tiles : launch.tile_count;
        Launch one = launch;
        if (by_group && fleet->unit_ticks[unit] > one.tick)
            one.tick = fleet->unit_ticks[unit];
        for (bool stops = false; one.tick < launch.end_tick && !stops; one.tick++) {
            for (int64_t index = unit * unit_tiles; index < end; index += TILES_AT_ONCE) {
                const Tile first = {(int32_t)index, 0, TILE_LANES};
                const int64_t full = index + TILES_AT_ONCE;
                tiles_step(model, fleet, one, first, (int32_t)(full < end ? full : end));
            }
            stops = by_group && qf_any_close(fleet, unit * unit_tiles, end);
        }
        if (by_group)
            fleet->unit_ticks[unit] = one.tick;
    }
}
