// Numbers the junctions by bisecting the map again and again, each time into halves of equal load.

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/order.h"
#include "sim/city/city_builder.h"

typedef struct {
    double key, load;
    Point point;
    int32_t junction;
} Site;

static int site_compare(const void *first, const void *second) {
    const Site *a = first;
    const Site *b = second;
    return a->key != b->key ? order_ascending(a->key, b->key) : a->junction - b->junction;
}

static void sites_bisect(Site *sites, int32_t count) {
    if (count < 2)
        return;
    Point low = sites->point;
    Point high = low;
    double load = 0;
    for (const Site *site = sites; site < sites + count; site++) {
        low = (Point){fmin(low.x, site->point.x), fmin(low.y, site->point.y)};
        high = (Point){fmax(high.x, site->point.x), fmax(high.y, site->point.y)};
        load += site->load;
    }
    for (Site *site = sites; site < sites + count; site++)
        site->key = high.x - low.x >= high.y - low.y ? site->point.x : site->point.y;
    qsort(sites, (size_t)count, sizeof *sites, site_compare);
    int32_t half = 1;
    for (double sum = sites->load; half < count - 1 && sum + sites[half].load / 2 < load / 2;
         half++)
        sum += sites[half].load;
    sites_bisect(sites, half);
    sites_bisect(sites + half, count - half);
}

static void loads_add(const CityBuilder *builder, Site *sites) {
    const SumoNetwork *network = builder->network;
    const SumoDemand *demand = builder->demand;
    double load = 0;
    for (const SumoTrip *trip = demand->trips; trip < demand->trips + demand->trip_count; trip++) {
        const SumoEdge *edge = &network->edges[trip->first_edge];
        for (int32_t step = 0;; step++) {
            const SumoLane *lane = &network->lanes[edge->first_lane];
            sites[edge->to].load += lane->length_m / lane->speed;
            load += lane->length_m / lane->speed;
            if (step == trip->step_count)
                break;
            edge = city_edge_after(builder, edge, trip->first_step + step);
        }
    }
    // Roads without traffic are halved too.
    for (int32_t junction = 0; junction < network->junction_count; junction++)
        sites[junction].load += 0.01 * (load + 1) / network->junction_count;
}

void junction_order_settle(CityBuilder *builder) {
    const SumoNetwork *network = builder->network;
    const int32_t count = builder->sizes->junction_count = network->junction_count;
    Site *sites = memory_allocate((size_t)count, sizeof *sites);
    for (int32_t junction = 0; junction < count; junction++)
        sites[junction] = (Site){.point = builder->city->origin, .junction = junction};
    for (const SumoEdge *edge = network->edges; edge < network->edges + network->edge_count;
         edge++) {
        const SumoShape shape = network->lanes[edge->first_lane].shape;
        sites[edge->from].point = network->points[shape.first];
        sites[edge->to].point = network->points[shape.first + shape.count - 1];
    }
    loads_add(builder, sites);
    sites_bisect(sites, count);
    builder->junction_numbers = memory_allocate((size_t)count, sizeof(int32_t));
    builder->city->loads = memory_allocate((size_t)count, sizeof(double));
    for (int32_t number = 0; number < count; number++) {
        builder->junction_numbers[sites[number].junction] = number;
        builder->city->loads[number] = sites[number].load;
    }
    free(sites);
}
