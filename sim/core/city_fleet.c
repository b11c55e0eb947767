#include "sim/core/city_fleet.h"

#include <stdlib.h>

#include "base/memory.h"

enum { SORT_TICKS = 16 * CITY_LEAP_TICKS };
#define LONGEST_STANDSTILL_S 600.0

static bool tables_fill(const Job *job, ShardData *data, Error *error) {
    const City *city = &job->city;
    if (!shard_data_allocate(data, &job->model, (ShardShape){0}, error))
        return false;
    shard_data_fill(data, BUFFER_outages, job->outages);
    shard_data_fill(data, BUFFER_lies, job->lies);
    shard_data_fill(data, BUFFER_lanes, city->lanes);
    shard_data_fill(data, BUFFER_connectors, city->connectors);
    shard_data_fill(data, BUFFER_conflicts, city->foes);
    shard_data_fill(data, BUFFER_light_runs, city->light_runs);
    shard_data_fill(data, BUFFER_rail_points, city->points);
    shard_data_fill(data, BUFFER_vehicle_types, city->types);
    shard_data_fill(data, BUFFER_route_steps, city->steps);
    return true;
}

bool city_fleet_make(CityFleet *fleet, const Job *job, int32_t worker, Shard *shard, Error *error) {
    const QfCityModel *sizes = &job->model.city;
    *fleet =
        (CityFleet){job,
                    shard,
                    region_of(&job->city, sizes, &job->plan, worker),
                    !worker,
                    .free_slots = memory_allocate((size_t)sizes->slots, sizeof(int32_t)),
                    .shared_slots = memory_allocate((size_t)sizes->slots, sizeof(int32_t)),
                    .queues = memory_allocate((size_t)sizes->queue_count, sizeof *fleet->queues),
                    .full_queues = memory_allocate((size_t)sizes->queue_count, sizeof(int32_t)),
                    .arrived = memory_allocate(1, sizeof(FleetTotals)),
                    .activity = {UINT32_MAX, UINT32_MAX}};
    for (int32_t queue = 0; queue < sizes->queue_count; queue++)
        fleet->queues[queue].held_trip = QF_NONE;
    shard->ticks_done = 0;
    if (!tables_fill(job, &shard->data, error) || !city_admit(fleet, error))
        return false;
    city_slots_sort(fleet);
    return true;
}

void city_fleet_free(CityFleet *fleet) {
    free(fleet->free_slots);
    free(fleet->shared_slots);
    free(fleet->queues);
    free(fleet->full_queues);
    free(fleet->arrived);
    free(fleet->arrivals);
    *fleet = (CityFleet){0};
}

int32_t city_fleet_take_slot(CityFleet *fleet, Error *error) {
    if (fleet->free_count)
        return fleet->free_slots[--fleet->free_count];
    if (fleet->used < fleet->job->model.city.slots)
        return fleet->used++;
    error_fill(error, STATUS_FAILED,
               "more cars are on the roads than fit, so many must have collided");
    return QF_NONE;
}

static bool cars_copy(const CityFleet *fleet, ShardCopy *copy, Error *error) {
    Shard *shard = fleet->shard;
    const Fleet arrays = shard->data.fleet;
    const size_t used = (size_t)fleet->used;
    return copy(shard, BUFFER_city_cars, arrays.city_cars, used * sizeof(QfCityCar), error) &&
           copy(shard, BUFFER_city_journeys, arrays.city_journeys, used * sizeof(QfCityJourney),
                error) &&
           copy(shard, BUFFER_equipment, arrays.equipment,
                used * (size_t)shard->data.model.city.equipment_words * sizeof(uint64_t), error);
}

static bool lists_push(Shard *shard, Error *error) {
    static const Buffer lists[] = {BUFFER_lane_lists, BUFFER_changed_lanes, BUFFER_first_visits};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(lists); i++)
        ok = shard_push_all(shard, lists[i], error);
    return ok;
}

static bool overflow_check(Shard *shard, Error *error) {
    const QfLaneList *spare = &shard->data.fleet.lane_lists[shard->data.model.city.lane_count];
    return shard_pull(shard, BUFFER_lane_lists, spare, sizeof *spare, error) &&
           (!spare->count || FAIL(error, STATUS_FAILED,
                                  "more cars are on a lane than fit, so many must have collided"));
}

static bool commands_check(const CityFleet *fleet, Error *error) {
    const Fleet arrays = fleet->shard->data.fleet;
    int32_t id = QF_NONE;
    uint32_t first_tick = (uint32_t)NEVER; // so, the greatest
    for (int32_t slot = 0; model_uses(&fleet->job->model, FEATURE_FILES) && slot < fleet->used;
         slot++) {
        const uint32_t tick = arrays.city_cars[slot].flags
                                  ? (uint32_t)arrays.city_journeys[slot].broken_tick
                                  : (uint32_t)NEVER;
        if (tick < first_tick) {
            id = arrays.city_cars[slot].id;
            first_tick = tick;
        }
    }
    return id == QF_NONE || FAIL(error, STATUS_FAILED,
                                 "the command of car %d is not finite at tick %u", id, first_tick);
}

// Counts their steps, takes back the slots of those that have arrived, and notes what others need.
// Free slots are listed so that the lowest is taken first.
static CityActivity cars_review(CityFleet *fleet) {
    const Fleet arrays = fleet->shard->data.fleet;
    const int32_t tick = fleet->shard->ticks_done;
    CityActivity seen = {0};
    uint64_t ticks = 0;
    fleet->free_count = fleet->shared_count = fleet->driving = 0;
    for (int32_t slot = fleet->used - 1; slot >= 0; slot--) {
        QfCityCar *car = &arrays.city_cars[slot];
        if (car->flags & QF_CAR_ARRIVED) {
            ticks += (uint64_t)(arrays.city_journeys[slot].arrival_tick - car->counted_tick);
            city_arrival_note(fleet, slot);
            car->flags = 0;
        } else if (car->flags & QF_CAR_DRIVES) {
            ticks += (uint64_t)(tick - car->counted_tick);
            car->counted_tick = tick;
            seen.has_motion |= car->stood_ticks < CITY_LEAP_TICKS;
            fleet->driving++;
        }
        seen.has_cars |= car->flags != 0;
        if (!car->flags)
            fleet->free_slots[fleet->free_count++] = slot;
        else if (fleet->shared_lanes && (car->flags & QF_CAR_IS_ON_ROAD) &&
                 fleet->shared_lanes[car->lane])
            fleet->shared_slots[fleet->shared_count++] = slot;
    }
    fleet->steps += ticks * (uint64_t)fleet->job->model.steps_per_tick;
    return seen;
}

enum { AGREED = 1 << 2 }; // news takes fewer than two looks to reach every worker

static void end_judge(CityFleet *fleet) {
    const int32_t tick = fleet->shard->ticks_done;
    fleet->has_ended = fleet->job->city.ends_when_empty && tick % CITY_LEAP_TICKS == 0 &&
                       (!(fleet->activity.has_cars & AGREED) ||
                        (tick - fleet->motion_tick) * fleet->job->tick_s >= LONGEST_STANDSTILL_S);
}

static void activity_add(CityFleet *fleet, CityActivity seen) {
    const bool awaits_trips = fleet->next_trip < fleet->job->model.vehicles;
    CityActivity *known = &fleet->activity;
    known->has_cars = known->has_cars << 1 | seen.has_cars | awaits_trips | (fleet->full_count > 0);
    known->has_motion = known->has_motion << 1 | seen.has_motion | awaits_trips;
    fleet->motion_tick = known->has_motion & AGREED ? fleet->shard->ticks_done : fleet->motion_tick;
}

bool city_fleet_resume(CityFleet *fleet, Error *error) {
    city_queues_recount(fleet);
    city_slots_sort(fleet);
    cars_review(fleet);
    end_judge(fleet);
    return shard_push_all(fleet->shard, BUFFER_entered, error);
}

bool city_fleet_advance(CityFleet *fleet, int32_t ticks, Error *error) {
    Shard *shard = fleet->shard;
    if (!cars_copy(fleet, shard_push, error) || (!fleet->is_pushed && !lists_push(shard, error)) ||
        !shard_advance_city(shard, fleet->used, fleet->has_new, ticks, error) ||
        !cars_copy(fleet, shard_pull, error) || !overflow_check(shard, error) ||
        !commands_check(fleet, error))
        return false;
    fleet->is_pushed = true;
    fleet->has_new = false;
    if (fleet->on_stepped)
        fleet->on_stepped(fleet->watcher);
    if (shard->ticks_done % SORT_TICKS == 0 || fleet->unsorted > 1000 + fleet->used / 5)
        city_slots_sort(fleet);
    const CityActivity seen = cars_review(fleet);
    if (shard->ticks_done % CITY_LEAP_TICKS)
        return true;
    activity_add(fleet, seen);
    end_judge(fleet);
    return shard_pull_all(shard, BUFFER_entered, error) && city_admit(fleet, error);
}
