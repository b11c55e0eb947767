// A shard's arrays as the stages see them, and the loop over a tile's lanes.
#pragma once

#include "agents/control/followers.h"
#include "agents/models/lidar.h"
#include "agents/models/tyres.h"
#include "agents/traffic/legs.h"

// A city's, which models/city.h describes. Each of the last four has an entry for each slot.
#define QF_CITY_BUFFERS(X)                                                                         \
    X(struct QfCityLane, lanes)                                                                    \
    X(struct QfConnector, connectors)                                                              \
    X(struct QfCityFoe, conflicts)                                                                 \
    X(struct QfLightRun, light_runs)                                                               \
    X(struct QfRailPoint, rail_points)                                                             \
    X(struct QfVehicleType, vehicle_types)                                                         \
    X(unsigned char, route_steps)                                                                  \
    X(struct QfLaneList, lane_lists)                                                               \
    X(int32_t, lane_places)                                                                        \
    X(int32_t, changed_lanes) /* their count, and then those whose lists must be mended */         \
    X(int32_t, first_visits)  /* of each junction, in even ticks and then in odd ones */           \
    X(int32_t, entered)       /* from each queue of departures */                                  \
    X(struct QfVisit, visits)                                                                      \
    X(struct QfCityCar, city_cars)                                                                 \
    X(struct QfCityJourney, city_journeys)                                                         \
    X(uint64_t, equipment)

// X(type, name): a shard's arrays. One that the scenario does not use is empty.
#define FLEET_BUFFERS(X)                                                                           \
    X(Waypoint, waypoints)                                                                         \
    X(Vector, landmarks) /* each waypoint from the first, where Coordinates would wrap */          \
    X(Knot, knots)                                                                                 \
    X(CarModelTile, models)                                                                        \
    X(QfPartsTile, car_parts)                                                                      \
    X(Schedule, outages)                                                                           \
    X(Lie, lies)                                                                                   \
    X(uint32_t, schedule_times) /* these two are described in schedules.h */                       \
    X(uint32_t, schedule_links)                                                                    \
    X(CarTile, cars)                                                                               \
    X(QfSlipTile, slips)                                                                           \
    X(QfPendingFix, pending_fixes) /* a ring for each car */                                       \
    X(EstimateTile, estimates)                                                                     \
    X(MemoryTile, memories)                                                                        \
    X(OrderTile, orders)                                                                           \
    X(qf_Stray, strays)                                                                            \
    X(uint32_t, stray_tiles) /* see qf_may_have_strays */                                          \
    X(int32_t, externals)    /* their positions in the fleet, and then -1 */                       \
    X(int32_t, world_slots)  /* see qf_Stray */                                                    \
    X(ScoreTile, scores)                                                                           \
    X(int32_t, close_ticks)  /* for each car, the latest tick if qf_is_close then, or else 0 */    \
    X(uint32_t, close_count) /* one number, which changes when any of those is set */              \
    X(int32_t, unit_ticks)   /* see part_step */                                                   \
    X(QfEpisodeTile, episodes)                                                                     \
    X(QfLeaderPlan, leader_plans)                                                                  \
    X(qf_ReplaySample, replay_samples) /* a ring of QF_REPLAY_TICKS for each such car */           \
    X(TilePlan, plans)                                                                             \
    X(InboxTile, inboxes)                                                                          \
    X(int32_t, sender_tiles) /* for each of the inboxes, as a TilePlan's ahead_slots */            \
    X(ChannelTile, channels) /* likewise one for each */                                           \
    X(JitterTile, jitters)   /* a ring of radio.jitter_ticks for each of them */                   \
    X(BeaconTile, beacons)   /* a ring of the last radio.history_ticks ticks */                    \
    X(BeaconTile, truths)    /* likewise, with noise: what range sensors see */                    \
    X(Outline, outlines)     /* likewise */                                                        \
    X(QfWallNode, wall_nodes)                                                                      \
    X(QfChain, wall_chains)                                                                        \
    X(QfWallContacts, wall_contacts)                                                               \
    X(QfLidar, lidars)                                                                             \
    X(QfFan, beam_directions)                                                                      \
    X(float, scans)                                                                                \
    X(QfRoad, roads) /* from here on, only for a network */                                        \
    X(QfFoe, foes)                                                                                 \
    X(QfJunction, junctions)                                                                       \
    X(int32_t, ways)                                                                               \
    X(QfTrip, trips)                                                                               \
    X(int32_t, light_orders)                                                                       \
    X(QfJourney, journeys)                                                                         \
    X(QfCourseTile, courses)                                                                       \
    X(QfTrafficSample, traffic_samples) /* in place of replay_samples */                           \
    X(QfNeighbourTile, neighbours)                                                                 \
    X(QfPresence, presences)  /* for each world, a ring of ticks of all of its cars */             \
    X(uint32_t, absent_count) /* one number: ticks that cars have spent off the road */            \
    QF_CITY_BUFFERS(X)

#define FLEET_MEMBER(type, name) GLOBAL type *name;
typedef struct {
    FLEET_BUFFERS(FLEET_MEMBER)
    int32_t slot_tiles; // in one tick of those rings
    int32_t ring_ticks; // in the rings of a route: radio.history_ticks, and more for leaps
} Fleet;

// The part of a tile that one caller steps: every lane on a CPU, one lane on a GPU.
typedef struct {
    int32_t index;
    int first_lane, end_lane;
} Tile;

// Those lanes of the tiles from `first` up to `end`, which are at most QF_SPAN_TILES.
typedef struct {
    Tile first;
    int32_t end;
} QfSpan;

// Runs `statement` with the condition in the constant `name`, so that each case compiles to a loop
// of its own.
#define EITHER_WAY(name, condition, statement)                                                     \
    do {                                                                                           \
        if (condition) {                                                                           \
            const bool name = true;                                                                \
            statement;                                                                             \
        } else {                                                                                   \
            const bool name = false;                                                               \
            statement;                                                                             \
        }                                                                                          \
    } while (0)

// One control step.
typedef struct {
    int32_t tick, step;
} Moment;

#if defined(__OPENCL_VERSION__) && !defined(VECTORISE_LANES)
#define LANES_ARE_INDEPENDENT
#elif defined(__OPENCL_VERSION__)
#define LANES_ARE_INDEPENDENT _Pragma("clang loop vectorize(assume_safety) interleave_count(1)")
#elif defined(__clang__)
#define LANES_ARE_INDEPENDENT
#else
#define LANES_ARE_INDEPENDENT _Pragma("GCC ivdep")
#endif

#ifdef __OPENCL_VERSION__
#define QF_ATOMIC_INCREMENT(count) atomic_inc(count)
#define QF_ATOMIC_EXCHANGE(word, value) atomic_xchg(word, value)
#else
#define QF_ATOMIC_INCREMENT(count) __atomic_fetch_add(count, 1, __ATOMIC_RELAXED)
#define QF_ATOMIC_EXCHANGE(word, value) __atomic_exchange_n(word, value, __ATOMIC_RELAXED)
#endif

#define FOR_EACH_LANE(lane, tile)                                                                  \
    LANES_ARE_INDEPENDENT for (int lane = (tile).first_lane; lane < (tile).end_lane; lane++)

#define QF_FOR_EACH_TILE(tile, span)                                                               \
    for (Tile tile = QF_LANES_OF((span).first); tile.index < (span).end; tile.index++)

// Most loops are one long chain of latencies, which a processor hides only by overlapping their
// turns. So a loop is best kept short, and taken through a whole span before the next begins.
#define QF_FOR_EACH_CAR(tile, lane, span)                                                          \
    QF_FOR_EACH_TILE (tile, span)                                                                  \
        FOR_EACH_LANE (lane, tile)

// Declares a local array with an entry for each car of a span, and names one car's.
#define QF_SPAN_ARRAY(type, name) type name[QF_SPAN_TILES][QF_SPAN_LANES] QF_VECTOR_ALIGNED
#define QF_ENTRY(name, span, tile, lane)                                                           \
    name[(tile).index - (span).first.index][(lane) - (tile).first_lane]

// What a loop notes of each of a tile's cars for the next, indexed from the caller's first lane.
typedef struct {
    uint32_t of[QF_SPAN_LANES];
} QF_VECTOR_ALIGNED QfFlags;

#define QF_FLAG(flags, tile, lane) (flags).of[(lane) - (tile).first_lane]

INLINE bool qf_any_flag(const QfFlags *flags, Tile tile) {
#ifdef QF_X86_VECTORS
    return qf_x86_any(flags->of);
#else
    uint32_t any = 0;
    FOR_EACH_LANE (lane, tile) {
        any |= QF_FLAG(*flags, tile, lane);
    }
    return any;
#endif
}

INLINE int64_t steps_until(const Model *model, Moment now) {
    return (int64_t)now.tick * model->steps_per_tick + now.step;
}

INLINE GLOBAL const QfEpisodeTile *qf_episodes_of(const Model *model, const Fleet *fleet,
                                                  int32_t tile) {
    return fleet->episodes + (model->worlds_differ ? tile : 0);
}

// Stages are given the shard's tick, by which the rings of tiles are indexed, so that those are
// read as vectors. All else goes by the ticks since a car's world was reset.
INLINE int32_t qf_own_tick(const Model *model, const Fleet *fleet, Tile tile, int lane,
                           int32_t tick) {
    return tick - qf_episodes_of(model, fleet, tile.index)->start_tick[lane];
}

INLINE Moment qf_own_moment(const Model *model, const Fleet *fleet, Tile tile, int lane,
                            Moment now) {
    const Moment own = {qf_own_tick(model, fleet, tile, lane, now.tick), now.step};
    return own;
}

// In tiles: where `tick` starts in the rings.
INLINE int64_t ring_start(const Model *model, const Fleet *fleet, int32_t tick) {
    return (int64_t)((uint32_t)tick % (uint32_t)fleet->ring_ticks) * fleet->slot_tiles;
}

INLINE GLOBAL Outline *outlines_at(const Model *model, const Fleet *fleet, int32_t tick) {
    return fleet->outlines + ring_start(model, fleet, tick) * TILE_LANES;
}

INLINE GLOBAL const BeaconTile *qf_truths_at(const Model *model, const Fleet *fleet, int32_t tick) {
    return (model_uses(model, FEATURE_NOISE) ? fleet->truths : fleet->beacons) +
           ring_start(model, fleet, tick);
}

INLINE QfNetwork qf_network_of(const Model *model, const Fleet *fleet) {
    const QfNetwork network = {model,           fleet->roads, fleet->foes,         fleet->junctions,
                               fleet->ways,     fleet->trips, fleet->light_orders, fleet->waypoints,
                               fleet->landmarks};
    return network;
}

INLINE GLOBAL QfPresence *qf_presences_at(const Model *model, const Fleet *fleet, int32_t world,
                                          int32_t tick) {
    const int32_t ring = model->radio.history_ticks;
    return fleet->presences + ((int64_t)world * ring + tick % ring) * model->vehicles;
}

INLINE GLOBAL QfJourney *qf_journey_of(const Fleet *fleet, Tile tile, int lane) {
    return fleet->journeys + (int64_t)tile.index * TILE_LANES + lane;
}

INLINE GLOBAL QfNeighbourTile *qf_neighbours_of(const Model *model, const Fleet *fleet,
                                                int32_t tile) {
    return fleet->neighbours + (int64_t)tile * (QF_FIRST_LINK + model->network.link_count);
}

// For a slot that may be absent. Any other could be one that another thread is writing.
INLINE int32_t slot_or_own(int32_t slot, Tile tile, int lane) {
    return choose_int32_t(mask_of(slot == NO_SLOT), tile.index * TILE_LANES + lane, slot);
}

// Each tile has its own models and parts too. OpenCL reads those, since clang would look this up
// for every lane, and then gather them.
INLINE int32_t qf_model_tile(const Fleet *fleet, int32_t tile) {
#ifdef __OPENCL_VERSION__
    return tile;
#else
    return fleet->plans[tile].model_tile;
#endif
}

// `mixed` is a constant, so that a fleet of like cars has its parameters in registers. The copy is
// field by field, so that gcc drops what is not used and vectorises the rest.
INLINE CarModel car_model(const Model *model, const Fleet *fleet, Tile tile, int lane, bool mixed) {
    GLOBAL const CarModelTile *each =
        fleet->models + (mixed ? qf_model_tile(fleet, tile.index) : 0);
    CarModel own;
#define VEHICLE_COPY(type, field)                                                                  \
    own.vehicle.field = mixed ? each->vehicle.field[lane] : model->car.vehicle.field;
#define FOLLOWER_COPY(type, field)                                                                 \
    own.follower.field = mixed ? each->field[lane] : model->car.follower.field;
    VEHICLE_FIELDS(VEHICLE_COPY)
    FOLLOWER_FIELDS(FOLLOWER_COPY)
    UNROLLED for (int gain = 0; gain < MAX_GAINS; gain++) {
        FOLLOWER_COPY(float, gains[gain])
    }
    return own;
}

INLINE GLOBAL const QfPartsTile *qf_parts_of(const Model *model, const Fleet *fleet, Tile tile) {
    const bool differ = model_uses(model, QF_FEATURE_MIXED_PARTS) | (model->worlds_differ != 0);
    return fleet->car_parts + (qf_model_tile(fleet, tile.index) & -(int32_t)differ);
}

INLINE QfChassis qf_chassis_of(const Model *model, const Fleet *fleet, Tile tile, int lane) {
    return qf_chassis_load(&qf_parts_of(model, fleet, tile)->chassis, lane);
}

// At a moment of the car's own.
INLINE Draw car_draw(Stream stream, GLOBAL const CarTile *cars, int lane, Moment now) {
    const Identity who = identity_load(&cars->identity, lane);
    return random_draw(who, stream, who.position, (uint32_t)now.step, now.tick);
}

// What a tile's cars take for their own state: the estimates, or without noise the truth.
typedef struct {
    GLOBAL const PlaceTile *place;
    GLOBAL const Angle *heading;
    GLOBAL const float *speed;
    GLOBAL const RangeTile *range;
} Belief;

INLINE Belief belief_of(const Model *model, const Fleet *fleet, int32_t tile) {
    if (model_uses(model, FEATURE_NOISE)) {
        GLOBAL const EstimateTile *own = fleet->estimates + tile;
        const Belief estimate = {&own->place, own->filter.heading, own->filter.speed, &own->range};
        return estimate;
    }
    GLOBAL const CarTile *cars = fleet->cars + tile;
    const Belief truth = {&cars->place, cars->body.heading, cars->body.speed, &cars->range};
    return truth;
}

INLINE Beacon qf_beacon_of(GLOBAL const CarTile *cars, Belief belief, int lane) {
    const Beacon beacon = {belief.place->mark[lane], belief.place->along[lane], belief.speed[lane],
                           cars->body.accel[lane], cars->command.accel[lane]};
    return beacon;
}

// From a car's waypoint along the route, or on a network along its own legs.
INLINE Advance qf_car_advance(const Model *model, const Fleet *fleet, Tile tile, int lane,
                              Place place, float distance) {
    if (qf_on_network(model))
        return qf_course_advance(&model->route, qf_course_load(fleet->courses + tile.index, lane),
                                 place.mark, distance);
    return route_advance(&model->route, place.waypoint, distance);
}

// place_advance, likewise.
INLINE Place qf_car_place_advance(const Model *model, const Fleet *fleet, Tile tile, int lane,
                                  Place place) {
    return qf_place_move(place,
                         qf_car_advance(model, fleet, tile, lane, place, qf_place_lead(place)));
}

// A car that is not on the road takes no orders.
INLINE Order qf_order_of(const Model *model, const Fleet *fleet, Tile tile, int lane) {
    Order order = order_load(fleet->orders + tile.index, lane);
    if (qf_on_network(model))
        order.flags &= fleet->courses[tile.index].on_road[lane];
    return order;
}

INLINE bool qf_is_placed(const Model *model, const Fleet *fleet, Tile tile, int lane) {
    return model->network.has_placed_cars &&
           fleet->trips[fleet->cars[tile.index].identity.position[lane]].is_placed;
}
