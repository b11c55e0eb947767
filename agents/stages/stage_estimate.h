// The stage in which, with noise, a car measures its own motion after each control step.
#pragma once

#include "agents/models/filter.h"
#include "agents/models/score.h"
#include "agents/stages/nearest.h"
#include "agents/stages/noise.h"
#include "agents/stages/strays.h"

INLINE void estimate_apply(GLOBAL EstimateTile *own, int lane, FilterStep step) {
    filter_store(&own->filter, lane, step.filter);
    own->place.x[lane] += step.shift.x;
    own->place.y[lane] += step.shift.y;
}

// An encoder that does not turn gives no counts, so a car knows when it is at rest.
INLINE void estimates_predict(const Model *model, const Fleet *fleet, QfSpan span, Moment now) {
    QfNoise noises[QF_SPAN_TILES];
    qf_span_draw_noise(model, fleet, span, STREAM_ODOMETRY, now, noises);
    QF_FOR_EACH_CAR (tile, lane, span) {
        GLOBAL const CarTile *cars = fleet->cars + tile.index;
        GLOBAL EstimateTile *own = fleet->estimates + tile.index;
        const QfSensors sensors = qf_sensors_load(&qf_parts_of(model, fleet, tile)->sensors, lane);
        const Vector noise = qf_noise_of(noises, span, tile, lane);
        const Body body = body_load(&cars->body, lane);
        const float slip =
            choose_float(mask_of(body.speed != 0.0f), sensors.encoder_m_per_s * noise.x, 0.0f);
        Filter filter = filter_load(&own->filter, lane);
        filter.speed = body.speed + slip;
        filter.yaw_rate =
            angle_to_radians(body.heading - filter.gyro_heading) * model->steps_per_s +
            sensors.gyro_rad_per_s * noise.y + sensors.gyro_bias;
        filter.gyro_heading = body.heading;
        estimate_apply(own, lane,
                       filter_predict(model, &sensors, filter, body.travel + slip * model->step_s,
                                      filter.yaw_rate * model->step_s, body.steering));
    }
}

INLINE GLOBAL QfPendingFix *qf_pending_fix(const Model *model, const Fleet *fleet, Tile tile,
                                           int lane, int64_t number) {
    return fleet->pending_fixes + ((int64_t)tile.index * TILE_LANES + lane) * model->pending_fixes +
           number % model->pending_fixes;
}

// Keeps the pose at which each fix is taken. As the fix arrives, how far that lies from the present
// pose is left in it, as the first part of its errors.
INLINE void qf_fixes_delay(const Model *model, const Fleet *fleet, Tile tile, Moment now) {
    GLOBAL const CarTile *cars = fleet->cars + tile.index;
    for (int lane = tile.first_lane; lane < tile.end_lane; lane++) {
        const QfSensors sensors = qf_sensors_load(&qf_parts_of(model, fleet, tile)->sensors, lane);
        const Moment moment = qf_own_moment(model, fleet, tile, lane, now);
        const int64_t step = steps_until(model, moment);
        const Place place = place_load(&cars->place, lane);
        const QfPendingFix here = {place.origin_x, place.origin_y, place.x, place.y,
                                   cars->body.heading[lane]};
        if (qf_is_due(sensors.fix_phase_per_step, step))
            *qf_pending_fix(model, fleet, tile, lane, qf_fixes_until(&sensors, step)) = here;
        const QfPendingFix taken =
            fix_is_due(model, &sensors, moment.tick, moment.step)
                ? *qf_pending_fix(model, fleet, tile, lane,
                                  qf_fixes_until(&sensors, step - sensors.fix_delay_steps))
                : here;
        const Fix lag = {0,
                         coordinate_difference(taken.origin_x, here.origin_x) + (taken.x - here.x),
                         coordinate_difference(taken.origin_y, here.origin_y) + (taken.y - here.y),
                         angle_to_radians(taken.heading - here.heading)};
        fix_store(&fleet->estimates[tile.index].fix, lane, lag);
    }
}

// Where the cars of a world differ, each is corrected in every step, if only by a fix that has not
// come. That may round its covariance, which must not depend on the cars that share its tile.
INLINE uint32_t qf_correction_mask(const Model *model, const Fleet *fleet, Tile tile, int lane,
                                   const QfSensors *sensors, Moment own) {
    const bool is_always = qf_episodes_of(model, fleet, tile.index)->has_mixed_parts[lane];
    return mask_of(is_always) | mask_of(fix_is_due(model, sensors, own.tick, own.step));
}

// A draw's last word has an angle for the heading's noise in its top half, and the rest is for
// dropouts.
INLINE void qf_fixes_take(const Model *model, const Fleet *fleet, QfSpan span, Moment now) {
    QfNoise positions[QF_SPAN_TILES];
    QfNoise headings[QF_SPAN_TILES];
    QF_SPAN_ARRAY(uint32_t, chances);
    QF_FOR_EACH_CAR (tile, lane, span) {
        const Draw draw = qf_car_draw(model, fleet, tile, lane, STREAM_FIX, now);
        qf_noise_set(positions, span, tile, lane, draw.a, draw.b);
        qf_noise_set(headings, span, tile, lane, draw.c, draw.d & 0xFFFF0000u);
        QF_ENTRY(chances, span, tile, lane) = draw.d & 0xFFFFu;
    }
    qf_span_make_normal(span, positions);
    qf_span_make_normal(span, headings);
    const uint32_t is_late = mask_of(model_uses(model, QF_FEATURE_FIX_DELAY));
    QF_FOR_EACH_CAR (tile, lane, span) {
        GLOBAL EstimateTile *own = fleet->estimates + tile.index;
        const QfSensors sensors = qf_sensors_load(&qf_parts_of(model, fleet, tile)->sensors, lane);
        const Moment moment = qf_own_moment(model, fleet, tile, lane, now);
        const uint32_t is_corrected =
            qf_correction_mask(model, fleet, tile, lane, &sensors, moment);
        const Vector noise = qf_noise_of(positions, span, tile, lane);
        const Fix lag = fix_load(&own->fix, lane);
        const Fix fix = {(QF_ENTRY(chances, span, tile, lane) >= sensors.dropout_threshold) &
                             fix_is_due(model, &sensors, moment.tick, moment.step),
                         sensors.fix_m * noise.x + choose_float(is_late, lag.x, 0.0f),
                         sensors.fix_m * noise.y + choose_float(is_late, lag.y, 0.0f),
                         sensors.heading_rad * qf_noise_of(headings, span, tile, lane).x +
                             choose_float(is_late, lag.heading, 0.0f)};
        const float squared_error = choose_float(-fix.arrived, fix.x * fix.x + fix.y * fix.y, 0.0f);
        fix_store(&own->fix, lane, fix);
        const Sum was = sum_load(&own->squared_fix_error, lane);
        const Sum sum = sum_add(was, squared_error);
        own->squared_fix_error.total[lane] = choose_float(is_corrected, sum.total, was.total);
        own->squared_fix_error.excess[lane] = choose_float(is_corrected, sum.excess, was.excess);
        own->fixes[lane] += fix.arrived;
    }
}

INLINE void estimates_correct(const Model *model, const Fleet *fleet, QfSpan span, Moment now) {
    QF_FOR_EACH_CAR (tile, lane, span) {
        GLOBAL const CarTile *cars = fleet->cars + tile.index;
        GLOBAL EstimateTile *own = fleet->estimates + tile.index;
        const QfSensors sensors = qf_sensors_load(&qf_parts_of(model, fleet, tile)->sensors, lane);
        const Fix fix = fix_load(&own->fix, lane);
        const Filter filter = filter_load(&own->filter, lane);
        const Vector off =
            place_offset_to(place_load(&own->place, lane), place_load(&cars->place, lane));
        const Triple residual = {settled(off.x + fix.x), settled(off.y + fix.y),
                                 angle_to_radians(cars->body.heading[lane] - filter.heading) +
                                     fix.heading};
        const uint32_t is_corrected = qf_correction_mask(
            model, fleet, tile, lane, &sensors, qf_own_moment(model, fleet, tile, lane, now));
        FilterStep step = filter_correct(&sensors, filter, residual, (float)(int32_t)fix.arrived);
#define QF_COVARIANCE_CHOOSE(field)                                                                \
    step.filter.field = choose_float(is_corrected, step.filter.field, filter.field)
        QF_COVARIANCE_CHOOSE(xx);
        QF_COVARIANCE_CHOOSE(xy);
        QF_COVARIANCE_CHOOSE(xh);
        QF_COVARIANCE_CHOOSE(yy);
        QF_COVARIANCE_CHOOSE(yh);
        QF_COVARIANCE_CHOOSE(hh);
        estimate_apply(own, lane, step);
    }
}

INLINE bool qf_any_corrected(const Model *model, const Fleet *fleet, QfSpan span, Moment now) {
    const QfSensors usual = qf_sensors_load(&fleet->car_parts->sensors, 0);
    if (!model->worlds_differ)
        return model_uses(model, QF_FEATURE_MIXED_PARTS) ||
               fix_is_due(model, &usual, now.tick, now.step);
    uint32_t any = 0;
    QF_FOR_EACH_CAR (tile, lane, span) {
        const QfSensors sensors = qf_sensors_load(&qf_parts_of(model, fleet, tile)->sensors, lane);
        any |= qf_correction_mask(model, fleet, tile, lane, &sensors,
                                  qf_own_moment(model, fleet, tile, lane, now));
    }
    return any;
}

INLINE void stage_estimate(const Model *model, const Fleet *fleet, QfSpan span, Moment now) {
    estimates_predict(model, fleet, span, now);
    QF_FOR_EACH_TILE (tile, span) {
        if (qf_may_have_strays(model, fleet, tile))
            qf_strays_anchor_estimates(model, fleet, tile);
        if (model_uses(model, QF_FEATURE_FIX_DELAY))
            qf_fixes_delay(model, fleet, tile, now);
    }
    if (qf_any_corrected(model, fleet, span, now)) {
        qf_fixes_take(model, fleet, span, now);
        estimates_correct(model, fleet, span, now);
    }
    places_locate(model, fleet, span, true);
    QF_FOR_EACH_TILE (tile, span)
        if (qf_may_have_strays(model, fleet, tile))
            qf_strays_anchor_estimates(model, fleet, tile);
}
