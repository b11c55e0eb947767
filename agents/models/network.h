// A road network as the kernel sees it, and the state of the cars on one. SI units.
//
// A road is a run of waypoints, and is a lane or a connector. A car that stands on a lane is in
// nobody's way but those behind it. A connector leads through a junction from one lane to another,
// so along any way the two alternate.
#pragma once

#include "agents/models/state.h"

enum { QF_NONE = -1 };

// X(identifier, name)
#define QF_RULES(X)                                                                                \
    X(PRIORITY, priority) X(ARRIVAL, arrival) X(STOP, stop) X(LIGHTS, lights) X(NONE, none)
#define QF_RULE_ENUMERATOR(ID, name) QF_RULE_##ID,
enum { QF_RULES(QF_RULE_ENUMERATOR) };

enum { QF_NO_LIGHT, QF_GREEN, QF_AMBER, QF_RED };

// A set of roads has a bit for each, modulo 64. So it can only rule a road out.
typedef uint64_t QfRoadSet;

INLINE QfRoadSet qf_road_set(int32_t road) {
    return (QfRoadSet)(road != QF_NONE) << (road & 63);
}

typedef struct {
    QfRoadSet conflicting, forking; // of a connector: those of each kind among its foes
    int32_t first_waypoint, waypoint_count;
    int32_t first_next, next_count; // the roads that follow it
    int32_t capacity;               // of a lane: how many cars can wait on it

    // The rest is a connector's.
    int32_t junction;  // QF_NONE for a lane
    int32_t entry;     // the lane before it, or QF_NONE at the edge of the map
    int32_t first_foe; // plus the number of any connector of its junction, an index of a QfFoe
    int32_t rank;      // the lower has priority
    int32_t phase;     // of the lights, in which it has green
    float turn;        // in radians, positive to the left
    int32_t spare;     // in place of padding
} QfRoad;

enum { QF_NO_CONFLICT, QF_CROSSES, QF_MERGES };

// How one connector, "own", lies to another of its junction. Distances are of cars' centres, from
// the starts of the connectors.
typedef struct {
    float parted_m; // if both leave one lane: up to here on the other, a car is still in the way
    int32_t conflict;
    float enter_m; // from here on its own, a car may touch one on the other
    float clear_m; // and from here on the other, none can be touched
    float shift_m; // plus the other's place less its own: how far behind the other a car is
} QfFoe;

typedef struct {
    int32_t rule;
    int32_t phases, green_ticks, amber_ticks;
    Vector centre; // from the first waypoint
} QfJunction;

// Roads in order, as a part of the array `ways`. A car that roams has none.
typedef struct {
    int32_t first, count;
    int32_t is_closed;
    int32_t end; // of an open one: the waypoint of its last road at which a car arrives
} QfWay;

// What one car is to do, in every world.
typedef struct {
    QfWay way;
    int32_t leg;            // where it starts: the index in its way,
    int32_t road, waypoint; // the road, and the waypoint of that road,
    float along;            // and how far past that
    uint32_t mark;
    int32_t depart_tick;
    float speed; // that it wants
    float initial_speed;
    // Such a car starts at this pose. It has no way, and so strays from the start. Its Place stays
    // at the first waypoint of its road.
    int32_t is_placed;
    Vector centre;
    Angle heading;
} QfTrip;

enum { QF_WAITING, QF_DRIVING, QF_STRAYING, QF_ARRIVED };

// A car looks this many roads ahead, with the one that it is on. Those are its legs.
enum { QF_LEGS = 5 };

// What a car holds or asks of the junctions ahead.
typedef struct {
    int32_t legs;           // it may drive on so many, of which the last is a lane
    int32_t ticks[QF_LEGS]; // at which it was given each connector among them
    int32_t ticket;         // since when it has asked for the next, or QF_NONE
    int32_t has_room;       // beyond that, if it has a ticket
    int32_t is_ready;       // and its light is green
} QfClaim;

// All that a car shows to others at one tick. Cars read no other state of each other.
typedef struct {
    QfRoadSet claimed; // of its legs
    float reach_m;     // of its body from its centre, over the last tick
    Vector centre;     // from the first waypoint. These three are true
    Angle heading;
    float speed;
    int32_t state;
    int32_t legs[QF_LEGS];       // QF_NONE after the last
    float starts_m[QF_LEGS + 1]; // from the car's centre to the start of each, and to their end
    // The lane to which it must go on from the last that it holds, and the one after that. QF_NONE
    // where its way ends, or where it roams and has a choice.
    int32_t bound_lanes[2];
    int32_t roams;
    QfClaim claim;
    int32_t awaited;     // the car that it waits for, or QF_NONE
    int32_t stood_ticks; // on end
    uint32_t mark;       // true
    float along;

    // What it says over the radio.
    Beacon beacon;
    Vector told_centre;
    Angle told_heading;
    int32_t leader, place; // of its platoon, and in it
} QfPresence;

// A car's progress, and its running results.
typedef struct {
    int32_t state;
    QfWay way;
    int32_t leg; // the index in its way of the first of `legs`; for a car that roams, a count
    int32_t legs[QF_LEGS];
    QfClaim claim;
    int32_t ahead, awaited; // cars, or QF_NONE
    int32_t is_parted;      // from the car ahead, by a stop line
    int32_t leader;

    int32_t stood_ticks, longest_wait_ticks;
    int32_t road_ticks, platoon_ticks;
    int32_t red_lights_run;
    Sum distance;
    uint32_t beacons_low, beacons_high; // sent to it
} QfJourney;

// What each control step needs of all that. Marks here count from `first_mark`.
#define QF_COURSE_FIELDS(X)                                                                        \
    X(int32_t, world)       /* among the shard's; QF_NONE in a spare lane */                       \
    X(uint32_t, on_road)    /* a mask */                                                           \
    X(uint32_t, first_mark) /* of its first leg */                                                 \
    X(int32_t, second_mark)                                                                        \
    X(int32_t, third_mark)                                                                         \
    X(int32_t, last_mark)   /* of the third */                                                     \
    X(int32_t, first_shift) /* from a mark to its waypoint, on each of the three */                \
    X(int32_t, second_shift)                                                                       \
    X(int32_t, third_shift)                                                                        \
    X(float, wanted_speed)                                                                         \
    X(float, speed_limit)                                                                          \
    X(float, room) /* to whatever it must be readiest to stop for */                               \
    X(float, obstacle_speed)                                                                       \
    X(int32_t, place) /* in its platoon */                                                         \
    X(int32_t, ahead)                                                                              \
    X(int32_t, junction) /* the rest are as in a QfNextJunction */                                 \
    X(float, junction_distance)                                                                    \
    X(float, junction_length)                                                                      \
    X(float, junction_turn)                                                                        \
    X(int32_t, light)                                                                              \
    X(uint32_t, has_right_of_way)
DEFINE_TILED(QfCourse, qf_course, QF_COURSE_FIELDS)

// The newest beacon on a link, as its receiver makes sense of it. A car has one of these for its
// predecessor, one for its leader, and then one for each of its links.
enum { QF_PREDECESSOR, QF_LEADER, QF_FIRST_LINK };

#define QF_NEIGHBOUR_FIELDS(X)                                                                     \
    X(int32_t, sender)                                                                             \
    X(int32_t, linked_tick) /* at which the link's first beacon was sent */                        \
    X(int32_t, tick)        /* likewise the newest that arrived, or QF_NONE */                     \
    X(int32_t, leader)                                                                             \
    X(int32_t, place)                                                                              \
    X(int32_t, places)                                                                             \
    X(float, distance) /* from the receiver as it was at the start of this tick */                 \
    X(float, is_along) /* 1 if that is along the road, and 0 if it is straight */                  \
    X(float, speed)                                                                                \
    X(float, accel)                                                                                \
    X(float, command)                                                                              \
    X(uint32_t, mark)                                                                              \
    X(float, along)                                                                                \
    X(float, x) /* from the first waypoint */                                                      \
    X(float, y)                                                                                    \
    X(Angle, heading)
DEFINE_TILED(QfNeighbour, qf_neighbour, QF_NEIGHBOUR_FIELDS)

INLINE QfNeighbour qf_no_neighbour(void) {
    QfNeighbour nobody;
#define QF_ZERO(type, field) nobody.field = 0;
    QF_NEIGHBOUR_FIELDS(QF_ZERO)
    nobody.sender = nobody.tick = nobody.leader = QF_NONE;
    return nobody;
}

// The gap of a car that has none ahead, and the room of one that has nothing to stop for.
#define QF_FAR_M 1e4f

typedef struct {
    const Model *model;
    GLOBAL const QfRoad *roads;
    GLOBAL const QfFoe *foes;
    GLOBAL const QfJunction *junctions;
    GLOBAL const int32_t *ways;
    GLOBAL const QfTrip *trips;
    GLOBAL const int32_t *light_orders; // for each lane: a light that a program has set, or 0
    GLOBAL const Waypoint *waypoints;
    GLOBAL const Vector *landmarks;
} QfNetwork;

INLINE bool qf_is_on_road(int32_t state) {
    return state == QF_DRIVING || state == QF_STRAYING;
}

INLINE float qf_tick_s(const Model *model) {
    return (float)model->steps_per_tick * model->step_s;
}

// Below this a car stands: 0.01 m/s for a QCar, and 0.1 m/s for a car of full size.
INLINE float qf_standing_speed(const Model *model) {
    return 0.024f * model->length_m;
}

// By how much a car aims to stop short of a line.
INLINE float qf_stop_margin(const Model *model) {
    return 0.07f * model->length_m;
}

INLINE int32_t qf_timed_light(QfJunction junction, int32_t phase, int32_t tick) {
    const int32_t period = junction.green_ticks + junction.amber_ticks;
    if (tick / period % junction.phases != phase)
        return QF_RED;
    return tick % period < junction.green_ticks ? QF_GREEN : QF_AMBER;
}

INLINE int32_t qf_rule_at(QfNetwork network, int32_t connector) {
    return network.junctions[network.roads[connector].junction].rule;
}

// At the start of a connector.
INLINE int32_t qf_light(QfNetwork network, int32_t connector, int32_t tick) {
    GLOBAL const QfRoad *road = network.roads + connector;
    if (qf_rule_at(network, connector) != QF_RULE_LIGHTS || road->entry == QF_NONE)
        return QF_NO_LIGHT;
    const int32_t ordered = network.light_orders[road->entry];
    return ordered ? ordered : qf_timed_light(network.junctions[road->junction], road->phase, tick);
}
