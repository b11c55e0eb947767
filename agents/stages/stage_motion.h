// The stages that move the cars, and that score where they have come to.
#pragma once

#include "agents/control/followers.h"
#include "agents/models/score.h"
#include "agents/models/vehicle.h"
#include "agents/stages/strays.h"

INLINE void cars_drive(const Model *model, Fleet fleet, Tile tile, bool mixed) {
    GLOBAL CarTile *cars = fleet.cars + tile.index;
    FOR_EACH_LANE (lane, tile) {
        const CarModel own = car_model(model, fleet, tile, lane, mixed);
        body_store(&cars->body, lane,
                   body_drive(model, &own.vehicle, body_load(&cars->body, lane),
                              cars->command.accel[lane]));
    }
}

// A car on the throttle has no command to put in its beacon, so that gets its acceleration.
INLINE void cars_drive_on_orders(const Model *model, Fleet fleet, Tile tile) {
    GLOBAL CarTile *cars = fleet.cars + tile.index;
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

// Short loops: a processor overlaps their iterations, which hides each one's chain of latencies.
INLINE void stage_integrate(const Model *model, Fleet fleet, Tile tile) {
    GLOBAL CarTile *cars = fleet.cars + tile.index;
    if (model_uses(model, FEATURE_EXTERNAL))
        cars_drive_on_orders(model, fleet, tile);
    else
        EITHER_WAY(mixed, model_uses(model, FEATURE_MIXED), cars_drive(model, fleet, tile, mixed));
    if (model_uses(model, QF_FEATURE_STRAYS))
        qf_strays_shift(model, fleet, tile);
    FOR_EACH_LANE (lane, tile) {
        const Motion motion =
            body_move(model, body_load(&cars->body, lane), cars->command.steering[lane]);
        body_store(&cars->body, lane, motion.body);
        cars->place.x[lane] += motion.shift.x;
        cars->place.y[lane] += motion.shift.y;
    }
    places_locate(model, fleet, tile, &cars->place);
    if (model_uses(model, QF_FEATURE_STRAYS))
        qf_strays_locate(model, fleet, tile);
}

INLINE void stage_score(Fleet fleet, Tile tile, int32_t tick) {
    GLOBAL const CarTile *cars = fleet.cars + tile.index;
    GLOBAL StateScoreTile *scores = &fleet.scores[tile.index].state;
    FOR_EACH_LANE (lane, tile) {
        state_score_store(scores, lane,
                          score_state(state_score_load(scores, lane), tick,
                                      place_load(&cars->place, lane), body_load(&cars->body, lane),
                                      command_load(&cars->command, lane)));
    }
}
