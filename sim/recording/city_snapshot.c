#include "sim/recording/city_snapshot.h"

#include <stdlib.h>
#include <string.h>

#include "agents/city/contacts.h"
#include "base/memory.h"

_Static_assert(offsetof(CityView, view) + sizeof(CarView) == sizeof(CityView),
               "a view's links lie right after it");

typedef struct CitySighting {
    CityView before;
    int32_t slot;
} CitySighting;

size_t city_snapshot_car_bytes(const Job *job) {
    return offsetof(CityView, view) + car_view_size(job->run.recorded_links);
}

static QfCityDriver driver_of(const CityFleet *fleet, int32_t slot) {
    const ShardData *data = &fleet->shard->data;
    return qf_city_driver(&data->model, &data->fleet, slot, fleet->shard->ticks_done);
}

static const QfEquipment *equipment_of(const CityFleet *fleet, int32_t slot) {
    return (const QfEquipment *)city_equipment(&fleet->shard->data, slot);
}

static CitySighting sighting_of(const CityFleet *fleet, int32_t slot) {
    const QfCityDriver driver = driver_of(fleet, slot);
    const QfCityCar *car = driver.car;
    const float lane_m =
        car->flags & QF_CAR_CROSSES ? fleet->job->city.lanes[car->lane].rail.length_m : 0;
    CitySighting seen = {{car->id, car->lane, .at_m = lane_m + car->at_m}, .slot = slot};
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
        own->view.range.gap = car->leader_id == QF_NONE ? NAN : car->gap_m;
        own->view.platoon_place = is_equipped ? equipment_of(fleet, seen->slot)->place : 0;
        links_take(fleet, seen->slot, is_equipped, (HeldBeacon *)(own + 1));
        snapshot->batch_bytes += city_snapshot_car_bytes(fleet->job);
    }
}

static int sighting_compare(const void *first, const void *second) {
    return ((const CitySighting *)first)->before.id - ((const CitySighting *)second)->before.id;
}

void city_snapshot_begin(CitySnapshot *snapshot, CityFleet *fleet) {
    const QfCityCar *cars = fleet->shard->data.fleet.city_cars;
    if ((size_t)fleet->used >= snapshot->capacity) {
        city_snapshot_free(snapshot);
        snapshot->capacity = 2 * (size_t)fleet->used + 1;
        snapshot->sightings = memory_allocate(snapshot->capacity, sizeof(CitySighting));
        snapshot->batch = memory_allocate(snapshot->capacity, city_snapshot_car_bytes(fleet->job));
    }
    snapshot->fleet = fleet;
    snapshot->sighting_count = snapshot->batch_bytes = 0;
    for (int32_t slot = 0; slot < fleet->used; slot++)
        if ((cars[slot].flags & QF_CAR_IS_ON_ROAD) && !(cars[slot].flags & QF_CAR_IS_GHOST))
            snapshot->sightings[snapshot->sighting_count++] = sighting_of(fleet, slot);
    qsort(snapshot->sightings, snapshot->sighting_count, sizeof(CitySighting), sighting_compare);
    fleet->on_stepped = snapshot_complete;
    fleet->watcher = snapshot;
}

void city_snapshot_free(CitySnapshot *snapshot) {
    free(snapshot->sightings);
    free(snapshot->batch);
}
