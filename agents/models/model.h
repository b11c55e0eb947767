// Everything about a run that does not change while it goes. The Model is a kernel argument, so a
// change of gains or loss compiles nothing. SI units; no bool, whose size OpenCL leaves open.
#pragma once

#include "agents/models/parts.h"

// A QCar's, for controller files that name them. Each car has its own, in its QfChassis.
#define WHEELBASE_M 0.256f
#define STEERING_LIMIT_RAD (PI_F / 6)

// A first-order lag, discretised exactly: over one control step its output covers `blend` of the
// way to a constant input, and on average stands at `mean_blend` of the way.
typedef struct {
    float blend, mean_blend;
} Lag;

// The motor: tau dv/dt = gain sign(u) max(|u| - dead_band, 0) - v, for throttle u.
#define VEHICLE_FIELDS(X)                                                                          \
    X(float, max_speed)                                                                            \
    X(float, max_accel)                                                                            \
    X(float, max_brake)                                                                            \
    X(Lag, drive)                                                                                  \
    X(int32_t, has_motor)                                                                          \
    X(float, motor_gain)                                                                           \
    X(float, motor_dead_band)                                                                      \
    X(float, max_throttle)                                                                         \
    X(Lag, motor)
DEFINE_TILED(VehicleModel, vehicle_model, VEHICLE_FIELDS)

enum { MAX_GAINS = 16 };

#define FOLLOWER_FIELDS(X)                                                                         \
    X(int32_t, controller) /* a Controller */                                                      \
    X(float, headway_s)                                                                            \
    X(float, headway_blend) /* of a Lag with the headway as its time constant */                   \
    X(float, standstill_m)                                                                         \
    X(float, fallback_s) /* the headway to which it widens on stale data */

typedef struct {
    FOLLOWER_FIELDS(TILED_MEMBER)
    float gains[MAX_GAINS];
} FollowerModel;

// What may differ from car to car.
typedef struct {
    VehicleModel vehicle;
    FollowerModel follower;
} CarModel;

typedef struct {
    VehicleModelTile vehicle;
    FOLLOWER_FIELDS(TILED_COLUMN)
    float gains[MAX_GAINS][TILE_LANES];
} CarModelTile;

typedef struct {
    float gains[2];
} SteeringModel;

// From control step `step` until the next knot, the leader's reference speed follows this line.
typedef struct {
    int64_t step;
    float speed, slope;
    // While the car catches up with a profile that was too steep for it: the most that it can
    // accelerate, or less than zero, brake. Otherwise 0.
    float catch_up;
    int32_t spare; // in place of padding
} Knot;

typedef struct {
    float sine_amplitude, sine_radians_per_s;
    int32_t knot_count;           // at least one, the first at step 0
    float stop_brake;             // towards the end of an open route
    int32_t follows;              // car 0 has no reference, and follows the last car round the loop
    uint64_t sine_phase_per_step; // in 2^-64 turns
} LeaderModel;

// Coordinates in 2^-20 m, modulo 2^32. Only differences between nearby points are ever taken, and
// those are exact however far the route runs.
typedef uint32_t Coordinate;
#define METRES_PER_COORDINATE (1.0f / 1048576.0f)

// A route is evenly spaced waypoints, so a distance along it is an index and nothing searches.
typedef struct {
    Coordinate x, y;
    Angle heading;
    float curvature; // per metre, positive to the left
} Waypoint;

typedef struct {
    int32_t waypoint_count;
    int32_t closed;
    float spacing_m, waypoints_per_m;
} RouteModel;

// A network's roads lie end to end in the waypoints of the RouteModel.
typedef struct {
    int32_t road_count, foe_count, way_count;
    int32_t junction_count, fork_count; // forks, where no ways conflict, follow the junctions
    int32_t link_count;                 // of each car
    int32_t hears;                      // as a controller's needs
    float clearance_m;
    Vector origin;           // the first waypoint
    int32_t has_placed_cars; // see QfTrip
} QfNetworkModel;

// The sizes of a city's tables, which models/city.h describes.
typedef struct {
    int32_t lane_count, connector_count, junction_count, foe_count, light_count, point_count;
    int32_t type_count, step_count, place_count, queue_count;
    int32_t slots;           // the most cars that one shard can come to hold
    int32_t equipment_words; // of each, or 0 if none is equipped
    int32_t flight_ticks;    // for how many a beacon can be on its way
    float horizon_m;         // beyond which no car looks at a junction
    float longest_m;         // of the vehicles
    float part_m;            // the longest rigid part of a body
} QfCityModel;

typedef struct {
    int32_t chain_count, node_count; // of the walls
    int32_t fan_count;               // of the beams of every kind of lidar
    int32_t most_beams; // of any, in whole fans: the length of each car's row of the scans
} QfSurroundingsModel;

enum { ANY_CAR = -1 };

// The beacons from one car to another that are sent in a stretch of ticks.
typedef struct {
    int32_t from, to; // positions in the fleet, or ANY_CAR
    int32_t first_tick, end_tick;
} Schedule;

// X(identifier, name)
#define LIE_KINDS(X)                                                                               \
    X(BIAS, bias) X(SCALE, scale) X(RAMP, ramp) X(SINE, sine) X(NOISE, noise) X(FREEZE, freeze)
#define LIE_FIELDS(X) X(POSITION, position) X(SPEED, speed) X(ACCEL, accel) X(COMMAND, command)

#define LIE_ENUMERATOR(ID, name) LIE_##ID,
enum { LIE_KINDS(LIE_ENUMERATOR) };
enum { LIE_FIELDS(LIE_ENUMERATOR) };

// A falsification of one field of some beacons.
typedef struct {
    Schedule when;
    int32_t kind, field;
    float value;
    Angle phase_per_tick; // of a sine
} Lie;

// Thresholds are probabilities out of 2^31, so that certainty fits.
typedef struct {
    uint32_t loss_threshold;
    // At the soonest a beacon arrives `delay_ticks` after it was sent, at control step
    // `arrival_step` of that tick.
    int32_t delay_ticks, arrival_step;
    float timeout_steps;
    int32_t history_ticks; // the next, and back to the oldest beacon that can arrive; at least 3

    // The rest is for FEATURE_CHANNEL.
    uint32_t burst_start_threshold, burst_enter_threshold, burst_leave_threshold;
    uint32_t burst_loss_threshold;
    // In control steps: how much sooner than `arrival_step` the delay is over, the jitter, and the
    // most that it can add.
    float slack_steps, jitter_steps;
    int32_t most_jitter_steps;
    int32_t jitter_ticks; // how many beacons of one link can be waiting out their jitter
    float range_m;        // with FEATURE_RANGE, or on a network
    int32_t outage_count, lie_count;
    int32_t schedule_rows; // of schedule_times; 0 without outages and lies
} RadioModel;

// What a scenario uses. Whatever it does not use has no memory, and is skipped once a tile.
enum {
    FEATURE_MIXED = 1 << 0,    // cars differ in their CarModel
    FEATURE_CHANNEL = 1 << 1,  // the radio does more than delay and lose at random
    FEATURE_RANGE = 1 << 2,    // and has a range limit
    FEATURE_OUTLINES = 1 << 3, // for that, or for contacts where the route meets itself
    FEATURE_NOISE = 1 << 4,    // on the sensors, and so a filter
    FEATURE_PURSUIT = 1 << 5,  // in place of Stanley
    FEATURE_OPEN_ROUTE = 1 << 6,
    QF_FEATURE_NETWORK = 1 << 7,
    FEATURE_FIRST_CONTROLLER = 1 << 8, // then a bit for each Controller
    QF_FEATURE_STRAYS = 1 << 24,       // external cars, which may leave the route
    QF_FEATURE_MIXED_PARTS = 1 << 25,  // cars differ in their QfParts
    QF_FEATURE_TYRES = 1 << 26,
    QF_FEATURE_FIX_DELAY = 1 << 27,
    QF_FEATURE_WALLS = 1 << 28,
    QF_FEATURE_LIDAR = 1 << 29,
    QF_FEATURE_CITY = 1 << 30, // a network from SUMO's files, with its cars on rails
};

// An OpenCL kernel is built with no more than it needs, which shortens the build.
#ifndef BUILT_FEATURES
#define BUILT_FEATURES (~0u)
#endif

typedef struct {
    RadioModel radio;
    CarModel car; // every car's, but for FEATURE_MIXED
    SteeringModel steering;
    RouteModel route;
    QfNetworkModel network;
    QfCityModel city;
    QfSurroundingsModel surroundings;
    uint32_t features;
    int32_t vehicles; // in a world
    float length_m, width_m;
    float caution_per_step;
    uint32_t seed_low, seed_high;
    int32_t steps_per_tick;
    float step_s, steps_per_s;
    int32_t substeps; // of a control step, with QF_FEATURE_TYRES
    float substep_s;
    int32_t pending_fixes; // the most that one car can have on their way
    int32_t worlds_differ; // in their QfEpisode or their QfParts, since the library has reset some
    LeaderModel leader;
} Model;

// Mesa's rusticl refuses an argument in which any struct ends in padding. So the one 64-bit field
// comes last, and fields before it may come and go.
#ifndef __OPENCL_VERSION__
_Static_assert(__builtin_offsetof(Model, leader.sine_phase_per_step) + 8 == sizeof(Model),
               "leader.sine_phase_per_step must end the Model");
_Static_assert((_Alignof(RadioModel) | _Alignof(CarModel) | _Alignof(SteeringModel) |
                _Alignof(RouteModel) | _Alignof(QfNetworkModel) | _Alignof(QfCityModel) |
                _Alignof(QfSurroundingsModel)) == 4,
               "a 64-bit field could leave padding at the end of its struct");
#endif

#if defined(QF_FOR_NETWORKS) && QF_FOR_NETWORKS
#define QF_UNBUILT_FEATURES (FEATURE_RANGE | FEATURE_OUTLINES | QF_FEATURE_STRAYS)
#else
#define QF_UNBUILT_FEATURES 0
#endif

INLINE bool model_uses(const Model *model, uint32_t feature) {
    return (BUILT_FEATURES & ~(uint32_t)QF_UNBUILT_FEATURES & feature) &&
           (model->features & feature);
}

// A step is compiled for routes (0), for maps (1) or for cities (2), so that none pays for another.
INLINE bool qf_on_network(const Model *model) {
#ifdef QF_FOR_NETWORKS
    return QF_FOR_NETWORKS;
#else
    return model->features & QF_FEATURE_NETWORK;
#endif
}

// Likewise. A city is a network too.
INLINE bool qf_in_city(const Model *model) {
#if defined(QF_FOR_NETWORKS)
    return QF_FOR_NETWORKS == 2;
#else
    return model->features & QF_FEATURE_CITY;
#endif
}

INLINE bool route_is_closed(const RouteModel *route) {
    return !(BUILT_FEATURES & FEATURE_OPEN_ROUTE) || route->closed;
}
