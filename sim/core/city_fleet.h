// The cars of a city, or of one region of it, as the host keeps them. Cars come and go, so the host
// gives each a slot shortly before it departs, and takes it back when it has arrived.
#pragma once

#include "monitor/metrics/totals.h"
#include "sim/city/regions.h"
#include "sim/core/job.h"

// The host looks at the cars at every multiple of this many ticks, and may do so at any other.
enum { CITY_LEAP_TICKS = 16 };

// Whether any car was left, and whether any moved, with a bit for each of the latest such looks.
// Workers pass these on to each other, so all agree on the older bits.
typedef struct {
    uint32_t has_cars, has_motion;
} CityActivity;

// A trip that has ended.
typedef struct {
    int32_t id, entry_tick, tick;
    int32_t lane_changes, longest_wait_ticks;
    float distance_m;
} CityArrival;

typedef struct {
    const Job *job;
    Shard *shard;
    Region region;
    bool is_first; // of the workers

    int32_t used;     // slots, of which some are free
    int32_t unsorted; // cars that have been admitted since those were put in order
    int32_t *free_slots;
    int32_t free_count;
    bool has_new; // cars, which the kernel has yet to show
    bool is_pushed;

    int32_t next_trip;
    struct CityQueue {
        int32_t admitted;
        int32_t held_trip; // the first that is due and has no slot, or QF_NONE
    } * queues;
    int32_t *full_queues; // those that hold one
    int32_t full_count;

    const bool *shared_lanes; // whose cars other workers need, or NULL
    int32_t *shared_slots;    // of those cars
    int32_t shared_count;

    int32_t driving; // its own cars on the road
    uint64_t steps;  // that they have taken and nobody has yet been told of
    FleetTotals *arrived;
    CityArrival *arrivals; // likewise, in no order, if the job lists trips
    size_t arrival_count;
    CityActivity activity;
    int32_t motion_tick;
    bool has_ended; // since the city is empty or stands still, if the job ends then

    void (*on_stepped)(void *watcher); // if set, called after the kernel, before any slot changes
    void *watcher;
} CityFleet;

// The shard gets the city's tables, and no cars. Free the fleet whether or not this succeeds.
bool city_fleet_make(CityFleet *fleet, const Job *job, int32_t worker, Shard *shard, Error *error);
void city_fleet_free(CityFleet *fleet);

// No further than the next multiple of CITY_LEAP_TICKS. Afterwards the host's copy of the cars is
// current, and may be changed.
bool city_fleet_advance(CityFleet *fleet, int32_t ticks, Error *error);

// For a car that the host is to fill in, and that the kernel will then show. QF_NONE if there is
// none.
int32_t city_fleet_take_slot(CityFleet *fleet, Error *error);

// To go on from the shard's tick: clear it, put in its cars and held trips, and then resume.
void city_fleet_clear(CityFleet *fleet);
int32_t city_trip_place(CityFleet *fleet, int32_t id, Error *error); // its slot, or QF_NONE
void city_trip_hold(CityFleet *fleet, int32_t id); // unless it is another region's
bool city_fleet_resume(CityFleet *fleet, Error *error);

static inline bool city_car_is_own(const QfCityCar *car) {
    return (car->flags & QF_CAR_DRIVES) && !(car->flags & QF_CAR_IS_GHOST);
}

static inline uint64_t *city_equipment(const ShardData *data, int32_t slot) {
    return data->fleet.equipment + (size_t)slot * (size_t)data->model.city.equipment_words;
}

// The parts of city_fleet_advance, each in a file of its own.
bool city_admit(CityFleet *fleet, Error *error); // the trips that are due before the next look
void city_queues_recount(CityFleet *fleet);
void city_slots_sort(CityFleet *fleet);
void city_arrival_note(CityFleet *fleet, int32_t slot);
void city_car_tally(const CityFleet *fleet, int32_t slot, FleetTotals *totals);

void city_tally(const CityFleet *fleet, FleetTotals *totals);
