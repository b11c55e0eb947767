#include "sim/network/foes.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "sim/network/conflict_zones.h"

// A connector's passing of a point.
typedef struct {
    int32_t point, connector, index;
} Passing;

// The overlaps of one connector with another, in points along each.
typedef struct {
    int32_t parted;
    bool conflicts, shares;
    int32_t enter, clear, lead; // `lead` is the most by which the other's index is the greater
    int32_t shared_lead;        // the same on a stretch that both drive
} Overlaps;

typedef struct {
    const SweptArea *area;
    const QfRoad *roads;
    const int32_t *points;
    int32_t first, count;
    int32_t near;    // in points: as far apart as cars in line can touch
    int32_t in_line; // as from conflict_zones_in_line
    Overlaps *pairs;
} Junction;

static int passing_compare(const void *a, const void *b) {
    return ((const Passing *)a)->point - ((const Passing *)b)->point;
}

// Whether one leads into the other by a lane so short that cars on the two are simply in line.
static bool leads_to(const Junction *junction, Passing from, Passing to) {
    const QfRoad *own = &junction->roads[from.connector];
    const int32_t lane = network_exit(own);
    return lane != QF_NONE && lane == junction->roads[to.connector].entry &&
           own->waypoint_count - from.index + junction->roads[lane].waypoint_count + to.index <=
               junction->in_line;
}

static bool start_together(const Junction *junction, const QfRoad *a, const QfRoad *b) {
    return a->entry == b->entry && (a->entry != QF_NONE || junction->points[a->first_waypoint] ==
                                                               junction->points[b->first_waypoint]);
}

static void overlap_add(const Junction *junction, Passing own, Passing other) {
    if (leads_to(junction, own, other) || leads_to(junction, other, own))
        return;
    Overlaps *pair = &junction->pairs[(own.connector - junction->first) * junction->count +
                                      other.connector - junction->first];
    const int32_t lead = other.index - own.index;
    if (abs(lead) <= junction->near && start_together(junction, &junction->roads[own.connector],
                                                      &junction->roads[other.connector])) {
        pair->parted = own.connector == other.connector ? 0 : MAX(pair->parted, other.index + 2);
        return;
    }
    pair->enter = pair->conflicts ? MIN(pair->enter, own.index) : own.index;
    pair->lead = pair->conflicts ? MAX(pair->lead, lead) : lead;
    pair->clear = MAX(pair->clear, other.index);
    pair->conflicts = true;
    pair->shared_lead = own.point == other.point ? lead : pair->shared_lead;
    pair->shares |= own.point == other.point;
}

// `passings` are by point, and `firsts` has for each point the first of them, plus one.
static void point_overlaps_add(const Junction *junction, const Passing *passings, int32_t count,
                               const int32_t *firsts, int32_t point, Indices *near) {
    swept_area_near(junction->area, point, near);
    for (const int32_t *other = near->items; other < near->items + near->count; other++) {
        if (!firsts[*other] || !swept_area_overlaps(junction->area, point, *other))
            continue;
        for (int32_t i = firsts[point] - 1; i < count && passings[i].point == point; i++)
            for (int32_t k = firsts[*other] - 1; k < count && passings[k].point == *other; k++)
                overlap_add(junction, passings[i], passings[k]);
    }
}

static void overlaps_find(const Junction *junction) {
    Passing *passings = NULL;
    int32_t count = 0;
    for (int32_t road = junction->first; road < junction->first + junction->count; road++)
        for (int32_t index = 0; index < junction->roads[road].waypoint_count; index++)
            APPEND(passings, count) = (Passing){
                junction->points[junction->roads[road].first_waypoint + index], road, index};
    if (!passings)
        return;
    qsort(passings, (size_t)count, sizeof *passings, passing_compare);
    const size_t points = (size_t)junction->area->graph->count;
    int32_t *firsts = memory_allocate(points, sizeof *firsts);
    Indices near = {memory_allocate(points, sizeof(int32_t)), 0};
    for (int32_t i = count - 1; i >= 0; i--)
        firsts[passings[i].point] = i + 1;
    for (int32_t i = 0; i < count; i++)
        if (firsts[passings[i].point] == i + 1)
            point_overlaps_add(junction, passings, count, firsts, passings[i].point, &near);
    free(near.items);
    free(firsts);
    free(passings);
}

// Where two ways join, one car is as far behind another as it will be on the road that they share.
// Otherwise that distance is a car's length when they can only just not touch.
static QfFoe foe_of(const Junction *junction, const QfRoad *own, const QfRoad *other,
                    Overlaps pair) {
    const double spacing_m = junction->area->graph->spacing_m;
    QfFoe foe = {.parted_m = (float)(pair.parted * spacing_m)};
    if (!pair.conflicts)
        return foe;
    if (network_exit(own) != QF_NONE && network_exit(own) == network_exit(other)) {
        pair.shares = true;
        pair.shared_lead = other->waypoint_count - own->waypoint_count;
    }
    foe.conflict = pair.shares ? QF_MERGES : QF_CROSSES;
    foe.enter_m = (float)(MAX(pair.enter - 1, 0) * spacing_m);
    foe.clear_m = (float)((pair.clear + 1) * spacing_m);
    foe.shift_m = (float)(pair.shares && pair.lead <= pair.shared_lead + junction->near
                              ? -pair.shared_lead * spacing_m
                              : junction->area->model->length_m - (pair.lead + 1) * spacing_m);
    return foe;
}

void foes_find(const SweptArea *area, const int32_t *points, int32_t first, int32_t count,
               QfNetworkModel *counts, RoadNetwork *network) {
    const Model *model = area->model;
    const double near_m = model->length_m + 0.75 * model->width_m + model->network.clearance_m;
    const Junction junction = {area,
                               network->roads,
                               points,
                               first,
                               count,
                               (int32_t)ceil(near_m / area->graph->spacing_m),
                               conflict_zones_in_line(area),
                               memory_allocate((size_t)count * (size_t)count, sizeof(Overlaps))};
    overlaps_find(&junction);
    for (int32_t own = 0; own < count; own++) {
        QfRoad *road = &network->roads[first + own];
        road->first_foe = counts->foe_count - first;
        for (int32_t other = 0; other < count; other++) {
            const QfFoe foe = foe_of(&junction, road, &network->roads[first + other],
                                     junction.pairs[own * count + other]);
            APPEND(network->foes, counts->foe_count) = foe;
            road->conflicting |= foe.conflict != QF_NO_CONFLICT ? qf_road_set(first + other) : 0;
            road->forking |= foe.parted_m > 0 ? qf_road_set(first + other) : 0;
        }
    }
    free(junction.pairs);
}

int32_t foes_count(const QfNetworkModel *counts, const RoadNetwork *network, int32_t connector,
                   int32_t conflict) {
    const QfRoad *own = &network->roads[connector];
    int32_t first = connector;
    while (first > 0 && network->roads[first - 1].junction == own->junction)
        first--;
    int32_t count = 0;
    for (int32_t other = first;
         other < counts->road_count && network->roads[other].junction == own->junction; other++) {
        const int32_t kind = network->foes[own->first_foe + other].conflict;
        count += conflict == QF_NO_CONFLICT ? kind != QF_NO_CONFLICT : kind == conflict;
    }
    return count;
}
