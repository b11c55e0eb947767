// One car of a city as it looks about, and what it makes of each thing in its way.
//
// Two limits come of that. IDM's crowding gives the everyday acceleration. The room is the distance
// within which the car must be able to stop, were all others to brake as hard as they can; it is
// what keeps cars apart, and it seldom binds.
#pragma once

#include "agents/models/city.h"
#include "agents/stages/fleet.h"

// Where no inlining is wanted: for what few cars do in a tick.
#ifndef QF_SELDOM
#define QF_SELDOM static __attribute__((noinline, unused))
#endif

// What a car leaves between itself and another, or a line, when it has braked its hardest.
#define QF_LEAST_GAP_M 0.3f
#define QF_LEAST_SHORT_M 0.1f

#define QF_STANDING_SPEED 0.1f

typedef struct {
    const Model *model;
    const Fleet *fleet;
    GLOBAL QfCityCar *car;
    GLOBAL QfCityJourney *journey;
    GLOBAL const QfVehicleType *type;
    int32_t slot, tick;
    int32_t ahead; // the car before it on its lane, or QF_NONE
} QfCityDriver;

typedef struct {
    float following; // the crowding by cars ahead on its way, which a controller would answer
    float crowding;  // by all else
    float room_m;
    int32_t awaited; // the slot of the car behind whichever of those is greatest, or QF_NONE
    int32_t ahead;   // the nearest on its way
    float gap_m;
    uint32_t flags;  // that it has decided on
    int32_t touched; // the lowest id of the cars that it touches, or QF_NONE
} QfCityOutlook;

INLINE QfCityDriver qf_city_driver(const Model *model, const Fleet *fleet, int32_t slot,
                                   int32_t tick) {
    const QfCityDriver driver = {model,
                                 fleet,
                                 fleet->city_cars + slot,
                                 fleet->city_journeys + slot,
                                 fleet->vehicle_types + fleet->city_cars[slot].type,
                                 slot,
                                 tick,
                                 QF_NONE};
    return driver;
}

INLINE QfCityOutlook qf_open_road(uint32_t flags) {
    const uint32_t kept =
        QF_CAR_IS_ON_ROAD | QF_CAR_IS_EQUIPPED | QF_CAR_CROSSES | QF_CAR_IS_ON_LAST;
    const QfCityOutlook outlook = {0.0f,    0.0f,     QF_FAR_M,     QF_NONE,
                                   QF_NONE, QF_FAR_M, flags & kept, QF_NONE};
    return outlook;
}

INLINE bool qf_has_lasted(const QfCityDriver *driver, int32_t since, float time_s) {
    return since != QF_NONE && (float)(driver->tick - since) * qf_tick_s(driver->model) >= time_s;
}

INLINE bool qf_has_stood(const QfCityDriver *driver, GLOBAL const QfCityCar *car, float time_s) {
    return (float)car->stood_ticks * qf_tick_s(driver->model) >= time_s;
}

INLINE float qf_crowding(GLOBAL const QfVehicleType *type, float standstill_m, float speed,
                         float gap_m, float its_speed) {
    const float time_gap = type->headway_s + (speed - its_speed) * type->closing_s;
    const float crowding = qf_idm_crowding(standstill_m, time_gap, speed, gap_m);
    return crowding * crowding;
}

INLINE float qf_crowding_by(const Fleet *fleet, GLOBAL const QfCityCar *car,
                            GLOBAL const QfCityCar *other, float gap_m) {
    GLOBAL const QfVehicleType *type = fleet->vehicle_types + car->type;
    return qf_crowding(type, type->min_gap_m, car->speed, gap_m, other->speed);
}

// The part of its acceleration that a car would use on a free road.
INLINE float qf_free_share(GLOBAL const QfCityCar *car, GLOBAL const QfVehicleType *type) {
    const float ratio = car->speed / car->wanted_speed;
    return 1.0f -
           (type->delta == 4.0f ? (ratio * ratio) * (ratio * ratio) : power(ratio, type->delta));
}

// The other is taken to brake at least as hard, or the two could meet before either had stopped.
INLINE float qf_room_to(GLOBAL const QfCityCar *car, GLOBAL const QfCityCar *other, float gap_m) {
    return gap_m - QF_LEAST_GAP_M +
           other->speed * other->speed * at_most(other->stopping_s, car->stopping_s);
}

// With a tick in hand.
INLINE bool qf_stops_within(const Model *model, float speed, float stopping_s, float room_m) {
    return speed * (speed * stopping_s + qf_tick_s(model)) <= room_m;
}

// Visits come in no order, so every tie goes by id. Here none comes before any.
INLINE bool qf_precedes(const Fleet *fleet, int32_t slot, int32_t other) {
    return other != QF_NONE &&
           (slot == QF_NONE || fleet->city_cars[slot].id < fleet->city_cars[other].id);
}

INLINE void qf_note_awaited(const QfCityDriver *driver, QfCityOutlook *outlook, float crowding,
                            int32_t slot) {
    const float most = at_least(outlook->following, outlook->crowding);
    if (crowding > most || (crowding == most && qf_precedes(driver->fleet, slot, outlook->awaited)))
        outlook->awaited = slot;
}

INLINE void qf_crowd(const QfCityDriver *driver, QfCityOutlook *outlook, float crowding,
                     int32_t slot) {
    qf_note_awaited(driver, outlook, crowding, slot);
    outlook->crowding = at_least(crowding, outlook->crowding);
}

INLINE void qf_keep_within(QfCityOutlook *outlook, float room_m) {
    outlook->room_m = at_most(room_m, outlook->room_m);
}

// A car on its own way, of whose gap it can use only so much.
INLINE void qf_follow_within(const QfCityDriver *driver, QfCityOutlook *outlook, int32_t slot,
                             float gap_m, float usable_m) {
    GLOBAL const QfCityCar *other = driver->fleet->city_cars + slot;
    const float crowding = qf_crowding(driver->type, driver->type->min_gap_m, driver->car->speed,
                                       usable_m, other->speed);
    qf_keep_within(outlook, qf_room_to(driver->car, other, usable_m));
    if (gap_m < outlook->gap_m ||
        (gap_m == outlook->gap_m && qf_precedes(driver->fleet, slot, outlook->ahead))) {
        outlook->ahead = slot;
        outlook->gap_m = gap_m;
    }
    qf_note_awaited(driver, outlook, crowding, slot);
    outlook->following = at_least(crowding, outlook->following);
}

INLINE void qf_follow_car(const QfCityDriver *driver, QfCityOutlook *outlook, int32_t slot,
                          float gap_m) {
    qf_follow_within(driver, outlook, slot, gap_m, gap_m);
}

// Of a place at which the car must stop, `short_m` before it.
INLINE float qf_crowding_at(const QfCityDriver *driver, float distance_m, float short_m) {
    return qf_crowding(driver->type, short_m, driver->car->speed, distance_m, 0.0f);
}

INLINE float qf_wanted_on(const QfCityDriver *driver, float speed_limit) {
    return at_most(speed_limit * driver->journey->speed_factor, driver->type->max_speed);
}

INLINE GLOBAL int32_t *qf_first_visit(const Model *model, const Fleet *fleet, int32_t junction,
                                      int32_t tick) {
    return fleet->first_visits + (tick & 1) * model->city.junction_count + junction;
}

// Those of other cars. `visit` points to each in turn.
#define QF_EACH_VISIT(visit, driver, junction)                                                     \
    for (int32_t qf_at =                                                                           \
             *qf_first_visit((driver)->model, (driver)->fleet, junction, (driver)->tick);          \
         qf_at != QF_NONE; qf_at = visit->next)                                                    \
        if ((visit = (driver)->fleet->visits + qf_at)->slot != (driver)->slot)

INLINE GLOBAL int32_t *qf_places_of(const Fleet *fleet, int32_t lane) {
    return fleet->lane_places + fleet->lanes[lane].first_place;
}

// The slot of the hindmost car that is wholly on a lane, or QF_NONE.
INLINE int32_t qf_last_on(const Fleet *fleet, int32_t lane) {
    GLOBAL const int32_t *places = qf_places_of(fleet, lane);
    for (int32_t i = fleet->lane_lists[lane].count - 1; i >= 0; i--)
        if (fleet->city_cars[places[i]].at_m >= fleet->city_cars[places[i]].length_m)
            return places[i];
    return QF_NONE;
}

INLINE float qf_tail_m(GLOBAL const QfCityCar *car) {
    return car->at_m - car->length_m;
}

// Where the light of a connector is in its cycle, and for how many more ticks it stays so.
INLINE QfLightRun qf_light_at(const Fleet *fleet, GLOBAL const QfConnector *connector,
                              int32_t tick) {
    GLOBAL const QfLightRun *run = fleet->light_runs + connector->light;
    const int32_t phase =
        (int32_t)(((uint32_t)tick + (uint32_t)run->rule) % (uint32_t)run->end_tick);
    do
        run++;
    while (run->end_tick <= phase);
    const QfLightRun left = {run->end_tick - phase, run->rule};
    return left;
}

INLINE int32_t qf_rule_of(const Fleet *fleet, GLOBAL const QfConnector *connector, int32_t tick) {
    const int32_t lit =
        connector->light == QF_NONE ? QF_GO : qf_light_at(fleet, connector, tick).rule;
    return lit > connector->rule ? lit : connector->rule;
}
