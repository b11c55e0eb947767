// The step of a tile of cars: the one function that every backend calls.
//
// Each stage is a loop or a few over the tile's lanes, and whatever varies in length (links,
// control steps) or in kind (the controller) is decided outside those loops, so they vectorise.
// Stages speak to each other only through the tile, so running them apart changes no bit.
#pragma once

#include "agents/stage_channel.h"
#include "agents/stage_control.h"
#include "agents/stage_motion.h"
#include "agents/stage_sensors.h"

// X(identifier, name), in the order in which they run.
#define STAGES(X)                                                                                  \
    X(SENSE, sense)                                                                                \
    X(RECEIVE, receive)                                                                            \
    X(CONTROL, control)                                                                            \
    X(STEER, steer)                                                                                \
    X(INTEGRATE, integrate)                                                                        \
    X(ESTIMATE, estimate)                                                                          \
    X(SCORE, score)                                                                                \
    X(PUBLISH, publish)

#define STAGE_ENUMERATOR(ID, name) STAGE_##ID,
typedef enum { STAGES(STAGE_ENUMERATOR) STAGE_COUNT } Stage;

// Sets of stages, with a bit for each. After PERCEPTION a car knows all that it will in that step.
enum { ALL_STAGES = (1 << STAGE_COUNT) - 1, PERCEPTION = (1 << STAGE_CONTROL) - 1 };

// What one launch is to do.
typedef struct {
    int32_t tick;
    int32_t end_tick;             // past the next only for whole ticks, in tiles_step
    int32_t first_step, end_step; // control steps of that tick
    uint32_t first_stages;        // to run in the first of them; later ones run all
    int32_t tile_count;
    int32_t group_tiles; // see Layout
    int32_t group_count;
    int32_t slot_tiles;
} Launch;

// Whether a launch runs `stage` at control step `step`.
INLINE bool stage_is_due(const Model *model, Launch launch, Stage stage, int32_t step) {
    if (step == launch.first_step && !(launch.first_stages >> stage & 1))
        return false;
    if (stage == STAGE_SENSE)
        return step == 0;
    if (stage == STAGE_RECEIVE)
        return receive_is_due(model, step);
    if (stage == STAGE_ESTIMATE)
        return model_uses(model, FEATURE_NOISE);
    if (stage == STAGE_SCORE || stage == STAGE_PUBLISH)
        return step == model->steps_per_tick - 1;
    return true;
}

INLINE void tile_step(const Model *model, Fleet fleet, Launch launch, Tile tile) {
    for (int32_t step = launch.first_step; step < launch.end_step; step++) {
        const Moment now = {launch.tick, step};
        if (stage_is_due(model, launch, STAGE_SENSE, step))
            stage_sense(model, fleet, tile, now.tick);
        if (stage_is_due(model, launch, STAGE_RECEIVE, step))
            stage_receive(model, fleet, tile, now);
        if (stage_is_due(model, launch, STAGE_CONTROL, step))
            EITHER_WAY(model_uses(model, FEATURE_MIXED), stage_control, model, fleet, tile, now);
        if (stage_is_due(model, launch, STAGE_STEER, step)) {
            stage_steer(model, fleet, tile);
            if (model_uses(model, FEATURE_EXTERNAL))
                stage_obey(model, fleet, tile);
        }
        if (stage_is_due(model, launch, STAGE_INTEGRATE, step))
            stage_integrate(model, fleet, tile);
        if (stage_is_due(model, launch, STAGE_ESTIMATE, step))
            stage_estimate(model, fleet, tile, now);
        if (stage_is_due(model, launch, STAGE_SCORE, step))
            stage_score(fleet, tile, now.tick);
        if (stage_is_due(model, launch, STAGE_PUBLISH, step))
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
        for (Launch one = launch; one.tick < launch.end_tick; one.tick++) {
            for (int64_t index = unit * unit_tiles; index < end; index++) {
                const Tile tile = {(int32_t)index, 0, TILE_LANES};
                tile_step(model, fleet, one, tile);
            }
        }
    }
}
