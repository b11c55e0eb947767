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

INLINE void qf_stage_end(const Model *model, const Fleet *fleet, Tile tile, int32_t next_tick) {
    if (qf_on_network(model))
        qf_stage_show(model, fleet, tile, next_tick);
    else
        stage_publish(model, fleet, tile, next_tick);
}

// Defines the function that takes a span through a stage.
#define QF_STAGE(name, statement)                                                                  \
    QF_APART void qf_span_##name(const Model *restrict model, const Fleet *restrict fleet,         \
                                 QfSpan span, Moment now) {                                        \
        statement;                                                                                 \
    }
#define QF_STAGE_BY_TILE(name, call) QF_STAGE(name, QF_FOR_EACH_TILE (tile, span) call)

QF_STAGE(sense, stage_sense(model, fleet, span, now))
QF_STAGE_BY_TILE(receive, stage_receive(model, fleet, tile, now))
QF_STAGE_BY_TILE(scan, qf_stage_scan(model, fleet, tile, now))
QF_STAGE_BY_TILE(control, stage_control(model, fleet, tile, now))
QF_STAGE(steer, stage_steer(model, fleet, span))
QF_STAGE(integrate, stage_integrate(model, fleet, span, now))
QF_STAGE(estimate, stage_estimate(model, fleet, span, now))
QF_STAGE_BY_TILE(score, stage_score(model, fleet, tile, now.tick))
QF_STAGE_BY_TILE(publish, qf_stage_end(model, fleet, tile, now.tick + 1))

#define QF_WHEN_DUE(ID, name)                                                                      \
    if (step == 0)                                                                                 \
        next_tile_prefetch(model, fleet, launch, span.end, STAGE_##ID);                            \
    if (stage_is_due(model, launch, STAGE_##ID, step))                                             \
        qf_span_##name(model, fleet, span, now);

// Each stage goes through all the tiles before the next.
INLINE void tiles_step(const Model *model, const Fleet *fleet, Launch launch, QfSpan span) {
    for (int32_t step = launch.first_step; step < launch.end_step; step++) {
        const Moment now = {launch.tick, step};
        STAGES(QF_WHEN_DUE)
    }
}

INLINE bool qf_any_close(const Fleet *fleet, int64_t first_tile, int64_t end_tile) {
    int32_t any = 0;
    for (int64_t slot = first_tile * TILE_LANES; slot < end_tile * TILE_LANES; slot++)
        any |= fleet->close_ticks[slot];
    return any;
}

INLINE void qf_tiles_tick(const Model *model, const Fleet *fleet, Launch launch, int64_t first,
                          int64_t end) {
    const int64_t most = launch.prefetches ? 1 : QF_SPAN_TILES;
    for (int64_t index = first; index < end; index += most) {
        const QfSpan span = {{(int32_t)index, 0, TILE_LANES},
                             (int32_t)(index + most < end ? index + most : end)};
        tiles_step(model, fleet, launch, span);
    }
}

// Part `part` of `parts` of a launch, on a CPU. The cars of a group need no others, nor do the rest
// need any of a group's, so each such unit goes through all the ticks while it is in the cache.
//
// A unit stops early once a car of it is close, so that the host can look for contacts. The same
// launch again takes it on from its entry in `unit_ticks`.
INLINE void part_step(const Model *model, const Fleet *fleet, Launch launch, int64_t part,
                      int64_t parts) {
    const bool by_group = launch.end_tick - launch.tick > 1;
    const int64_t grouped = (int64_t)launch.group_count * launch.group_tiles;
    const int64_t units = by_group ? launch.group_count + (grouped < launch.tile_count) : parts;
    for (int64_t unit = part * units / parts; unit < (part + 1) * units / parts; unit++) {
        const int64_t first =
            by_group ? unit * launch.group_tiles : unit * launch.tile_count / parts;
        const int64_t end = !by_group                   ? (unit + 1) * launch.tile_count / parts
                            : unit < launch.group_count ? first + launch.group_tiles
                                                        : launch.tile_count;
        Launch one = launch;
        if (by_group && fleet->unit_ticks[unit] > one.tick)
            one.tick = fleet->unit_ticks[unit];
        for (bool stops = false; one.tick < launch.end_tick && !stops; one.tick++) {
            qf_tiles_tick(model, fleet, one, first, end);
            stops = by_group && qf_any_close(fleet, first, end);
        }
        if (by_group)
            fleet->unit_ticks[unit] = one.tick;
    }
}
