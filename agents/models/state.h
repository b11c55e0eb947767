// Everything that changes: each list of fields is declared once and expands to one car's struct and
// to its tile. SI units.
#pragma once

#include "agents/models/model.h"

enum { NO_SLOT = -1 };

// Where the cars are that a tile's lanes hear or see: in consecutive slots from a given one, or
// else as these say.
enum { SCATTERED = -1, QF_IN_ONE_SLOT = -2 };

// What is the same for all the cars of a tile.
typedef struct {
    int32_t first_inbox, link_count; // it has an inbox even with no links, for controllers to read
    int32_t ahead_slots;             // where the cars in front are
    int32_t has_leaders, has_followers;
    int32_t model_tile;     // which has its cars' models and parts; groups share those of the first
    int32_t replayed_lanes; // its first so many
    int32_t first_replayed; // the first of those, among the shard's
} TilePlan;

enum { QF_REPLAY_TICKS = 256, QF_REPLAY_LINKS = 4 };

typedef struct {
    uint32_t mark;
    float along, cross_track;
    int32_t waypoint;
    float x, y; // from it
    Angle heading;
    float speed, gap;
    uint32_t dropped[QF_REPLAY_LINKS];
} qf_ReplaySample;

// The same on a network.
typedef struct {
    int32_t state, waypoint;
    uint32_t mark;
    float x, y; // from the waypoint
    Angle heading;
    float speed;
    int32_t predecessor; // in its platoon; negative if it has none
} QfTrafficSample;

#define IDENTITY_FIELDS(X)                                                                         \
    X(uint32_t, world)                                                                             \
    X(uint32_t, position)  /* in the fleet; 0 leads */                                             \
    X(int32_t, ahead_slot) /* of the car in front, or NO_SLOT */                                   \
    X(uint32_t, seed_low)                                                                          \
    X(uint32_t, seed_high)
DEFINE_TILED(Identity, identity, IDENTITY_FIELDS)

// What a reset gives a world besides its seed and its cars. Each car has a copy, but until the
// Model's `worlds_differ` all read the first tile.
#define QF_EPISODE_FIELDS(X)                                                                       \
    X(int32_t, start_tick) /* the shard's tick at the reset */                                     \
    X(int32_t, leader_plan)                                                                        \
    X(uint32_t, loss_threshold)                                                                    \
    X(uint32_t, has_mixed_parts) /* as QF_FEATURE_MIXED_PARTS */                                   \
    X(float, standstill_m)       /* the fleet's */
DEFINE_TILED(QfEpisode, qf_episode, QF_EPISODE_FIELDS)

enum { QF_OWN_KNOTS = 16 };

// One world's leader. With more knots than it has room for, they are the shard's.
typedef struct {
    Knot knots[QF_OWN_KNOTS];
    LeaderModel leader;
} QfLeaderPlan;

// A point, held relative to the nearest waypoint so that float32 is enough on any length of road.
#define PLACE_FIELDS(X)                                                                            \
    X(int32_t, waypoint)                                                                           \
    X(uint32_t, mark) /* waypoints from the start, over all laps, modulo 2^32 */                   \
    X(Coordinate, origin_x)                                                                        \
    X(Coordinate, origin_y)                                                                        \
    X(float, tangent_x)                                                                            \
    X(float, tangent_y)                                                                            \
    X(float, x) /* from the origin, along the map's axes */                                        \
    X(float, y)                                                                                    \
    X(float, along)       /* the route, from the waypoint */                                       \
    X(float, cross_track) /* positive to the left */                                               \
    X(Angle, path_heading)
DEFINE_TILED(Place, place, PLACE_FIELDS)

#define BODY_FIELDS(X)                                                                             \
    X(Angle, heading)                                                                              \
    X(float, speed)                                                                                \
    X(float, accel)                                                                                \
    X(float, drive)  /* the commanded acceleration after its lag, before the motor's limits */     \
    X(float, travel) /* in the latest control step */                                              \
    X(float, throttle)                                                                             \
    X(float, steering)
DEFINE_TILED(Body, body, BODY_FIELDS)

// The range sensor's sample from the start of the tick.
#define RANGE_FIELDS(X)                                                                            \
    X(float, gap)                                                                                  \
    X(float, gap_rate)
DEFINE_TILED(Range, range, RANGE_FIELDS)

#define COMMAND_FIELDS(X)                                                                          \
    X(float, accel)                                                                                \
    X(float, steering)
DEFINE_TILED(Command, command, COMMAND_FIELDS)

#define WARINESS_FIELDS(X)                                                                         \
    X(uint32_t, stale) /* the controller lacks data that it needs */                               \
    X(float, caution)  /* from 0 to 1: how far the fallback's headway has widened */
DEFINE_TILED(Wariness, wariness, WARINESS_FIELDS)

typedef struct {
    IdentityTile identity;
    PlaceTile place;
    BodyTile body;
    RangeTile range;
    CommandTile command;
    WarinessTile wariness;
} CarTile;

// A compensated sum (Kahan's): a plain float32 one stops growing after some millions of terms.
#define SUM_FIELDS(X)                                                                              \
    X(float, total)                                                                                \
    X(float, excess) /* by how much that is too large */
DEFINE_TILED(Sum, sum, SUM_FIELDS)

// The filter's heading, the latest readings, and the covariance of x, y and heading.
#define FILTER_FIELDS(X)                                                                           \
    X(Angle, heading)                                                                              \
    X(float, speed)                                                                                \
    X(float, yaw_rate)                                                                             \
    X(Angle, gyro_heading) /* the true one, when the gyro was last read */                         \
    X(float, steering)     /* likewise */                                                          \
    X(float, xx)                                                                                   \
    X(float, xy)                                                                                   \
    X(float, xh)                                                                                   \
    X(float, yy)                                                                                   \
    X(float, yh)                                                                                   \
    X(float, hh)
DEFINE_TILED(Filter, filter, FILTER_FIELDS)

// The latest position fix, as its errors.
#define FIX_FIELDS(X)                                                                              \
    X(uint32_t, arrived) /* or else it dropped out */                                              \
    X(float, x)                                                                                    \
    X(float, y)                                                                                    \
    X(float, heading)
DEFINE_TILED(Fix, fix, FIX_FIELDS)

// The true pose at which a fix was taken, until it arrives.
typedef struct {
    Coordinate origin_x, origin_y;
    float x, y;
    Angle heading;
} QfPendingFix;

// What cars believe, with FEATURE_NOISE.
typedef struct {
    PlaceTile place;
    FilterTile filter;
    RangeTile range;
    FixTile fix;
    SumTile squared_error, squared_fix_error;
    uint64_t fixes[TILE_LANES];
} EstimateTile;

enum { MEMORY_FLOATS = 8 };

typedef struct {
    float floats[MEMORY_FLOATS][TILE_LANES];
} MemoryTile;

// What a program asks of an external car. Other cars have no flags.
enum { ORDER_ACCEL = 1, ORDER_THROTTLE = 2, ORDER_STEERING = 4 };

#define ORDER_FIELDS(X)                                                                            \
    X(uint32_t, flags)                                                                             \
    X(float, drive) /* the acceleration or the throttle */                                         \
    X(float, steering)
DEFINE_TILED(Order, order, ORDER_FIELDS)

// What a car says of itself over the radio. Each car has a slot in a ring of these, as has each car
// of another worker that is needed here.
#define BEACON_FIELDS(X)                                                                           \
    X(uint32_t, mark)                                                                              \
    X(float, along)                                                                                \
    X(float, speed)                                                                                \
    X(float, accel)                                                                                \
    X(float, command)
DEFINE_TILED(Beacon, beacon, BEACON_FIELDS)

// Where a car's body truly is at one tick. With FEATURE_OUTLINES each slot has one.
typedef struct {
    int32_t waypoint;
    float x, y; // from the waypoint
    Angle heading;
} Outline;

// What an external car has done at some time since the start. With QF_FEATURE_STRAYS these are also
// the lowest bits of an Outline's heading, which are worth nanoradians.
enum {
    QF_SWERVED = 1, // far enough to pass a car, so its contacts are those of its outline
    QF_STRAYED = 2, // off the route, so it has no place in the fleet's order
};

// What a range sensor has found: what it would in a world without strays, another car, or none.
enum { QF_SEES_USUAL, QF_SEES_OTHER, QF_SEES_NONE };

// In 2^-32 m, along the map's axes.
typedef struct {
    int64_t x, y;
} qf_Fine;

// On a route with QF_FEATURE_STRAYS or QF_FEATURE_LIDAR, each car has one of these.
typedef struct {
    qf_Fine offset; // from the waypoint; these three only once it has QF_STRAYED
    int32_t waypoint;
    uint32_t mark;
    uint32_t flags;
    int32_t sight;
    int32_t first_slot, stride; // a car of its world is in first_slot + stride * world_slots[car]
} qf_Stray;

// One radio link for each lane of a CarTile. A car's first link is to its predecessor and the next
// to the leader, of those two that it hears.
typedef struct {
    uint32_t sender[TILE_LANES]; // its position in the fleet
    int32_t slot[TILE_LANES];    // NO_SLOT where this car has fewer links than others in its tile
    int32_t tick[TILE_LANES];    // at which the beacon was sent
    uint32_t losses[TILE_LANES]; // a bit for each tick of the latest draw
    uint32_t delivered[TILE_LANES], dropped[TILE_LANES];
    BeaconTile beacon; // the newest that arrived
} InboxTile;

// The rest of a link, with FEATURE_CHANNEL. Masks are all ones or all zeros.
#define CHANNEL_FIELDS(X)                                                                          \
    X(uint32_t, in_burst)     /* a mask */                                                         \
    X(uint32_t, cut)          /* a mask: by an outage */                                           \
    X(uint32_t, out_of_reach) /* a mask */                                                         \
    X(uint32_t, outage_drops)                                                                      \
    X(uint32_t, range_drops)                                                                       \
    X(uint32_t, burst_drops)
DEFINE_TILED(Link, link, CHANNEL_FIELDS)

enum { NOTHING = -1 };

typedef struct {
    LinkTile link;
    uint32_t overtaken[TILE_LANES]; // beacons that came after a newer one
    uint32_t falsified[TILE_LANES];
    int32_t arriving_tick[TILE_LANES]; // of the newest beacon of this control step, or NOTHING
    uint32_t lied[TILE_LANES];         // whether it is falsified
    BeaconTile arriving;
} ChannelTile;

// For a beacon on its way: the control steps that jitter adds, or NOTHING if it was lost.
typedef struct {
    int32_t steps[TILE_LANES];
} JitterTile;

enum { NEVER = -1 };

// A car's running results. Each is a function of that car's history alone.
#define GAP_SCORE_FIELDS(X)                                                                        \
    X(float, min_gap)                                                                              \
    X(float, max_closing) /* closing speed over gap: the inverse of the time to collision */       \
    X(float, peak_error)
DEFINE_TILED(GapScore, gap_score, GAP_SCORE_FIELDS)

#define STATE_SCORE_FIELDS(X)                                                                      \
    X(uint32_t, hash_a) /* the two halves of a running hash */                                     \
    X(uint32_t, hash_b)                                                                            \
    X(int32_t, broken_tick) /* the first with a non-finite state, or NEVER */                      \
    X(float, max_cross_track)
DEFINE_TILED(StateScore, state_score, STATE_SCORE_FIELDS)

typedef struct {
    StateScoreTile state;
    GapScoreTile gap;
    SumTile squared_error;
    // Over a car's links.
    uint64_t ticks_behind[TILE_LANES]; // for each step, since the held beacon was sent
    float peak_age_steps[TILE_LANES];
    uint64_t stale_steps[TILE_LANES];
    uint64_t fallback_steps[TILE_LANES]; // of the car, not of its links
} ScoreTile;
