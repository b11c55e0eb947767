#include "sim/recording/city_snapshot.h"

#include <stdlib.h>
#include <string.h>

#include "agents/city/contacts.h"
#include "base/memory.h"
#include "base/search.h"

_Static_assert(offsetof(CityView, view) + sizeof(CarView) == sizeof(CityView),
               "a view's links lie right after it");

// The lanes of a car's way, and how far beyond its front each starts.
typedef struct {
    int32_t count;
    int32_t lanes[QF_CITY_CONNECTORS + 1];
    float starts_m[QF_CITY_CONNECTORS + 1];
} WayLanes;

typedef struct CitySighting {
    CityView before;
    int32_t slot;
    WayLanes way;
} CitySighting;

size_t city_snapshot_car_bytes(const Job *job) {
    return offsetof(CityView, view) + car_view_size(job->run.recorded_links);
}

static QfCityDriver driver_of(const CityFleet *fleet, int32_t slot) {
    const ShardData *data = &fleet->shard->data;
    return qf_city_driver(&data->model, &data->fleet, slot, fleet->shard->ticks_done);
}

static WayLanes way_lanes(const QfCityDriver *driver) {
    const QfCityLegs *way = &driver->journey->way;
    WayLanes lanes = {0};
    float start_m = -driver->car->at_m;
    for (int32_t leg = 0; leg < way->front; leg++)
        start_m -= qf_rail_of(driver, leg)->length_m;
    for (int32_t leg = 0; leg < way->count; start_m += qf_rail_of(driver, leg++)->length_m) {
        if (leg & 1)
            continue;
        lanes.lanes[lanes.count] = way->legs[leg];
        lanes.starts_m[lanes.count++] = start_m;
    }
    return lanes;
}

static const QfEquipment *equipment_of(const CityFleet *fleet, int32_t slot) {
    return (const QfEquipment *)city_equipment(&fleet->shard->data, slot);
}

// Another worker's car comes with its journey only while it holds a connector.
static CitySighting sighting_of(const CityFleet *fleet, int32_t slot) {
    const QfCityDriver driver = driver_of(fleet, slot);
    const QfCityCar *car = driver.car;
    const float lane_m =
        car->flags & QF_CAR_CROSSES ? fleet->job->city.lanes[car->lane].rail.length_m : 0;
    CitySighting seen = {{car->id, car->lane, .at_m = lane_m + car->at_m}, .slot = slot};
    seen.way = car->flags & QF_CAR_HOLDS ? way_lanes(&driver)
                                         : (WayLanes){1, {car->lane}, {-seen.before.at_m}};
    if (car->flags & QF_CAR_IS_GHOST)
        return seen;
    const QfRailPoint pose = qf_city_pose(&driver);
    CarView *view = &seen.before.view;
    seen.before.travelled_m = car->flags & QF_CAR_DRIVES ? car->passed_m + car->at_m : 0;
    seen.before.centre = pose.centre;
    view->body = (Body){.heading = pose.heading, .speed = car->speed, .accel = car->accel};
    if (car->flags & QF_CAR_IS_EQUIPPED) {
        view->command.accel = equipment_of(fleet, slot)->command;
        view->wariness = equipment_of(fleet, slot)->wariness;
    }
    return seen;
}

// From one front to the other, by a lane that both ways have; NaN if there is none. Round a block,
// the other may also be coming to a lane of this car's, which would put it far behind.
static float lead_m(const WayLanes *own, const WayLanes *other) {
    for (int32_t k = 0; k < other->count; k++)
        for (int32_t i = 0; i < own->count; i++)
            if (own->lanes[i] == other->lanes[k] &&
                (own->starts_m[i] > 0 || other->starts_m[k] <= 0))
                return own->starts_m[i] - other->starts_m[k];
    return NAN;
}

// The kernel keeps no true gap. A car may have looked further in this tick than its way went
// before.
static float gap_m(const CitySnapshot *snapshot, const CitySighting *own) {
    const QfCityDriver driver = driver_of(snapshot->fleet, own->slot);
    const QfCityCar *car = driver.car;
    const City *city = &snapshot->fleet->job->city;
    if (car->leader_id == QF_NONE)
        return NAN;
    const CitySighting *ahead = &snapshot->sightings[search_rank(
        snapshot->sightings, (int32_t)snapshot->sighting_count, sizeof *own, car->leader_id)];
    float lead = lead_m(&own->way, &ahead->way);
    if (isnan(lead)) {
        const WayLanes later = way_lanes(&driver);
        lead = lead_m(&later, &ahead->way) + (car->passed_m + car->at_m - own->before.travelled_m);
    }
    return lead - city->types[city->trips[car->leader_id].type].length_m;
}

static void links_take(const CityFleet *fleet, int32_t slot, bool is_equipped, HeldBeacon *links) {
    for (int32_t link = 0; link < fleet->job->run.recorded_links; link++)
        links[link] = held_beacon_of(
            is_equipped
                ? ((const QfNeighbour *)(equipment_of(fleet, slot) + 1))[QF_FIRST_LINK + link]
                : (QfNeighbour){.tick = QF_NONE});
}

static void snapshot_complete(void *owner) {
    CitySnapshot *snapshot = owner;
    const CityFleet *fleet = snapshot->fleet;
    for (size_t i = 0; i < snapshot->sighting_count; i++) {
        const CitySighting *seen = &snapshot->sightings[i];
        const QfCityCar *car = &fleet->shard->data.fleet.city_cars[seen->slot];
        const bool is_equipped = car->flags & QF_CAR_IS_EQUIPPED;
        if (!(car->flags & (QF_CAR_DRIVES | QF_CAR_ARRIVED)))
            continue;
        CityView *own = (CityView *)(snapshot->batch + snapshot->batch_bytes);
        *own = seen->before;
        own->view.ahead = car->leader_id;
        own->view.range.gap = gap_m(snapshot, seen);
        own->view.platoon_place = is_equipped ? equipment_of(fleet, seen->slot)->place : 0;
        links_take(fleet, seen->slot, is_equipped, (HeldBeacon *)(own + 1));
        snapshot->batch_bytes += city_snapshot_car_bytes(fleet->job);
    }
}

static int sighting_compare(const void *first, const void *second) {
    return ((const CitySighting *)first)->before.id - ((const CitySighting *)second)->before.id;
}

void city_snapshot_begin(CitySnapshot *snapshot, CityFleet *fleet) {
    if ((size_t)fleet->used >= snapshot->capacity) {
        city_snapshot_free(snapshot);
        snapshot->capacity = 2 * (size_t)fleet->used + 1;
        snapshot->sightings = memory_allocate(snapshot->capacity, sizeof(CitySighting));
        snapshot->batch = memory_allocate(snapshot->capacity, city_snapshot_car_bytes(fleet->job));
    }
    snapshot->fleet = fleet;
    snapshot->sighting_count = snapshot->batch_bytes = 0;
    for (int32_t slot = 0; slot < fleet->used; slot++)
        if (fleet->shard->data.fleet.city_cars[slot].flags & QF_CAR_IS_ON_ROAD)
            snapshot->sightings[snapshot->sighting_count++] = sighting_of(fleet, slot);
    qsort(snapshot->sightings, snapshot->sighting_count, sizeof(CitySighting), sighting_compare);
    fleet->on_stepped = snapshot_complete;
    fleet->watcher = snapshot;
}

void city_snapshot_free(CitySnapshot *snapshot) {
    free(snapshot->sightings);
    free(snapshot->batch);
}
