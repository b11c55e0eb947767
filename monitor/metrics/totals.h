// What the cars did. Totals merge by integer sums, minima and maxima, so neither the order of
// merging nor the division into workers can change them.
#pragma once

#include "comms/topology/wire.h"

enum { LISTED_POSITIONS = 100, LISTED_CONTACTS = 100, LISTED_WORLDS = 20 };
enum { MAX_SHARED_WORLDS = 512 };
enum { LISTED_GRIDLOCKS = 10, LISTED_GRIDLOCKED_CARS = 32 };

__extension__ typedef unsigned __int128 WideSum;

// X(type, name, how it merges)
#define CAR_TOTALS(X)                                                                              \
    X(uint64_t, error_samples, SUM)                                                                \
    X(uint64_t, estimate_samples, SUM)                                                             \
    X(uint64_t, fixes, SUM)                                                                        \
    X(uint64_t, fallback_steps, SUM)                                                               \
    X(WideSum, squared_error, WIDE_SUM) /* these three are from totals_fixed_point */              \
    X(WideSum, squared_estimate_error, WIDE_SUM)                                                   \
    X(WideSum, squared_fix_error, WIDE_SUM)                                                        \
    X(double, min_gap_m, MIN) /* infinite if none has a car ahead */                               \
    X(double, peak_error_m, MAX)                                                                   \
    X(double, max_closing_per_s, MAX)                                                              \
    X(double, max_cross_track_m, MAX)

#define FLEET_TOTALS(X)                                                                            \
    X(uint64_t, ticks, MIN) /* that these totals cover */                                          \
    X(double, step_s, MAX)                                                                         \
    X(uint64_t, fingerprint, SUM)                                                                  \
    X(uint64_t, worlds, SUM)                                                                       \
    X(uint64_t, first_world, MAX)     /* a world's number is this plus its index */                \
    X(uint64_t, collided_worlds, SUM) /* of those that one worker has whole */                     \
    X(uint64_t, expected, SUM)        /* beacons */                                                \
    X(uint64_t, delivered, SUM)                                                                    \
    X(uint64_t, dropped, SUM)                                                                      \
    X(uint64_t, burst_drops, SUM)                                                                  \
    X(uint64_t, range_drops, SUM)                                                                  \
    X(uint64_t, outage_drops, SUM)                                                                 \
    X(uint64_t, overtaken, SUM)                                                                    \
    X(uint64_t, falsified, SUM)                                                                    \
    X(uint64_t, link_steps, SUM) /* links x control steps */                                       \
    X(uint64_t, stale_steps, SUM)                                                                  \
    X(WideSum, age_steps, WIDE_SUM)                                                                \
    X(double, peak_age_steps, MAX)                                                                 \
    X(uint64_t, has_traffic, MAX) /* and so the rest */                                            \
    X(uint64_t, departed, SUM)                                                                     \
    X(uint64_t, held_back, SUM)                                                                    \
    X(uint64_t, arrived, SUM)                                                                      \
    X(uint64_t, road_steps, SUM)                                                                   \
    X(uint64_t, trip_steps, SUM)   /* of the cars that arrived */                                  \
    X(WideSum, distance, WIDE_SUM) /* in metres, from totals_fixed_point */                        \
    X(uint64_t, longest_wait_steps, MAX)                                                           \
    X(uint64_t, red_lights_run, SUM)                                                               \
    X(uint64_t, gridlocks, SUM)                                                                    \
    X(uint64_t, has_lanes, MAX) /* as a city has */                                                \
    X(uint64_t, lane_changes, SUM)                                                                 \
    X(uint64_t, wrong_lane_turns, SUM)

#define TOTALS_MEMBER(type, name, merge) type name;

// For any set of cars; all zero for none.
typedef struct {
    uint64_t cars;
    uint64_t collisions; // which a worker may know of without owning the car
    CAR_TOTALS(TOTALS_MEMBER)
} CarTotals;

typedef enum {
    CONTACT_AHEAD,    // `vehicle` ran into `other` along the route
    CONTACT_CROSSING, // it is the later in the fleet of two that met at a crossing
    CONTACT_WALL,     // and `other` is 0
} ContactKind;

typedef struct {
    uint64_t step, world, vehicle, other, kind; // here and below, a world is given by its index
} Contact;

// The earliest, in order.
typedef struct {
    uint64_t count;
    Contact items[LISTED_CONTACTS];
} ContactList;

// Cars that have each waited for the next since `step`, and the last for the first.
typedef struct {
    uint64_t step, world, car_count, listed_count;
    uint64_t cars[LISTED_GRIDLOCKED_CARS];
    double x, y; // their mean
} Gridlock;

// The earliest, in order.
typedef struct {
    uint64_t count;
    Gridlock items[LISTED_GRIDLOCKS];
} GridlockList;

// The lowest, in order.
typedef struct {
    uint64_t count;
    uint64_t items[LISTED_WORLDS];
} WorldList;

typedef struct {
    FLEET_TOTALS(TOTALS_MEMBER)
    uint64_t collided_shared_worlds[MAX_SHARED_WORLDS / 64]; // a bit for each of the others
    CarTotals all;
    CarTotals positions[LISTED_POSITIONS];
    ContactList contacts;
    GridlockList gridlock_list;
    WorldList collided_list;
} FleetTotals;

WideSum totals_fixed_point(double value);

double totals_from_fixed_point(WideSum sum);

// The root of the mean; NaN with no samples.
double totals_rms(WideSum squares, uint64_t samples);

uint64_t totals_collided_worlds(const FleetTotals *totals);

void car_totals_merge(CarTotals *into, const CarTotals *from);

// If it is among the earliest.
void contact_list_add(ContactList *list, Contact contact);
void gridlock_list_add(GridlockList *list, Gridlock gridlock);
void world_list_add(WorldList *list, uint64_t world); // which it may have already

void fleet_totals_merge(FleetTotals *into, const FleetTotals *from);
void fleet_totals_wire(Wire *wire, FleetTotals *totals);
