// Gives slots to the trips that are about to depart. Of those that queue to enter at one place,
// only as many get one as could enter before the host looks again.

#include <math.h>

#include "sim/core/city_fleet.h"

static void equipment_begin(const Model *model, QfEquipment *own, int32_t id) {
    const int32_t links = model->network.link_count;
    QfNeighbour *neighbours = (QfNeighbour *)(own + 1);
    QfFlight *flights = (QfFlight *)(neighbours + QF_FIRST_LINK + links);
    *own = (QfEquipment){.leader = id, .ahead = QF_NONE};
    for (int32_t i = 0; i < QF_FIRST_LINK + links; i++)
        neighbours[i] = qf_no_neighbour();
    for (int32_t i = 0; i < links * model->city.flight_ticks; i++)
        flights[i] = (QfFlight){.steps = NOTHING};
}

int32_t city_trip_place(CityFleet *fleet, int32_t id, Error *error) {
    const ShardData *data = &fleet->shard->data;
    const CityTrip *trip = &fleet->job->city.trips[id];
    const QfVehicleType *type = &fleet->job->city.types[trip->type];
    const int32_t slot = city_fleet_take_slot(fleet, error);
    if (slot == QF_NONE)
        return slot;
    fleet->unsorted++;
    data->fleet.city_cars[slot] =
        (QfCityCar){.flags = QF_CAR_WAITS | (trip->is_equipped ? QF_CAR_IS_EQUIPPED : 0),
                    .id = id,
                    .type = trip->type,
                    .lane = trip->first_lane,
                    .length_m = type->length_m,
                    .stopping_s = 0.5f / type->brake,
                    .ahead = QF_NONE,
                    .leader_id = QF_NONE,
                    .min_gap_m = INFINITY,
                    .listed = QF_NONE};
    data->fleet.city_journeys[slot] = (QfCityJourney){
        .way = {.step = trip->first_step, .end_step = trip->end_step},
        .departure = {trip->depart_tick, trip->queue, fleet->queues[trip->queue].admitted++,
                      trip->first_lane, trip->lane, trip->where, trip->depart_m, trip->speed,
                      trip->may_slow},
        .speed_factor = trip->speed_factor,
        .arrival_m = trip->arrival_m,
        .chain = {id, 1},
        .next_chain = {id, 1},
        .broken_tick = NEVER};
    if (trip->is_equipped)
        equipment_begin(&data->model, (QfEquipment *)city_equipment(data, slot), id);
    return slot;
}

void city_trip_hold(CityFleet *fleet, int32_t id) {
    const CityTrip *trip = &fleet->job->city.trips[id];
    if (trip->queue == QF_NONE || !region_has(fleet->region, trip->first_lane) ||
        fleet->queues[trip->queue].held_trip != QF_NONE)
        return;
    fleet->queues[trip->queue].held_trip = id;
    fleet->full_queues[fleet->full_count++] = trip->queue;
}

// Returns whether it succeeded. The queue keeps the first trip that it has no room for.
static bool queue_serve(CityFleet *fleet, int32_t index, Error *error) {
    struct CityQueue *queue = &fleet->queues[index];
    const int32_t entered = fleet->shard->data.fleet.entered[index];
    while (queue->held_trip != QF_NONE && queue->admitted - entered < CITY_WAITING_CARS) {
        if (city_trip_place(fleet, queue->held_trip, error) == QF_NONE)
            return false;
        const int32_t next = fleet->job->city.trips[queue->held_trip].next;
        queue->held_trip = next < fleet->next_trip ? next : QF_NONE;
    }
    return true;
}

// Before the host's next look.
static bool trip_is_due(const CityFleet *fleet, int32_t id) {
    const int64_t end_tick =
        ((int64_t)fleet->shard->ticks_done / CITY_LEAP_TICKS + 1) * CITY_LEAP_TICKS;
    return id < fleet->job->model.vehicles && fleet->job->city.trips[id].depart_tick < end_tick;
}

void city_fleet_clear(CityFleet *fleet) {
    fleet->used = fleet->free_count = fleet->full_count = 0;
    fleet->activity = (CityActivity){0};
    for (int32_t queue = 0; queue < fleet->job->model.city.queue_count; queue++)
        fleet->queues[queue].held_trip = QF_NONE;
    while (trip_is_due(fleet, fleet->next_trip))
        fleet->next_trip++;
}

// A queue has admitted its trips up to the one that it holds, and all but those that wait have
// entered.
void city_queues_recount(CityFleet *fleet) {
    const Fleet arrays = fleet->shard->data.fleet;
    const CityTrip *trips = fleet->job->city.trips;
    for (int32_t queue = 0; queue < fleet->job->model.city.queue_count; queue++)
        fleet->queues[queue].admitted = 0;
    for (int32_t id = 0; id < fleet->next_trip; id++) {
        if (trips[id].queue == QF_NONE)
            continue;
        struct CityQueue *queue = &fleet->queues[trips[id].queue];
        queue->admitted += queue->held_trip == QF_NONE || id < queue->held_trip;
        arrays.entered[trips[id].queue] = queue->admitted;
    }
    for (int32_t slot = 0; slot < fleet->used; slot++)
        arrays.entered[arrays.city_journeys[slot].departure.queue] -=
            !(arrays.city_cars[slot].flags & QF_CAR_DRIVES);
}

bool city_admit(CityFleet *fleet, Error *error) {
    for (; trip_is_due(fleet, fleet->next_trip); fleet->next_trip++)
        city_trip_hold(fleet, fleet->next_trip);
    const int32_t count = fleet->full_count;
    fleet->full_count = 0;
    for (int32_t i = 0; i < count; i++) {
        const int32_t queue = fleet->full_queues[i];
        if (!queue_serve(fleet, queue, error))
            return false;
        if (fleet->queues[queue].held_trip != QF_NONE)
            fleet->full_queues[fleet->full_count++] = queue;
    }
    return true;
}
