// The step of a tile of cars: the one function that every backend calls.
//
// Each stage is its own loop over the tile's lanes, and everything that varies in length (links,
// control steps) or in kind (the controller) is decided outside those loops, so they vectorise.
// Stages speak to each other only through the tile, so running them apart changes no bit.
#pragma once

#include "agents/followers.h"
#include "agents/leader.h"
#include "agents/radio.h"
#include "agents/score.h"
#include "agents/steering.h"
#include "agents/vehicle.h"

// X(identifier, name), in the order in which they run.
#define STAGES(X)                                                                                  \
    X(SENSE, sense)                                                                                \
    X(RECEIVE, receive)                                                                            \
    X(CONTROL, control)                                                                            \
    X(STEER, steer)                                                                                \
    X(INTEGRATE, integrate)                                                                        \
    X(SCORE, score)                                                                                \
    X(PUBLISH, publish)

#define STAGE_ENUMERATOR(ID, name) STAGE_##ID,
typedef enum { STAGES(STAGE_ENUMERATOR) STAGE_COUNT } Stage;

enum { ALL_STAGES = (1 << STAGE_COUNT) - 1 };

// What one launch is to do.
typedef struct {
    int32_t tick;
    int32_t first_step, end_step; // control steps of that tick
    uint32_t stages;              // a bit for each Stage
    int32_t tile_count;
    int32_t recorded_tiles; // how many of the first tiles to copy out at the start of the tick
    int32_t slot_count;     // signals in one tick of the history
} Launch;

// X(type, name): a shard's arrays.
#define FLEET_BUFFERS(X)                                                                           \
    X(Waypoint, waypoints)                                                                         \
    X(Knot, knots)                                                                                 \
    X(CarTile, cars)                                                                               \
    X(ScoreTile, scores)                                                                           \
    X(int32_t, inbox_starts) /* for each tile, and one more for the end */                         \
    X(InboxTile, inboxes)                                                                          \
    X(Signal, signals) /* a ring of the last radio.history_ticks ticks */                          \
    X(CarTile, recorded)

#define FLEET_MEMBER(type, name) GLOBAL type *name;
typedef struct {
    FLEET_BUFFERS(FLEET_MEMBER)
} Fleet;

// The part of a tile that one caller steps: every lane on a CPU, one lane on a GPU.
typedef struct {
    int32_t index;
    int first_lane, end_lane;
} Tile;

#if defined(__OPENCL_VERSION__) && !defined(VECTORISE_LANES)
#define LANES_ARE_INDEPENDENT
#elif defined(__OPENCL_VERSION__)
#define LANES_ARE_INDEPENDENT _Pragma("clang loop vectorize(assume_safety) interleave_count(2)")
#elif defined(__clang__)
#define LANES_ARE_INDEPENDENT
#else
#define LANES_ARE_INDEPENDENT _Pragma("GCC ivdep")
#endif

#define FOR_EACH_LANE(lane, tile)                                                                  \
    LANES_ARE_INDEPENDENT for (int lane = (tile).first_lane; lane < (tile).end_lane; lane++)

// Where the signals of `tick` start in the ring.
INLINE int64_t signals_start(const Model *model, int32_t slot_count, int32_t tick) {
    return (int64_t)(tick % model->radio.history_ticks) * slot_count;
}

INLINE void stage_sense(const Model *model, Fleet fleet, Launch launch, Tile tile,
                        int32_t controller) {
    GLOBAL CarTile *cars = fleet.cars + tile.index;
    GLOBAL ScoreTile *scores = fleet.scores + tile.index;
    GLOBAL const Signal *now = fleet.signals + signals_start(model, launch.slot_count, launch.tick);
    FOR_EACH_LANE (lane, tile) {
        const Identity identity = identity_load(&cars->identity, lane);
        const int32_t slot = identity.ahead_slot < 0 ? 0 : identity.ahead_slot;
        const float speed = cars->body.speed[lane];
        const Range range =
            range_sample(model, identity, place_load(&cars->place, lane), speed,
                         now[slot].true_mark, now[slot].true_along, now[slot].true_speed);
        const float spacing = follower_spacing(controller, &model->follower, speed);
        range_store(&cars->range, lane, range);
        score_store(scores, lane,
                    score_gap(score_load(scores, lane), identity, range.gap, spacing));
    }
}

INLINE void stage_record(Fleet fleet, Tile tile) {
    GLOBAL const CarTile *cars = fleet.cars + tile.index;
    GLOBAL CarTile *copy = fleet.recorded + tile.index;
    FOR_EACH_LANE (lane, tile) {
        place_store(&copy->place, lane, place_load(&cars->place, lane));
        body_store(&copy->body, lane, body_load(&cars->body, lane));
        range_store(&copy->range, lane, range_load(&cars->range, lane));
        command_store(&copy->command, lane, command_load(&cars->command, lane));
    }
}

INLINE void link_receive(const Model *model, Fleet fleet, Launch launch, Tile tile,
                         GLOBAL InboxTile *inbox, bool lossy) {
    GLOBAL const IdentityTile *identity = &fleet.cars[tile.index].identity;
    GLOBAL ScoreTile *scores = fleet.scores + tile.index;
    const int32_t sent = launch.tick - model->radio.delay_ticks;
    GLOBAL const Signal *then = fleet.signals + signals_start(model, launch.slot_count, sent);
    FOR_EACH_LANE (lane, tile) {
        const uint32_t linked = inbox->slot[lane] != NO_SLOT;
        const int32_t slot = inbox->slot[lane] + 1 - (int32_t)linked;
        const uint32_t lost =
            lossy && radio_loses(&model->radio, identity->world[lane], inbox->sender[lane],
                                 identity->position[lane], sent);
        const uint32_t heard = linked & ~lost;
        Beacon fresh;
#define BEACON_FETCH(type, field) fresh.field = then[slot].beacon.field;
        BEACON_FIELDS(BEACON_FETCH)
        const Beacon held = beacon_load(&inbox->beacon, lane);
        beacon_store(&inbox->beacon, lane, beacon_choose(-heard, fresh, held));
        inbox->tick[lane] =
            (int32_t)choose_uint32_t(-heard, (uint32_t)sent, (uint32_t)inbox->tick[lane]);
        scores->delivered[lane] += heard;
        scores->dropped[lane] += linked & lost;
    }
}

INLINE void stage_receive(const Model *model, Fleet fleet, Launch launch, Tile tile) {
    const int32_t end = fleet.inbox_starts[tile.index + 1];
    for (int32_t link = fleet.inbox_starts[tile.index]; link < end; link++) {
        if (model->radio.loss_threshold)
            link_receive(model, fleet, launch, tile, fleet.inboxes + link, true);
        else
            link_receive(model, fleet, launch, tile, fleet.inboxes + link, false);
    }
}

INLINE void stage_control(const Model *model, Fleet fleet, Launch launch, Tile tile, int32_t step,
                          int32_t controller) {
    GLOBAL CarTile *cars = fleet.cars + tile.index;
    GLOBAL const InboxTile *inbox = fleet.inboxes + fleet.inbox_starts[tile.index];
    const Reference reference =
        leader_reference(model, fleet.knots, (int64_t)launch.tick * model->steps_per_tick + step);
    FOR_EACH_LANE (lane, tile) {
        const Measurements seen = sensors_read(model, cars, inbox, lane, launch.tick, step);
        const float lead = leader_command(model, reference, seen);
        const float follow = follower_command(controller, &model->follower, seen);
        const float wanted = cars->identity.position[lane] == 0 ? lead : follow;
        // A car at rest asks for no braking, which its beacon would pass down the platoon.
        const float least = seen.speed == 0.0f ? 0.0f : -model->vehicle.max_brake;
        cars->command.accel[lane] = settled(within(wanted, least, model->vehicle.max_accel));
    }
}

INLINE void stage_steer(const Model *model, Fleet fleet, Launch launch, Tile tile, int32_t step) {
    GLOBAL CarTile *cars = fleet.cars + tile.index;
    GLOBAL const InboxTile *inbox = fleet.inboxes + fleet.inbox_starts[tile.index];
    FOR_EACH_LANE (lane, tile) {
        const Measurements seen = sensors_read(model, cars, inbox, lane, launch.tick, step);
        const float wanted = stanley_command(model, fleet.waypoints, seen);
        cars->command.steering[lane] = within(wanted, -STEERING_LIMIT_RAD, STEERING_LIMIT_RAD);
    }
}

// Short loops: a processor overlaps their iterations, which hides each one's chain of latencies.
INLINE void stage_integrate(const Model *model, Fleet fleet, Tile tile) {
    GLOBAL CarTile *cars = fleet.cars + tile.index;
    FOR_EACH_LANE (lane, tile) {
        body_store(&cars->body, lane,
                   body_drive(model, body_load(&cars->body, lane), cars->command.accel[lane]));
    }
    FOR_EACH_LANE (lane, tile) {
        const Motion motion =
            body_move(model, body_load(&cars->body, lane), cars->command.steering[lane]);
        body_store(&cars->body, lane, motion.body);
        cars->place.x[lane] += motion.shift.x;
        cars->place.y[lane] += motion.shift.y;
    }
    FOR_EACH_LANE (lane, tile) {
        const Place moved = place_load(&cars->place, lane);
        place_store(&cars->place, lane, place_locate(&model->route, fleet.waypoints, moved));
    }
}

INLINE void stage_score(Fleet fleet, Launch launch, Tile tile) {
    GLOBAL const CarTile *cars = fleet.cars + tile.index;
    GLOBAL ScoreTile *scores = fleet.scores + tile.index;
    FOR_EACH_LANE (lane, tile) {
        score_store(scores, lane,
                    score_state(score_load(scores, lane), identity_load(&cars->identity, lane),
                                launch.tick, place_load(&cars->place, lane),
                                body_load(&cars->body, lane), command_load(&cars->command, lane)));
    }
}

INLINE void stage_publish(const Model *model, Fleet fleet, Launch launch, Tile tile) {
    GLOBAL const CarTile *cars = fleet.cars + tile.index;
    GLOBAL Signal *next = fleet.signals + signals_start(model, launch.slot_count, launch.tick + 1) +
                          (int64_t)tile.index * TILE_LANES;
    FOR_EACH_LANE (lane, tile) {
        next[lane] = signal_of(place_load(&cars->place, lane), body_load(&cars->body, lane),
                               command_load(&cars->command, lane));
    }
}

// Whether a launch runs `stage` at control step `step`.
INLINE bool stage_is_due(const Model *model, Launch launch, Stage stage, int32_t step) {
    if (!(launch.stages >> stage & 1))
        return false;
    if (stage == STAGE_SENSE)
        return step == 0;
    if (stage == STAGE_RECEIVE)
        return step == model->radio.arrival_step && launch.tick >= model->radio.delay_ticks;
    if (stage == STAGE_SCORE || stage == STAGE_PUBLISH)
        return step == model->steps_per_tick - 1;
    return true;
}

// These give each controller its own copy of a stage, with the choice made outside the lanes.
#define SENSE_WITH(ID, name, hears)                                                                \
    if (model->follower.controller == CONTROLLER_##ID)                                             \
        stage_sense(model, fleet, launch, tile, CONTROLLER_##ID);
#define CONTROL_WITH(ID, name, hears)                                                              \
    if (model->follower.controller == CONTROLLER_##ID)                                             \
        stage_control(model, fleet, launch, tile, step, CONTROLLER_##ID);

INLINE void tile_step(const Model *model, Fleet fleet, Launch launch, Tile tile) {
    for (int32_t step = launch.first_step; step < launch.end_step; step++) {
        if (stage_is_due(model, launch, STAGE_SENSE, step)) {
            CONTROLLERS(SENSE_WITH)
            if (tile.index < launch.recorded_tiles)
                stage_record(fleet, tile);
        }
        if (stage_is_due(model, launch, STAGE_RECEIVE, step))
            stage_receive(model, fleet, launch, tile);
        if (stage_is_due(model, launch, STAGE_CONTROL, step)) {
            CONTROLLERS(CONTROL_WITH)
        }
        if (stage_is_due(model, launch, STAGE_STEER, step))
            stage_steer(model, fleet, launch, tile, step);
        if (stage_is_due(model, launch, STAGE_INTEGRATE, step))
            stage_integrate(model, fleet, tile);
        if (stage_is_due(model, launch, STAGE_SCORE, step))
            stage_score(fleet, launch, tile);
        if (stage_is_due(model, launch, STAGE_PUBLISH, step))
            stage_publish(model, fleet, launch, tile);
    }
}
