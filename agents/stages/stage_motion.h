// The stages that move the cars, and that score where they have come to.
#pragma once

#include "agents/control/followers.h"
#include "agents/models/score.h"
#include "agents/models/vehicle.h"
#include "agents/stages/stage_surroundings.h"

INLINE void cars_drive(const Model *model, const Fleet *fleet, Tile tile, bool mixed) {
    GLOBAL CarTile *cars = fleet->cars + tile.index;
    FOR_EACH_LANE (lane, tile) {
        const CarModel own = car_model(model, fleet, tile, lane, mixed);
        body_store(&cars->body, lane,
                   body_drive(model, &own.vehicle, body_load(&cars->body, lane),
                              cars->command.accel[lane]));
    }
}

INLINE bool qf_any_throttled_or_reversing(const Fleet *fleet, Tile tile) {
    uint32_t any = 0;
    FOR_EACH_LANE (lane, tile) {
        any |= (fleet->orders[tile.index].flags[lane] & ORDER_THROTTLE) |
               (fleet->cars[tile.index].body.speed[lane] < 0.0f);
    }
    return any;
}

// A car on the throttle has no command to put in its beacon, so that gets its acceleration.
INLINE void cars_drive_on_orders(const Model *model, const Fleet *fleet, Tile tile) {
    GLOBAL CarTile *cars = fleet->cars + tile.index;
    for (int lane = tile.first_lane; lane < tile.end_lane; lane++) {
        const Order order = qf_order_of(model, fleet, tile, lane);
        const CarModel own = car_model(model, fleet, tile, lane, model_uses(model, FEATURE_MIXED));
        const Body body = body_load(&cars->body, lane);
        if (order.flags & ORDER_THROTTLE) {
            body_store(&cars->body, lane, body_throttle(model, &own.vehicle, body, order.drive));
            cars->command.accel[lane] = cars->body.accel[lane];
        } else if (body.speed < 0.0f) {
            body_store(&cars->body, lane,
                       body_reverse(model, &own.vehicle, body, cars->command.accel[lane]));
        } else {
            body_store(&cars->body, lane,
                       body_drive(model, &own.vehicle, body, cars->command.accel[lane]));
        }
    }
}

// body_move, in two loops.
INLINE void qf_cars_roll(const Model *model, const Fleet *fleet, QfSpan span) {
    QF_SPAN_ARRAY(float, slips_x);
    QF_SPAN_ARRAY(float, slips_y);
    QF_FOR_EACH_CAR (tile, lane, span) {
        GLOBAL const CarTile *cars = fleet->cars + tile.index;
        const Vector slip =
            qf_mean_slip(qf_chassis_of(model, fleet, tile, lane), body_load(&cars->body, lane),
                         cars->command.steering[lane]);
        QF_ENTRY(slips_x, span, tile, lane) = slip.x;
        QF_ENTRY(slips_y, span, tile, lane) = slip.y;
    }
    QF_FOR_EACH_CAR (tile, lane, span) {
        GLOBAL CarTile *cars = fleet->cars + tile.index;
        const Vector slip = {QF_ENTRY(slips_x, span, tile, lane),
                             QF_ENTRY(slips_y, span, tile, lane)};
        const Motion motion =
            qf_body_roll(qf_chassis_of(model, fleet, tile, lane), body_load(&cars->body, lane),
                         cars->command.steering[lane], slip);
        body_store(&cars->body, lane, motion.body);
        cars->place.x[lane] += motion.shift.x;
        cars->place.y[lane] += motion.shift.y;
    }
}

INLINE void qf_cars_begin_slip(const Fleet *fleet, Tile tile) {
    GLOBAL QfSlipTile *slips = fleet->slips + tile.index;
    FOR_EACH_LANE (lane, tile) {
        qf_slip_store(
            slips, lane,
            qf_slip_begin(qf_slip_load(slips, lane), fleet->cars[tile.index].body.speed[lane]));
    }
}

INLINE void qf_cars_slip(const Model *model, const Fleet *fleet, Tile tile) {
    GLOBAL CarTile *cars = fleet->cars + tile.index;
    GLOBAL QfSlipTile *slips = fleet->slips + tile.index;
    GLOBAL const QfPartsTile *parts = qf_parts_of(model, fleet, tile);
    FOR_EACH_LANE (lane, tile) {
        body_store(&cars->body, lane,
                   qf_body_grip(model, qf_tyres_load(&parts->tyres, lane),
                                body_load(&cars->body, lane), slips->first_speed[lane]));
    }
    for (int32_t substep = 0; substep < model->substeps; substep++) {
        FOR_EACH_LANE (lane, tile) {
            const QfSlipping next =
                qf_body_slip(model, qf_chassis_load(&parts->chassis, lane),
                             qf_tyres_load(&parts->tyres, lane), body_load(&cars->body, lane),
                             qf_slip_load(slips, lane), cars->command.steering[lane], substep);
            body_store(&cars->body, lane, next.body);
            qf_slip_store(slips, lane, next.slip);
        }
    }
    FOR_EACH_LANE (lane, tile) {
        cars->place.x[lane] += slips->shift_x[lane];
        cars->place.y[lane] += slips->shift_y[lane];
    }
}

// In place of places_locate on a route, since a car with tyres may slide far from that. There the
// allowance for curvature does not hold, and a whole step along the route could overshoot for ever.
INLINE void qf_sliding_places_locate(const Model *model, const Fleet *fleet, Tile tile) {
    const RouteModel *route = &model->route;
    GLOBAL CarTile *cars = fleet->cars + tile.index;
    FOR_EACH_LANE (lane, tile) {
        const Place place = place_load(&cars->place, lane);
        const float most = 2.0f * (magnitude(cars->body.travel[lane]) + route->spacing_m);
        const Advance advance =
            route_advance(route, place.waypoint, within(qf_place_lead(place), -most, most));
        place_store(&cars->place, lane, qf_place_move(place, advance));
    }
    FOR_EACH_LANE (lane, tile) {
        Place place = place_anchor(fleet->waypoints, place_load(&cars->place, lane));
        const float curvature = place.cross_track;
        const bool is_near =
            curvature * curvature * (place.x * place.x + place.y * place.y) < 0.25f;
        place.cross_track = choose_float(mask_of(is_near), curvature, 0.0f);
        place_store(&cars->place, lane, place_project(place));
    }
}

INLINE void qf_cars_accelerate(const Model *model, const Fleet *fleet, Tile tile) {
    const bool has_tyres = model_uses(model, QF_FEATURE_TYRES);
    if (has_tyres)
        qf_cars_begin_slip(fleet, tile);
    if (model_uses(model, FEATURE_EXTERNAL) && qf_any_throttled_or_reversing(fleet, tile))
        cars_drive_on_orders(model, fleet, tile);
    else
        EITHER_WAY(mixed, model_uses(model, FEATURE_MIXED), cars_drive(model, fleet, tile, mixed));
    if (has_tyres)
        qf_cars_slip(model, fleet, tile);
    if (qf_may_have_strays(model, fleet, tile))
        qf_strays_shift(model, fleet, tile);
}

INLINE void stage_integrate(const Model *model, const Fleet *fleet, QfSpan span, Moment now) {
    const bool has_tyres = model_uses(model, QF_FEATURE_TYRES);
    QF_FOR_EACH_TILE (tile, span)
        qf_cars_accelerate(model, fleet, tile);
    if (!has_tyres)
        qf_cars_roll(model, fleet, span);
    if (has_tyres && !qf_on_network(model))
        QF_FOR_EACH_TILE (tile, span)
            qf_sliding_places_locate(model, fleet, tile);
    else
        places_locate(model, fleet, span, false);
    if (model_uses(model, QF_FEATURE_STRAYS))
        QF_FOR_EACH_TILE (tile, span)
            qf_strays_locate(model, fleet, tile);
    if (model_uses(model, QF_FEATURE_WALLS))
        QF_FOR_EACH_TILE (tile, span)
            qf_cars_touch_walls(model, fleet, tile, now.tick);
}

INLINE void stage_score(const Model *model, const Fleet *fleet, Tile tile, int32_t tick) {
    GLOBAL const CarTile *cars = fleet->cars + tile.index;
    GLOBAL StateScoreTile *scores = &fleet->scores[tile.index].state;
    FOR_EACH_LANE (lane, tile) {
        state_score_store(scores, lane,
                          score_state(state_score_load(scores, lane),
                                      qf_own_tick(model, fleet, tile, lane, tick),
                                      place_load(&cars->place, lane), body_load(&cars->body, lane),
                                      command_load(&cars->command, lane)));
    }
}
