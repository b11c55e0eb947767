// A city as the kernel sees it, and the state of its cars. SI units.
//
// As on any network, lanes and connectors alternate along a car's way. Here they are rails: a car
// has only a distance along one, which is that of its front bumper, and nothing steers.
#pragma once

#include "agents/models/network.h"

// The pose of a body whose centre is at `at_m`. Between two of these it changes evenly.
typedef struct QfRailPoint {
    float at_m;
    Vector centre; // from the network's origin
    Angle heading;
} QfRailPoint;

typedef struct {
    float length_m, speed;
    uint32_t classes; // of the vehicles that may use it
    float width_m;    // of the widest body on it
    int32_t first_point, point_count;
} QfRail;

typedef struct QfCityLane {
    QfRail rail;
    float clear_m, stop_m; // a body between these is out of the way of both junctions
    int32_t start_junction, end_junction;
    int32_t edge;                   // its place in the files
    int32_t number, lane_count;     // it is `number` of the edge's lanes, from the kerb
    int32_t first_next, next_count; // the connectors that leave it
    int32_t first_place;            // of its list; the next lane's places follow
} QfCityLane;

// What a car must do at a line, from the least strict. The last two come only from lights.
enum { QF_GO, QF_GIVE_WAY, QF_STOP, QF_ALL_STOP, QF_STOP_FOR_AMBER, QF_STOP_FOR_RED };

enum {
    QF_IS_MAKESHIFT = 1, // the files have no such connection: it is for a car in the wrong lane
    QF_IS_THROUGH = 2,   // every connector that conflicts with it gives way to it
    QF_IS_AWAITED = 4,   // some connector gives way to it
    QF_FROM_ROUNDABOUT = 8,
    QF_TO_ROUNDABOUT = 16,
};

typedef struct QfConnector {
    QfRail rail;
    int32_t entry, exit; // lanes
    int32_t turn;        // as in a route's steps
    uint32_t flags;
    int32_t junction, number; // within that
    int32_t first_foe;        // plus the number of any connector of its junction
    int32_t rule;             // unless it has a light
    int32_t light;            // its first QfLightRun, or QF_NONE
    float wait_m;             // where a car that gives way may wait inside, or QF_FAR_M
    float visibility_m;       // before its line, from where such a car may ask to pass
    int32_t given_junction;   // its junction's place in the files
    float bend;               // in radians, positive to the left
} QfConnector;

// A light is a row of these. The first holds the ticks of its cycle, and in place of a rule, how
// far into that it is at tick 0.
typedef struct QfLightRun {
    int32_t end_tick, rule;
} QfLightRun;

enum { QF_FORKS = QF_MERGES + 1 }; // both leave one lane, or they are one connector

// How one connector, "own", lies to another of its junction. Distances are from their starts.
typedef struct QfCityFoe {
    float enter_m; // until its front is here, a car on its own touches none on the other
    float clear_m; // nor once the other's tail is here
    float shift_m; // nor while its front is short of the other's tail plus this
    unsigned short conflict, gives_way;
} QfCityFoe;

typedef struct QfVehicleType {
    float length_m, width_m, min_gap_m;
    float pad_m; // by which it is shorter at each end than the bodies that junctions are made for
    float accel, decel, brake, max_speed;
    float headway_s, delta, closing_s; // of IDM; the last is 1 / (2 sqrt(accel decel))
    uint32_t classes;
    int32_t pitch_cm; // what it takes up in a queue
} QfVehicleType;

// The cars whose fronts are on a lane, foremost first, in its part of `lane_places`. After the last
// lane's comes a list whose count is of the cars that found no place.
typedef struct QfLaneList {
    int32_t count, pitch_cm;
    int32_t newcomer; // the first that has yet to be put in, or QF_NONE
    int32_t is_changed;
    int32_t signal_tick; // the latest at which a car beside it asked to be let in
    int32_t tail_tick;   // and at which a car that had left it was still near its end
} QfLaneList;

enum {
    QF_HAS_CLAIM = 1,    // on the whole connector
    QF_WAITS_INSIDE = 2, // on its part up to `wait_m`
    QF_GOES_ON = 4,      // it will not have to wait on the lane beyond
    QF_HAS_TICKET = 8,
};

// What a car shows at one connector that it is on, holds, or is coming to. A junction's visits are
// a list in no order.
typedef struct QfVisit {
    int32_t next, slot;
    int32_t connector, number;
    float at_m;   // negative before the connector
    int32_t tick; // of its claim, or else of its ticket
    uint32_t flags;
} QfVisit;

// A car's flags. A slot without any is free.
enum {
    QF_CAR_WAITS = 1 << 0,  // to depart
    QF_CAR_ENTERS = 1 << 1, // it stands in its lane for a tick, to see who else has come in
    QF_CAR_DRIVES = 1 << 2,
    QF_CAR_ARRIVED = 1 << 3,
    QF_CAR_IS_GHOST = 1 << 4, // another worker's, for one tick
    QF_CAR_IS_NEW = 1 << 5,   // in its slot, and yet to be shown
    QF_CAR_IS_EQUIPPED = 1 << 6,
    QF_CAR_CROSSES = 1 << 7,     // its front is on the connector after its lane
    QF_CAR_IS_ON_LAST = 1 << 8,  // lane of its route
    QF_CAR_HOLDS = 1 << 9,       // a connector
    QF_CAR_ASKS = 1 << 10,       // for the next, and waits for no light and no room
    QF_CAR_GOES_ON = 1 << 11,    // it will not wait at the end of its lane
    QF_CAR_SIGNALS = 1 << 12,    // towards `side`
    QF_CAR_HAS_MOVED = 1 << 13,  // to another lane in this tick
    QF_CAR_MAY_PASS = 1 << 14,   // through the car ahead, so that its lane needs sorting
    QF_CAR_HAS_LOOKED = 1 << 15, // past its lane, and so is likely to again
    QF_CAR_IS_ON_ROAD = QF_CAR_ENTERS | QF_CAR_DRIVES,
};

enum { QF_LISTED = -2 };

// All that most cars need in most ticks. Others read it while a car looks, so it then writes only
// the second part, which is its own.
typedef struct QfCityCar {
    uint32_t flags;
    int32_t id, type, lane;
    float at_m, speed, accel, length_m;
    float stopping_s; // times its speed squared, the distance in which it can stop
    float wanted_speed;
    float passed_m; // plus `at_m`, how far it has come
    int32_t ahead;  // the slot of the car before it in its lane's list, or QF_NONE
    int32_t side;   // to which its route needs it to change: -1, 0 or 1
    int32_t stood_ticks;

    uint32_t decided;  // its flags for the next tick
    float crowding;    // the square of IDM's, for whatever crowds it most
    float room_m;      // within which it must be able to stop
    float line_m;      // at the end of its lane
    float end_m;       // of its lane or connector, or of its trip
    float change_m;    // from here on it tries to change to `side`
    float free_m[2];   // up to here it may choose to change to the right, and to the left
    float gap_m;       // to the car ahead on its way
    int32_t leader_id; // of that car; these two are for the recording
    uint32_t hash_a, hash_b;
    int32_t longest_wait_ticks;
    float min_gap_m, max_closing;
    int32_t listed;       // the lane whose list has this slot, or QF_NONE
    int32_t newcomer;     // the next to that list, or QF_LISTED
    int32_t counted_tick; // the host's: up to which its steps have been counted
} QfCityCar;

enum { QF_CITY_CONNECTORS = 8, QF_CITY_LEGS = 2 * QF_CITY_CONNECTORS + 1 };

// The lanes and connectors from a car's tail to as far as it has looked. Even legs are lanes.
typedef struct {
    int32_t count, front;   // the leg that its front is on
    int32_t held;           // the last lane that it may drive on
    int32_t waits_inside;   // the connector after that
    int32_t unconfirmed;    // `held` as it was before a claim of the last tick, or QF_NONE
    int32_t ticket;         // since when it has waited at its line, or QF_NONE
    int32_t step, end_step; // of its route: from the first leg, and past the last
    int32_t legs[QF_CITY_LEGS];
    int32_t ticks[QF_CITY_CONNECTORS]; // of its claims
} QfCityLegs;

// In place of a lane's number.
enum { QF_FIRST_LANE = -1, QF_FREEST_LANE = -2, QF_BEST_LANE = -3 };
enum { QF_AT_GIVEN, QF_AT_LAST, QF_AT_ANY };

typedef struct {
    int32_t tick;        // from which it tries
    int32_t queue, turn; // it waits until so many have entered from that
    int32_t first_lane, lane, where;
    float at_m, speed;
    int32_t may_slow;
} QfDeparture;

// Longer than any wait for which the rules have an end, but for a light or a gap in traffic.
#define QF_GRIDLOCK_S 20.0f

// The highest id on a chain of cars that wait for each other, and how many cars on it is.
typedef struct {
    int32_t id, cars;
} QfWaitChain;

// The rest of a car.
typedef struct QfCityJourney {
    float speed_factor; // on each speed limit
    QfCityLegs way;
    QfDeparture departure;
    float arrival_m;
    float dead_end_m;  // along its lane: where that stops serving its route
    int32_t calm_tick; // before which it does not choose to change lanes
    int32_t entry_tick, arrival_tick;
    int32_t lane_changes, wrong_lane_turns, red_lights_run;
    int32_t contacts, touched;                                // the id of the last
    int32_t first_touched, contact_tick, touched_at_junction; // of the first
    QfWaitChain chain, next_chain;
    int32_t gridlocked_cars; // if it has the highest id in a ring of them
    int32_t broken_tick;     // as a StateScore's
    int32_t spare[2];        // so that each begins a line of the cache
} QfCityJourney;

#ifndef __OPENCL_VERSION__
_Static_assert(sizeof(QfCityCar) == 128 && sizeof(QfCityJourney) == 256,
               "whole lines of the cache");
#endif

enum { QF_CITY_LINKS = 16 };

#define QF_RADIO_COUNTS(X)                                                                         \
    X(expected)                                                                                    \
    X(delivered)                                                                                   \
    X(dropped)                                                                                     \
    X(burst_drops)                                                                                 \
    X(range_drops)                                                                                 \
    X(outage_drops) X(overtaken) X(falsified) X(link_steps) X(stale_steps) X(age_steps)
#define QF_COUNT_MEMBER(name) uint64_t name;

// What an equipped car has besides. After it come its QfNeighbours, and then for each link a ring
// of QfFlights.
typedef struct {
    QF_RADIO_COUNTS(QF_COUNT_MEMBER)
    uint64_t fallback_steps;
    float command;
    int32_t leader, place;
    QfRailPoint pose; // only for a controller file. Others read these four
    float drive;
    Wariness wariness;
    int32_t ahead; // its id, or QF_NONE
    Range range;
    uint32_t bursts; // a bit for each link
    float memory[MEMORY_FLOATS];
    Sum squared_error;
    int32_t platoon_ticks;
    float peak_error_m, peak_age_steps;
    int32_t spare; // in place of padding
} QfEquipment;

// A beacon on its way. Its `along` is how far the receiver will have come when it gets there.
typedef struct {
    int32_t steps; // from its sending to its arrival, or NOTHING
    Beacon beacon;
    int32_t leader, place;
    Vector centre;
    Angle heading;
} QfFlight;

INLINE QfRailPoint qf_rail_pose(GLOBAL const QfRailPoint *points, QfRail rail, float at_m) {
    int32_t low = rail.first_point;
    for (int32_t high = low + rail.point_count - 1; high - low > 1;) {
        const int32_t middle = low + (high - low) / 2;
        if (points[middle].at_m <= at_m)
            low = middle;
        else
            high = middle;
    }
    const QfRailPoint from = points[low];
    const QfRailPoint to = points[low + 1];
    const float share = within((at_m - from.at_m) / (to.at_m - from.at_m), 0.0f, 1.0f);
    const float turn = angle_to_radians(to.heading - from.heading) * share;
    const QfRailPoint pose = {at_m,
                              {from.centre.x + share * (to.centre.x - from.centre.x),
                               from.centre.y + share * (to.centre.y - from.centre.y)},
                              from.heading + 2 * angle_from_radians(0.5f * turn)};
    return pose;
}

// One rigid part of a body.
typedef struct {
    Vector centre, direction;
    float half_length_m, half_width_m;
} QfBodyPart;

// Whether a side of `a` has all of `b` beyond it.
INLINE bool qf_part_excludes(QfBodyPart a, QfBodyPart b) {
    const Vector offset = {b.centre.x - a.centre.x, b.centre.y - a.centre.y};
    const float cosine = magnitude(a.direction.x * b.direction.x + a.direction.y * b.direction.y);
    const float sine = magnitude(a.direction.x * b.direction.y - a.direction.y * b.direction.x);
    return magnitude(offset.x * a.direction.x + offset.y * a.direction.y) >
               a.half_length_m + b.half_length_m * cosine + b.half_width_m * sine ||
           magnitude(offset.y * a.direction.x - offset.x * a.direction.y) >
               a.half_width_m + b.half_width_m * cosine + b.half_length_m * sine;
}

INLINE bool qf_parts_touch(QfBodyPart a, QfBodyPart b) {
    return !qf_part_excludes(a, b) && !qf_part_excludes(b, a);
}

// How far ahead a car looks for a junction.
INLINE float qf_sight_m(float speed, float decel, float longest_m) {
    return speed * (4.5f + 0.5f * speed / decel) + 15.0f + longest_m;
}

// Whether a car can stand on a lane, out of the way of both junctions.
INLINE bool qf_lane_holds(GLOBAL const QfCityLane *lane, GLOBAL const QfVehicleType *type) {
    return lane->stop_m - lane->clear_m >= type->length_m + 2.0f * type->pad_m + 1.25f;
}
