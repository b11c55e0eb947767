// The step of a tile of cars: the one function that every backend calls.
//
// Each stage is a loop or a few over the tile's lanes, and whatever varies in length (links,
// control steps) or in kind (the controller) is decided outside those loops, so they vectorise.
// Stages speak to each other only through the tile, so running them apart changes no bit.
#pragma once

#include "agents/prefetch.h"
#include "agents/stage_control.h"
#include "agents/stage_motion.h"
#include "agents/stage_sensors.h"

INLINE bool stage_begins(const Model *model, Fleet fleet, Launch launch, Tile tile, Stage stage,
                         int32_t step) {
    if (step == 0)
        next_tile_prefetch(model, fleet, launch, tile, stage);
    return stage_is_due(model, launch, stage, step);
}

INLINE void tile_step(const Model *model, Fleet fleet, Launch launch, Tile tile) {
    for (int32_t step = launch.first_step; step < launch.end_step; step++) {
        const Moment now = {launch.tick, step};
        if (stage_begins(model, fleet, launch, tile, STAGE_SENSE, step))
            stage_sense(model, fleet, tile, now.tick);
        if (stage_begins(model, fleet, launch, tile, STAGE_RECEIVE, step))
            stage_receive(model, fleet, tile, now);
        if (stage_begins(model, fleet, launch, tile, STAGE_CONTROL, step))
            EITHER_WAY(model_uses(model, FEATURE_MIXED), stage_control, model, fleet, tile, now);
        if (stage_begins(model, fleet, launch, tile, STAGE_STEER, step)) {
            stage_steer(model, fleet, tile);
            if (model_uses(model, FEATURE_EXTERNAL))
                stage_obey(model, fleet, tile);
        }
        if (stage_begins(model, fleet, launch, tile, STAGE_INTEGRATE, step))
            stage_integrate(model, fleet, tile);
        if (stage_begins(model, fleet, launch, tile, STAGE_ESTIMATE, step))
            stage_estimate(model, fleet, tile, now);
        if (stage_begins(model, fleet, launch, tile, STAGE_SCORE, step))
            stage_score(fleet, tile, now.tick);
        if (stage_begins(model, fleet, launch, tile, STAGE_PUBLISH, step))
            stage_publish(model, fleet, tile, now.tick + 1);
    }
}

// Part `part` of `parts` of a launch, on a CPU. The cars of a group need no others, nor do the rest
// need any of a group's, so each goes through all the ticks while it is in the cache.
INLINE void tiles_step(const Model *model, Fleet fleet, Launch launch, int64_t part,
                       int64_t parts) {
    const bool by_group = launch.end_tick - launch.tick > 1;
    const int64_t unit_tiles = by_group ? launch.group_tiles : 1;
    const int64_t whole_units = by_group ? launch.group_count : launch.tile_count;
    const int64_t units = whole_units + (whole_units * unit_tiles < launch.tile_count);
    for (int64_t unit = part * units / parts; unit < (part + 1) * units / parts; unit++) {
        const int64_t end = unit < whole_units ? (unit + 1) * unit_tiles : launch.tile_count;
        for (Launch one = launch; one.tick < launch.end_tick; one.tick++, one.prefetches = 0) {
            for (int64_t index = unit * unit_tiles; index < end; index++) {
                const Tile tile = {(int32_t)index, 0, TILE_LANES};
                tile_step(model, fleet, one, tile);
            }
        }
    }
}
