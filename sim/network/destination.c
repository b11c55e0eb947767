#include "sim/network/destination.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"

enum { MOST_WAY_ROADS = 1024 }; // every car has room for so many
enum { UNREACHED = -2 };

// Dijkstra's search. A road is as long from wherever it is entered, so the first way that reaches
// it is the shortest, and it is queued only once.
typedef struct {
    int32_t *before; // for each road: the one before it, QF_NONE after the last leg, or UNREACHED
    int64_t *queue;  // a heap of the waypoints up to a road's end, above the road's number
    int32_t queued;
} Search;

static void queue_push(Search *search, int64_t entry) {
    int32_t at = search->queued++;
    for (; at && search->queue[(at - 1) / 2] > entry; at = (at - 1) / 2)
        search->queue[at] = search->queue[(at - 1) / 2];
    search->queue[at] = entry;
}

static int64_t queue_pop(Search *search) {
    int64_t *queue = search->queue;
    const int64_t least = queue[0];
    const int64_t last = queue[--search->queued];
    int32_t at = 0;
    for (int32_t child = 1; child < search->queued; at = child, child = 2 * at + 1) {
        child += child + 1 < search->queued && queue[child + 1] < queue[child];
        if (last <= queue[child])
            break;
        queue[at] = queue[child];
    }
    queue[at] = last;
    return least;
}

// The first of a road's waypoints from `first` on that is at the node, or QF_NONE.
static int32_t node_find(const RoadNetwork *network, int32_t road, int32_t first, int32_t node) {
    const QfRoad *own = &network->roads[road];
    for (int32_t waypoint = first; waypoint < own->waypoint_count; waypoint++)
        if (network->graph_points[own->first_waypoint + waypoint] == node)
            return waypoint;
    return QF_NONE;
}

// The road on which the node comes soonest after the end of `last_leg`, or QF_NONE.
static int32_t search_run(Search *search, const RoadNetwork *network, int32_t last_leg,
                          int32_t node) {
    int32_t best = QF_NONE;
    int64_t least = INT64_MAX;
    int64_t distance = 0;
    for (int32_t from = QF_NONE; distance < least;) {
        const QfRoad *own = &network->roads[from == QF_NONE ? last_leg : from];
        for (int32_t road = own->first_next; road < own->first_next + own->next_count; road++) {
            if (search->before[road] != UNREACHED)
                continue;
            search->before[road] = from;
            queue_push(search, (distance + network->roads[road].waypoint_count) << 32 | road);
            const int32_t waypoint = node_find(network, road, 0, node);
            if (waypoint != QF_NONE && distance + waypoint < least) {
                least = distance + waypoint;
                best = road;
            }
        }
        if (!search->queued)
            break;
        const int64_t entry = queue_pop(search);
        distance = entry >> 32;
        from = (int32_t)(entry & INT32_MAX);
    }
    return best;
}

// Adds to a way that has the legs.
static bool way_extend(const Model *model, const RoadNetwork *network, int32_t node, int32_t *roads,
                       QfWay *way, Error *error) {
    const size_t road_count = (size_t)model->network.road_count;
    Search search = {memory_allocate(road_count, sizeof(int32_t)),
                     memory_allocate(road_count, sizeof(int64_t)), 0};
    for (size_t road = 0; road < road_count; road++)
        search.before[road] = UNREACHED;
    const int32_t last = search_run(&search, network, roads[way->count - 1], node);
    for (int32_t road = last; road != QF_NONE; road = search.before[road])
        way->count++;
    const bool fits = way->count <= destination_most_roads(model, network);
    for (int32_t road = last, at = way->count; fits && road != QF_NONE; road = search.before[road])
        roads[--at] = road;
    free(search.before);
    free(search.queue);
    if (last == QF_NONE)
        return FAIL(error, STATUS_BAD_INPUT, "no road leads there from those that it is bound to");
    way->end = node_find(network, last, 0, node);
    return fits ||
           FAIL(error, STATUS_BAD_INPUT,
                "the way has more than %d roads; send it to a nearer node first", MOST_WAY_ROADS);
}

bool commitment_is_valid(const Model *model, Commitment commitment) {
    bool ok = commitment.count > 0 && commitment.count <= QF_LEGS && commitment.waypoint >= 0;
    for (int32_t leg = 0; ok && leg < commitment.count; leg++)
        ok = commitment.roads[leg] >= 0 && commitment.roads[leg] < model->network.road_count;
    return ok;
}

// After the legs, a shortest way has each lane at most once, and a connector on either side of it.
int32_t destination_most_roads(const Model *model, const RoadNetwork *network) {
    int32_t lanes = 0;
    while (lanes < MOST_WAY_ROADS && lanes < model->network.road_count &&
           network->roads[lanes].junction == QF_NONE)
        lanes++;
    return MIN(QF_LEGS + 2 * lanes + 1, MOST_WAY_ROADS);
}

bool destination_way(const Model *model, const RoadNetwork *network, Commitment commitment,
                     int32_t node, int32_t *roads, QfWay *way, Error *error) {
    *way = (QfWay){.end = QF_NONE};
    for (; way->count < commitment.count && way->end == QF_NONE; way->count++) {
        roads[way->count] = commitment.roads[way->count];
        way->end =
            node_find(network, roads[way->count], way->count ? 0 : commitment.waypoint, node);
    }
    if (way->end != QF_NONE)
        return true;
    const int32_t before_line =
        way->count + (network->roads[roads[way->count - 1]].junction != QF_NONE);
    return way_extend(model, network, node, roads, way, error) &&
           (!commitment.overruns || way->count <= before_line ||
            FAIL(error, STATUS_BAD_INPUT,
                 "it is about to arrive, and too fast to stop at the junction beyond; send it "
                 "sooner"));
}
