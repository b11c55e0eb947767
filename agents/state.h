// Everything that changes: each list of fields is declared once and expands to one car's struct and
// to its tile. SI units.
#pragma once

#include "agents/model.h"

enum { NO_SLOT = -1 };

#define IDENTITY_FIELDS(X)                                                                         \
    X(uint32_t, world)                                                                             \
    X(uint32_t, position)  /* in the fleet; 0 leads */                                             \
    X(int32_t, ahead_slot) /* of the car in front, or NO_SLOT */
DEFINE_TILED(Identity, identity, IDENTITY_FIELDS)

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

typedef struct {
    IdentityTile identity;
    PlaceTile place;
    BodyTile body;
    RangeTile range;
    CommandTile command;
} CarTile;

// What a car says of itself over the radio.
#define BEACON_FIELDS(X)                                                                           \
    X(uint32_t, mark)                                                                              \
    X(float, along)                                                                                \
    X(float, speed)                                                                                \
    X(float, accel)                                                                                \
    X(float, command)
DEFINE_TILED(Beacon, beacon, BEACON_FIELDS)

// All that other cars can learn of a car at one tick. Each car has a slot in an array of these,
// as has each car of another worker that is needed here.
typedef struct {
    Beacon beacon;
    uint32_t true_mark; // these three are what a range sensor behind it sees
    float true_along, true_speed;
} Signal;

// One radio link for each lane of a CarTile. A car's first link is to its predecessor, if it hears
// that car at all.
typedef struct {
    uint32_t sender[TILE_LANES]; // its position in the fleet
    int32_t slot[TILE_LANES];    // NO_SLOT where this car has fewer links than others in its tile
    int32_t tick[TILE_LANES];    // at which the beacon was sent
    BeaconTile beacon;           // the newest that arrived
} InboxTile;

enum { STILL_FINITE = -1 };

// A car's running results. Each is a function of that car's history alone.
#define SCORE_FIELDS(X)                                                                            \
    X(uint64_t, hash)                                                                              \
    X(uint64_t, delivered)                                                                         \
    X(uint64_t, dropped)                                                                           \
    X(uint32_t, collisions)                                                                        \
    X(uint32_t, touching)                                                                          \
    X(int32_t, broken_tick) /* the first with a non-finite state, or STILL_FINITE */               \
    X(float, min_gap)                                                                              \
    X(float, gap_error)                                                                            \
    X(float, squared_error)       /* a compensated sum... */                                       \
    X(float, squared_error_extra) /* ...and by how much it is too large */                         \
    X(float, max_cross_track)
DEFINE_TILED(Score, score, SCORE_FIELDS)
