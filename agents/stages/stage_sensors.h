// The stage that measures the range, at the start of a tick.
#pragma once

#include "agents/control/followers.h"
#include "agents/models/random.h"
#include "agents/models/score.h"
#include "agents/stages/beacons.h"
#include "agents/stages/noise.h"
#include "agents/stages/stage_replay.h"
#include "agents/stages/stage_traffic.h"
#include "agents/stages/strays_sight.h"

INLINE void ranges_sample(const Model *model, const Fleet *fleet, Tile tile, int32_t tick) {
    GLOBAL CarTile *cars = fleet->cars + tile.index;
    GLOBAL int32_t *close_ticks = fleet->close_ticks + (int64_t)tile.index * TILE_LANES;
    QfFetched room;
    QfFlags is_marked;
    const QfFetched *ahead =
        qf_beacons_fetch(&room, qf_truths_at(model, fleet, tick),
                         fleet->plans[tile.index].ahead_slots, cars->identity.ahead_slot, tile);
    FOR_EACH_LANE (lane, tile) {
        const Identity identity = identity_load(&cars->identity, lane);
        const Range range =
            range_sample(model, identity, place_load(&cars->place, lane), cars->body.speed[lane],
                         qf_fetched_load(ahead, tile, lane));
        const int32_t own = qf_own_tick(model, fleet, tile, lane, tick);
        const bool is_close = (identity.ahead_slot != NO_SLOT) &
                              qf_is_close(model, own, range_load(&cars->range, lane), range);
        const int32_t close_tick = choose_int32_t(mask_of(is_close), own, 0);
        close_ticks[lane] = close_tick;
        QF_FLAG(is_marked, tile, lane) = (uint32_t)close_tick;
        range_store(&cars->range, lane, range);
    }
    if (qf_any_flag(&is_marked, tile))
        QF_ATOMIC_INCREMENT(fleet->close_count);
}

INLINE void ranges_score(const Model *model, const Fleet *fleet, Tile tile, bool mixed,
                         bool may_be_idm) {
    GLOBAL const CarTile *cars = fleet->cars + tile.index;
    GLOBAL ScoreTile *scores = fleet->scores + tile.index;
    FOR_EACH_LANE (lane, tile) {
        const Identity identity = identity_load(&cars->identity, lane);
        const Range range = range_load(&cars->range, lane);
        const CarModel own = car_model(model, fleet, tile, lane, mixed);
        const float excess = settled(
            range.gap - follower_spacing(&own.follower, cars->body.speed[lane], may_be_idm));
        const float error = choose_float(
            mask_of((identity.position | (uint32_t)model->leader.follows) != 0), excess, 0.0f);
        gap_score_store(&scores->gap, lane,
                        score_gap(gap_score_load(&scores->gap, lane),
                                  identity.ahead_slot != NO_SLOT, range, error));
        sum_store(&scores->squared_error, lane,
                  sum_add(sum_load(&scores->squared_error, lane), error * error));
    }
}

INLINE void qf_ranges_score_but(const Model *model, const Fleet *fleet, Tile tile,
                                uint32_t unscored) {
    for (int lane = tile.first_lane; lane < tile.end_lane; lane++) {
        const Tile car = {tile.index, lane, lane + 1};
        if (!(unscored >> lane & 1))
            ranges_score(model, fleet, car, model_uses(model, FEATURE_MIXED), true);
    }
}

// Also scores the estimate, since this is the moment of a row of the recording.
INLINE void ranges_blur(const Model *model, const Fleet *fleet, QfSpan span, Moment now) {
    QfNoise noises[QF_SPAN_TILES];
    qf_span_draw_noise(model, fleet, span, STREAM_RANGE, now, noises);
    QF_FOR_EACH_CAR (tile, lane, span) {
        GLOBAL const CarTile *cars = fleet->cars + tile.index;
        GLOBAL EstimateTile *own = fleet->estimates + tile.index;
        GLOBAL const QfSensorsTile *sensors = &qf_parts_of(model, fleet, tile)->sensors;
        const Vector noise = qf_noise_of(noises, span, tile, lane);
        own->range.gap[lane] = cars->range.gap[lane] + sensors->gap_m[lane] * noise.x;
        own->range.gap_rate[lane] =
            cars->range.gap_rate[lane] + sensors->gap_rate_m_per_s[lane] * noise.y;
        const Vector off =
            place_offset_to(place_load(&own->place, lane), place_load(&cars->place, lane));
        sum_store(&own->squared_error, lane,
                  sum_add(sum_load(&own->squared_error, lane),
                          settled(off.x) * off.x + settled(off.y) * off.y));
    }
}

INLINE void qf_ranges_judge(const Model *model, const Fleet *fleet, Tile tile, int32_t tick) {
    const uint32_t unscored =
        model_uses(model, QF_FEATURE_STRAYS) ? qf_strays_sense(model, fleet, tile, tick) : 0;
    if (unscored)
        qf_ranges_score_but(model, fleet, tile, unscored);
    else if (model_uses(model, FEATURE_MIXED))
        ranges_score(model, fleet, tile, true, true);
    else if (model_uses(model, FEATURE_FIRST_CONTROLLER << CONTROLLER_IDM))
        ranges_score(model, fleet, tile, false, true);
    else
        ranges_score(model, fleet, tile, false, false);
}

INLINE void stage_sense(const Model *model, const Fleet *fleet, QfSpan span, Moment now) {
    QF_FOR_EACH_TILE (tile, span) {
        if (qf_on_network(model))
            qf_stage_traffic(model, fleet, tile, now.tick);
        else
            ranges_sample(model, fleet, tile, now.tick);
    }
    QF_FOR_EACH_TILE (tile, span) {
        if (qf_on_network(model)) {
            qf_stage_replay_traffic(model, fleet, tile, now.tick);
        } else {
            qf_ranges_judge(model, fleet, tile, now.tick);
            qf_stage_replay(fleet, tile, now.tick);
        }
    }
    if (model_uses(model, FEATURE_NOISE))
        ranges_blur(model, fleet, span, now);
}
