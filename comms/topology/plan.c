#include "comms/topology/plan.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

// Where part `part` of `parts` near-equal parts of `total` things starts.
static int32_t part_start(int32_t total, int32_t parts, int32_t part) {
    return (int32_t)(((int64_t)total * part + parts - 1) / parts);
}

static int32_t worker_weight(const Plan *plan, int32_t worker) {
    const Weights *weights = &plan->weights;
    return weights->hosts
               ? weights->of_worker[node_rank((Spread){plan->workers, weights->hosts}, worker)]
               : 1;
}

int32_t plan_weight(const Plan *plan, int32_t first, int32_t end) {
    int32_t sum = 0;
    for (int32_t worker = first; worker < end; worker++)
        sum += worker_weight(plan, worker);
    return sum;
}

// A worker's part of `total` things that the `count` workers from `first` divide.
static Block part_of(const Plan *plan, int32_t total, int32_t first, int32_t count,
                     int32_t worker) {
    if (!plan->weights.hosts) {
        const int32_t start = part_start(total, count, worker - first);
        return (Block){start, part_start(total, count, worker - first + 1) - start};
    }
    const int64_t whole = MAX(plan_weight(plan, first, first + count), 1);
    int64_t so_far = 0;
    Block part = {0};
    for (int32_t each = first; each <= worker; each++) {
        so_far += worker_weight(plan, each);
        const int32_t nearest = (int32_t)((total * so_far + whole / 2) / whole);
        const int32_t later_workers = first + count - 1 - each;
        part.first += part.count;
        part.count = MAX(MIN(nearest, total - later_workers) - part.first, 1);
    }
    return part;
}

// With more workers than worlds: the worker's world, and the `*count` from `*first` that share it.
static int32_t world_of(const Plan *plan, int32_t worker, int32_t *first, int32_t *count) {
    if (!plan->weights.hosts) {
        const int32_t world = (int32_t)((int64_t)worker * plan->worlds / plan->workers);
        *first = part_start(plan->workers, plan->worlds, world);
        *count = part_start(plan->workers, plan->worlds, world + 1) - *first;
        return world;
    }
    const int64_t whole = plan_weight(plan, 0, plan->workers);
    const int64_t vehicles = plan->topology.vehicles;
    int64_t so_far = 0;
    for (int32_t world = 0, end = 0;; world++) {
        // Each world needs a worker, and has room for one a car.
        const int32_t later_worlds = plan->worlds - 1 - world;
        const int64_t least_end = MAX(end + 1, plan->workers - later_worlds * vehicles);
        const int64_t most_end = MIN(end + vehicles, plan->workers - later_worlds);
        for (*first = end; end < most_end; so_far += worker_weight(plan, end++))
            if (end >= least_end &&
                (2 * so_far + worker_weight(plan, end)) * plan->worlds > 2 * whole * (world + 1))
                break;
        *count = end - *first;
        if (worker < end || !later_worlds)
            return world;
    }
}

Block plan_block(const Plan *plan, int32_t worker) {
    const int32_t vehicles = plan->topology.vehicles;
    if (plan->workers <= plan->worlds) {
        const Block worlds = part_of(plan, plan->worlds, 0, plan->workers, worker);
        return (Block){worlds.first * vehicles, worlds.count * vehicles};
    }
    int32_t first = 0;
    int32_t sharers = 0;
    const int32_t world = world_of(plan, worker, &first, &sharers);
    const Block cars = part_of(plan, vehicles, first, sharers, worker);
    return (Block){world * vehicles + cars.first, cars.count};
}

int32_t plan_car_ahead(const Plan *plan, int32_t position) {
    const int32_t last = plan->topology.vehicles - 1;
    return position == 0 && plan->closed && last > 0 ? last : position - 1;
}

static int car_compare(const void *a, const void *b) {
    return *(const int32_t *)a - *(const int32_t *)b;
}

// An external car may turn up in front of any car, or behind any. And when it leaves the route, its
// follower sees the car beyond it.
static void strays_list(const Plan *plan, int32_t first, int32_t end, bool *listed) {
    bool has_external = false;
    for (int32_t i = 0; i < plan->external_count; i++) {
        listed[plan->externals[i]] = true;
        has_external |= plan->externals[i] >= first && plan->externals[i] < end;
    }
    if (has_external) {
        memset(listed, true, (size_t)plan->topology.vehicles * sizeof *listed);
        return;
    }
    int32_t ahead = plan_car_ahead(plan, first);
    while (ahead >= 0 && listed[ahead])
        ahead = plan_car_ahead(plan, ahead);
    if (ahead >= 0)
        listed[ahead] = true;
}

int32_t *plan_imports(const Plan *plan, int32_t worker, int32_t *count) {
    const Topology *topology = &plan->topology;
    const Block block = plan_block(plan, worker);
    *count = 0;
    if (block.count >= topology->vehicles)
        return NULL;
    const int32_t first = block.first % topology->vehicles;
    const int32_t end = first + block.count;
    int32_t *cars = NULL;
    const bool needs_all = topology->is_mobile || plan->cars_see_all;
    for (int32_t other = 0; needs_all && other < topology->vehicles; other++)
        if (other < first || other >= end)
            APPEND(cars, *count) = block.first - first + other;
    if (needs_all)
        return cars;
    bool *listed = memory_allocate((size_t)topology->vehicles, sizeof *listed);
    if (plan->external_count) {
        strays_list(plan, first, end, listed);
        for (int32_t other = 0; other < topology->vehicles; other++)
            if (listed[other] && (other < first || other >= end))
                APPEND(cars, *count) = block.first - first + other;
    }
    for (int32_t position = first; position < end; position++) {
        const int32_t links = topology_sender_count(topology, position);
        for (int32_t link = 0; link <= links; link++) {
            const int32_t other = link < links ? topology_sender(topology, position, link)
                                               : plan_car_ahead(plan, position);
            if (other >= 0 && (other < first || other >= end) && !listed[other]) {
                listed[other] = true;
                APPEND(cars, *count) = block.first - first + other;
            }
        }
    }
    free(listed);
    if (cars)
        qsort(cars, (size_t)*count, sizeof *cars, car_compare);
    return cars;
}

int32_t plan_world_workers(const Plan *plan, int32_t worker, int32_t *count) {
    int32_t first = worker;
    *count = 1;
    if (plan->workers > plan->worlds)
        world_of(plan, worker, &first, count);
    return first;
}

Block plan_block_in_first_world(const Plan *plan, int32_t worker) {
    const Block block = plan_block(plan, worker);
    return (Block){block.first, MAX(0, MIN(block.count, plan->topology.vehicles - block.first))};
}
