// What a city's cars have done. Each is counted by the worker that has it, or had it as it arrived.

#include <math.h>
#include <sys/param.h>

#include "agents/models/score.h"
#include "base/memory.h"
#include "sim/core/city_fleet.h"

// Beacons that are on their way to a car as it arrives are lost with its links.
static void equipment_add(const QfEquipment *own, bool has_arrived, CarTotals *car,
                          FleetTotals *totals) {
    const uint64_t lost = has_arrived ? own->expected - own->delivered - own->dropped : 0;
#define COUNT_ADD(name) totals->name += own->name;
    QF_RADIO_COUNTS(COUNT_ADD)
    totals->dropped += lost;
    totals->range_drops += lost;
    totals->peak_age_steps = fmax(totals->peak_age_steps, own->peak_age_steps);
    car->fallback_steps = own->fallback_steps;
    car->error_samples = (uint64_t)own->platoon_ticks;
    car->squared_error =
        totals_fixed_point((double)own->squared_error.total - own->squared_error.excess);
    car->peak_error_m = own->peak_error_m;
}

// The report lists a car's first contact.
static void contacts_add(const QfCityCar *car, const QfCityJourney *journey, uint64_t steps,
                         FleetTotals *totals) {
    if (!journey->contacts)
        return;
    totals->collided_shared_worlds[0] = 1;
    world_list_add(&totals->collided_list, 0);
    contact_list_add(&totals->contacts,
                     (Contact){(uint64_t)journey->contact_tick * steps, 0, (uint64_t)car->id,
                               (uint64_t)journey->first_touched,
                               journey->touched_at_junction ? CONTACT_CROSSING : CONTACT_AHEAD});
}

// The report names the ring's car with the highest id, and its place.
static void gridlock_add(const CityFleet *fleet, const QfCityCar *car, const QfCityJourney *journey,
                         FleetTotals *totals) {
    const City *city = &fleet->job->city;
    if (!journey->gridlocked_cars || car->stood_ticks * fleet->job->tick_s < QF_GRIDLOCK_S)
        return;
    const QfRail rail = city->lanes[car->lane].rail;
    const Vector place =
        qf_rail_pose(city->points, rail, car->flags & QF_CAR_CROSSES ? rail.length_m : car->at_m)
            .centre;
    totals->gridlocks++;
    gridlock_list_add(
        &totals->gridlock_list,
        (Gridlock){(uint64_t)steps_until(&fleet->job->model,
                                         (Moment){fleet->shard->ticks_done - car->stood_ticks, 0}),
                   0,
                   (uint64_t)journey->gridlocked_cars,
                   1,
                   {(uint64_t)car->id},
                   city->origin.x + place.x,
                   city->origin.y + place.y});
}

void city_car_tally(const CityFleet *fleet, int32_t slot, FleetTotals *totals) {
    const ShardData *data = &fleet->shard->data;
    const QfCityCar *car = &data->fleet.city_cars[slot];
    const QfCityJourney *journey = &data->fleet.city_journeys[slot];
    const bool has_arrived = car->flags & QF_CAR_ARRIVED;
    const uint64_t steps = (uint64_t)data->model.steps_per_tick;
    const uint64_t road_steps =
        (uint64_t)((has_arrived ? journey->arrival_tick : fleet->shard->ticks_done) -
                   journey->entry_tick) *
        steps;
    CarTotals own = {.cars = 1,
                     .collisions = (uint64_t)journey->contacts,
                     .min_gap_m = car->min_gap_m,
                     .max_closing_per_s = car->max_closing};
    if (car->flags & QF_CAR_IS_EQUIPPED)
        equipment_add((const QfEquipment *)city_equipment(data, slot), has_arrived, &own, totals);
    car_totals_merge(&totals->all, &own);
    if (car->id < LISTED_POSITIONS)
        car_totals_merge(&totals->positions[car->id], &own);
    totals->fingerprint +=
        score_fingerprint((StateScore){.hash_a = car->hash_a, .hash_b = car->hash_b},
                          (Identity){.position = (uint32_t)car->id});
    totals->departed++;
    totals->arrived += has_arrived;
    totals->road_steps += road_steps;
    totals->trip_steps += has_arrived ? road_steps : 0;
    totals->distance += totals_fixed_point((double)car->passed_m + car->at_m);
    totals->longest_wait_steps =
        MAX(totals->longest_wait_steps, (uint64_t)car->longest_wait_ticks * steps);
    totals->red_lights_run += (uint64_t)journey->red_lights_run;
    totals->lane_changes += (uint64_t)journey->lane_changes;
    totals->wrong_lane_turns += (uint64_t)journey->wrong_lane_turns;
    contacts_add(car, journey, steps, totals);
    gridlock_add(fleet, car, journey, totals);
}

void city_arrival_note(CityFleet *fleet, int32_t slot) {
    const QfCityCar *car = &fleet->shard->data.fleet.city_cars[slot];
    const QfCityJourney *journey = &fleet->shard->data.fleet.city_journeys[slot];
    city_car_tally(fleet, slot, fleet->arrived);
    if (fleet->job->run.lists_trips)
        APPEND(fleet->arrivals, fleet->arrival_count) = (CityArrival){car->id,
                                                                      journey->entry_tick,
                                                                      journey->arrival_tick,
                                                                      journey->lane_changes,
                                                                      car->longest_wait_ticks,
                                                                      car->passed_m + car->at_m};
}

// Of its own trips, those that are due and have no slot.
static uint64_t unadmitted(const CityFleet *fleet) {
    const CityTrip *trips = fleet->job->city.trips;
    uint64_t count = 0;
    for (int32_t i = 0; i < fleet->full_count; i++)
        for (int32_t id = fleet->queues[fleet->full_queues[i]].held_trip;
             id != QF_NONE && id < fleet->next_trip &&
             trips[id].depart_tick + 1 < fleet->shard->ticks_done;
             id = trips[id].next)
            count++;
    return count;
}

void city_tally(const CityFleet *fleet, FleetTotals *totals) {
    const Fleet arrays = fleet->shard->data.fleet;
    *totals = *fleet->arrived;
    totals->ticks = (uint64_t)fleet->shard->ticks_done;
    totals->step_s = fleet->job->step_s;
    totals->worlds = fleet->is_first;
    totals->has_traffic = totals->has_lanes = true;
    totals->held_back = unadmitted(fleet);
    for (int32_t slot = 0; slot < fleet->used; slot++) {
        const uint32_t flags = arrays.city_cars[slot].flags;
        if (city_car_is_own(&arrays.city_cars[slot]))
            city_car_tally(fleet, slot, totals);
        else if ((flags & (QF_CAR_WAITS | QF_CAR_ENTERS)) && !(flags & QF_CAR_IS_GHOST))
            totals->held_back +=
                arrays.city_journeys[slot].departure.tick + 1 < fleet->shard->ticks_done;
    }
}
