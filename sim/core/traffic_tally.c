#include "sim/core/traffic_tally.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"

static void journey_add(const Job *job, const QfJourney *journey, bool is_due,
                        FleetTotals *totals) {
    const uint64_t steps = (uint64_t)job->model.steps_per_tick;
    totals->departed += journey->state != QF_WAITING;
    totals->held_back += journey->state == QF_WAITING && is_due;
    totals->arrived += journey->state == QF_ARRIVED;
    totals->road_steps += (uint64_t)journey->road_ticks * steps;
    totals->trip_steps += journey->state == QF_ARRIVED ? (uint64_t)journey->road_ticks * steps : 0;
    totals->distance +=
        totals_fixed_point((double)journey->distance.total - journey->distance.excess);
    totals->longest_wait_steps =
        MAX(totals->longest_wait_steps, (uint64_t)journey->longest_wait_ticks * steps);
    totals->red_lights_run += (uint64_t)journey->red_lights_run;
}

// Whether a car that roams, and has no room on the way that it has chosen, may yet find some on
// another, where a car is not stuck.
static bool may_turn_away(const Job *job, const QfPresence *world, const bool *is_stuck,
                          const QfPresence *car) {
    if (!car->roams || car->claim.ticket == QF_NONE || car->claim.has_room)
        return false;
    const QfRoad *lane = &job->network.roads[car->legs[car->claim.legs - 1]];
    for (int32_t way = lane->first_next; way < lane->first_next + lane->next_count; way++)
        for (int32_t other = 0; other < job->model.vehicles; other++)
            if (!is_stuck[other] && world[other].state == QF_DRIVING &&
                world[other].legs[world[other].claim.legs - 1] ==
                    network_exit(&job->network.roads[way]))
                return true;
    return false;
}

// The cars that have long stood, and wait only for others of their kind.
static void stuck_cars_find(const Job *job, const QfPresence *world, bool *is_stuck) {
    for (int32_t car = 0; car < job->model.vehicles; car++)
        is_stuck[car] = world[car].state == QF_DRIVING && world[car].awaited != QF_NONE &&
                        world[car].stood_ticks * job->tick_s >= QF_GRIDLOCK_S;
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (int32_t car = 0; car < job->model.vehicles; car++) {
            if (is_stuck[car] && (!is_stuck[world[car].awaited] ||
                                  may_turn_away(job, world, is_stuck, &world[car]))) {
                is_stuck[car] = false;
                has_changed = true;
            }
        }
    }
}

// Of the cars that wait for each other in a ring with `member`. It is told from the lowest.
static Gridlock gridlock_of(const Job *job, const QfPresence *world, int32_t member, int32_t tick) {
    int32_t lowest = member;
    for (int32_t car = world[member].awaited; car != member; car = world[car].awaited)
        lowest = MIN(lowest, car);
    Gridlock gridlock = {0};
    int32_t stood_ticks = INT32_MAX;
    for (int32_t car = lowest; !gridlock.car_count || car != lowest; car = world[car].awaited) {
        const Point point = network_point(&job->route, world[car].centre);
        if (gridlock.car_count < LISTED_GRIDLOCKED_CARS)
            gridlock.cars[gridlock.car_count] = (uint64_t)car;
        gridlock.car_count++;
        gridlock.x += point.x;
        gridlock.y += point.y;
        stood_ticks = MIN(stood_ticks, world[car].stood_ticks);
    }
    gridlock.listed_count = MIN(gridlock.car_count, LISTED_GRIDLOCKED_CARS);
    gridlock.x /= (double)gridlock.car_count;
    gridlock.y /= (double)gridlock.car_count;
    gridlock.step = (uint64_t)steps_until(&job->model, (Moment){tick - stood_ticks, 0});
    return gridlock;
}

// A gridlock never ends, so the last tick shows them all. Each stuck car waits for another, so a
// walk from it joins an earlier walk, or comes round to itself.
static void gridlocks_add(const Job *job, const QfPresence *world, int32_t number, int32_t tick,
                          int32_t *walks, bool *is_stuck, FleetTotals *totals) {
    for (int32_t car = 0; car < job->model.vehicles; car++)
        walks[car] = QF_NONE;
    stuck_cars_find(job, world, is_stuck);
    for (int32_t first = 0; first < job->model.vehicles; first++) {
        int32_t car = first;
        for (; is_stuck[car] && walks[car] == QF_NONE; car = world[car].awaited)
            walks[car] = first;
        if (walks[car] != first)
            continue;
        Gridlock gridlock = gridlock_of(job, world, car, tick);
        gridlock.world = (uint64_t)number;
        gridlock_list_add(&totals->gridlock_list, gridlock);
        totals->gridlocks++;
    }
}

void traffic_tally(const Job *job, Block block, const Shard *shard, FleetTotals *totals) {
    const ShardData *data = &shard->data;
    const int32_t vehicles = job->model.vehicles;
    int32_t *walks = memory_allocate((size_t)vehicles, sizeof *walks);
    bool *is_stuck = memory_allocate((size_t)vehicles, sizeof *is_stuck);
    totals->has_traffic = true;
    for (int32_t car = 0; car < block.count; car++) {
        const int32_t slot = layout_slot(data->shape.layout, car);
        // Other workers' cars are known only as they were before the last tick.
        const int32_t tick = shard->ticks_done - shard_start_tick(data, slot) - 1;
        journey_add(job, &data->fleet.journeys[slot],
                    job->network.trips[(block.first + car) % vehicles].depart_tick <= tick, totals);
        if ((block.first + car) % vehicles == 0 && tick >= 0)
            gridlocks_add(job, qf_presences_at(&data->model, &data->fleet, car / vehicles, tick),
                          (block.first + car) / vehicles, tick, walks, is_stuck, totals);
    }
    free(walks);
    free(is_stuck);
}
