// The stages that measure: the range at the start of a tick, and with noise the car's own motion
// after each control step.
#pragma once

#include "agents/control/followers.h"
#include "agents/models/filter.h"
#include "agents/models/random.h"
#include "agents/models/score.h"
#include "agents/stages/fleet.h"
#include "agents/stages/stage_replay.h"
#include "agents/stages/stage_traffic.h"
#include "agents/stages/strays_sight.h"

INLINE void ranges_sample(const Model *model, Fleet fleet, Tile tile, int32_t tick,
                          bool scattered) {
    GLOBAL CarTile *cars = fleet.cars + tile.index;
    GLOBAL const BeaconTile *truths =
        (model_uses(model, FEATURE_NOISE) ? fleet.truths : fleet.beacons) +
        ring_start(model, fleet, tick);
    const int32_t from = fleet.plans[tile.index].ahead_tile;
    GLOBAL int32_t *close_ticks = fleet.close_ticks + (int64_t)tile.index * TILE_LANES;
    int32_t any_close = 0;
    FOR_EACH_LANE (lane, tile) {
        const Identity identity = identity_load(&cars->identity, lane);
        const Beacon ahead = beacon_fetch(truths, from, identity.ahead_slot, tile, lane, scattered);
        const Range range = range_sample(model, identity, place_load(&cars->place, lane),
                                         cars->body.speed[lane], ahead);
        const bool is_close = (identity.ahead_slot != NO_SLOT) &
                              qf_is_close(model, tick, range_load(&cars->range, lane), range);
        const int32_t close_tick = choose_int32_t(mask_of(is_close), tick, 0);
        close_ticks[lane] = close_tick;
        any_close |= close_tick;
        range_store(&cars->range, lane, range);
    }
    if (any_close)
        QF_ATOMIC_INCREMENT(fleet.close_count);
}

INLINE void ranges_score(const Model *model, Fleet fleet, Tile tile, bool mixed, bool may_be_idm) {
    GLOBAL const CarTile *cars = fleet.cars + tile.index;
    GLOBAL ScoreTile *scores = fleet.scores + tile.index;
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

INLINE void qf_ranges_score_but(const Model *model, Fleet fleet, Tile tile, uint32_t unscored) {
    for (int lane = tile.first_lane; lane < tile.end_lane; lane++) {
        const Tile car = {tile.index, lane, lane + 1};
        if (!(unscored >> lane & 1))
            ranges_score(model, fleet, car, model_uses(model, FEATURE_MIXED), true);
    }
}

INLINE Draw car_draw(const Model *model, Stream stream, GLOBAL const CarTile *cars, int lane,
                     Moment now) {
    return random_draw(model, stream, cars->identity.world[lane], cars->identity.position[lane],
                       (uint32_t)now.step, now.tick);
}

// Also scores the estimate, since this is the moment of a row of the recording.
INLINE void ranges_blur(const Model *model, Fleet fleet, Tile tile, int32_t tick) {
    GLOBAL const CarTile *cars = fleet.cars + tile.index;
    GLOBAL EstimateTile *own = fleet.estimates + tile.index;
    const Moment now = {tick, 0};
    FOR_EACH_LANE (lane, tile) {
        const Draw draw = car_draw(model, STREAM_RANGE, cars, lane, now);
        const Vector noise = random_normals(draw.a, draw.b);
        own->range.gap[lane] = cars->range.gap[lane] + model->sensors.gap_m * noise.x;
        own->range.gap_rate[lane] =
            cars->range.gap_rate[lane] + model->sensors.gap_rate_m_per_s * noise.y;
        const Vector off =
            place_offset_to(place_load(&own->place, lane), place_load(&cars->place, lane));
        sum_store(&own->squared_error, lane,
                  sum_add(sum_load(&own->squared_error, lane),
                          settled(off.x) * off.x + settled(off.y) * off.y));
    }
}

INLINE void qf_ranges_take(const Model *model, Fleet fleet, Tile tile, int32_t tick) {
    EITHER_WAY(scattered, fleet.plans[tile.index].ahead_tile == SCATTERED,
               ranges_sample(model, fleet, tile, tick, scattered));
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

INLINE void stage_sense(const Model *model, Fleet fleet, Tile tile, int32_t tick) {
    if (qf_on_network(model))
        qf_stage_traffic(model, fleet, tile, tick);
    else
        qf_ranges_take(model, fleet, tile, tick);
    if (model_uses(model, FEATURE_NOISE))
        ranges_blur(model, fleet, tile, tick);
    qf_stage_replay(fleet, tile, tick);
}

INLINE void estimate_apply(GLOBAL EstimateTile *own, int lane, FilterStep step) {
    filter_store(&own->filter, lane, step.filter);
    own->place.x[lane] += step.shift.x;
    own->place.y[lane] += step.shift.y;
}

// An encoder that does not turn gives no counts, so a car knows when it is at rest.
INLINE void estimates_predict(const Model *model, Fleet fleet, Tile tile, Moment now) {
    GLOBAL const CarTile *cars = fleet.cars + tile.index;
    GLOBAL EstimateTile *own = fleet.estimates + tile.index;
    FOR_EACH_LANE (lane, tile) {
        const Draw draw = car_draw(model, STREAM_ODOMETRY, cars, lane, now);
        const Vector noise = random_normals(draw.a, draw.b);
        const Body body = body_load(&cars->body, lane);
        const float slip = choose_float(mask_of(body.speed != 0.0f),
                                        model->sensors.encoder_m_per_s * noise.x, 0.0f);
        Filter filter = filter_load(&own->filter, lane);
        filter.speed = body.speed + slip;
        filter.yaw_rate =
            angle_to_radians(body.heading - filter.gyro_heading) * model->steps_per_s +
            model->sensors.gyro_rad_per_s * noise.y;
        filter.gyro_heading = body.heading;
        estimate_apply(own, lane,
                       filter_predict(model, filter, body.travel + slip * model->step_s,
                                      filter.yaw_rate * model->step_s, body.steering));
    }
}

INLINE void estimates_correct(const Model *model, Fleet fleet, Tile tile, Moment now) {
    const SensorModel *sensors = &model->sensors;
    GLOBAL const CarTile *cars = fleet.cars + tile.index;
    GLOBAL EstimateTile *own = fleet.estimates + tile.index;
    FOR_EACH_LANE (lane, tile) {
        const Draw draw = car_draw(model, STREAM_FIX, cars, lane, now);
        const Vector noise = random_normals(draw.a, draw.b);
        // The last word's top half is an angle for the heading's noise, and the rest is for
        // dropouts.
        const Fix fix = {(draw.d & 0xFFFFu) >= sensors->dropout_threshold, sensors->fix_m * noise.x,
                         sensors->fix_m * noise.y,
                         sensors->heading_rad * random_normals(draw.c, draw.d & 0xFFFF0000u).x};
        const float squared_error = choose_float(-fix.arrived, fix.x * fix.x + fix.y * fix.y, 0.0f);
        fix_store(&own->fix, lane, fix);
        sum_store(&own->squared_fix_error, lane,
                  sum_add(sum_load(&own->squared_fix_error, lane), squared_error));
        own->fixes[lane] += fix.arrived;
    }
    FOR_EACH_LANE (lane, tile) {
        const Fix fix = fix_load(&own->fix, lane);
        const Filter filter = filter_load(&own->filter, lane);
        const Vector off =
            place_offset_to(place_load(&own->place, lane), place_load(&cars->place, lane));
        const Triple residual = {settled(off.x + fix.x), settled(off.y + fix.y),
                                 angle_to_radians(cars->body.heading[lane] - filter.heading) +
                                     fix.heading};
        estimate_apply(own, lane,
                       filter_correct(sensors, filter, residual, (float)(int32_t)fix.arrived));
    }
}

INLINE void stage_estimate(const Model *model, Fleet fleet, Tile tile, Moment now) {
    estimates_predict(model, fleet, tile, now);
    if (model_uses(model, QF_FEATURE_STRAYS))
        qf_strays_anchor_estimates(model, fleet, tile);
    if (fix_is_due(&model->sensors, steps_until(model, now)))
        estimates_correct(model, fleet, tile, now);
    places_locate(model, fleet, tile, &fleet.estimates[tile.index].place);
    if (model_uses(model, QF_FEATURE_STRAYS))
        qf_strays_anchor_estimates(model, fleet, tile);
}
