#include "sim/network/conflict_zones.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

// A forest, in which each zone is a tree.
typedef struct {
    const RoadGraph *graph;
    int32_t *parents; // NO_ZONE outside any
    int32_t *visits;  // from which point and way each was last found to be in line
} Zoning;

static int32_t root_of(const Zoning *zoning, int32_t point) {
    int32_t *parents = zoning->parents;
    while (parents[point] != point)
        point = parents[point] = parents[parents[point]];
    return point;
}

static void points_join(const Zoning *zoning, int32_t a, int32_t b) {
    int32_t *parents = zoning->parents;
    parents[a] = parents[a] == NO_ZONE ? a : parents[a];
    parents[b] = parents[b] == NO_ZONE ? b : parents[b];
    parents[root_of(zoning, a)] = root_of(zoning, b);
}

// Breadth first, to `depth` points on. `queue` has room for every point.
static void line_visit(const Zoning *zoning, int32_t origin, int way, int32_t depth,
                       int32_t *queue) {
    const int32_t mark = 2 * origin + way + 1;
    int32_t count = 0;
    queue[count++] = origin;
    zoning->visits[origin] = mark;
    for (int32_t done = 0; depth > 0 && done < count; depth--) {
        for (const int32_t end = count; done < end; done++) {
            FOR_EACH_LINK (link, zoning->graph, queue[done], way) {
                const int32_t next = zoning->graph->links[link].to;
                if (zoning->visits[next] != mark)
                    queue[count++] = next;
                zoning->visits[next] = mark;
            }
        }
    }
}

int32_t conflict_zones_in_line(const SweptArea *area) {
    return (int32_t)ceil(1.3 * area->reach_m / area->graph->spacing_m);
}

static void conflicts_join(const Zoning *zoning, const SweptArea *area) {
    const RoadGraph *graph = zoning->graph;
    Indices near = {memory_allocate((size_t)graph->count, sizeof(int32_t)), 0};
    for (int32_t point = 0; point < graph->count; point++) {
        for (int way = FORWARDS; way <= BACKWARDS; way++) {
            line_visit(zoning, point, way, conflict_zones_in_line(area), near.items);
            FOR_EACH_LINK (link, graph, point, way)
                if (road_graph_degree(graph, point, way) > 1)
                    points_join(zoning, graph->links[link].to,
                                graph->links[graph->points[point].first_links[way]].to);
        }
        swept_area_near(area, point, &near);
        for (const int32_t *other = near.items; other < near.items + near.count; other++)
            if (*other > point && zoning->visits[*other] <= 2 * point &&
                swept_area_overlaps(area, point, *other))
                points_join(zoning, point, *other);
    }
    free(near.items);
}

// A short edge from a fork to a merge is a way through a junction, even where nothing touches it.
// Only what it shares with other edges, before the fork or after the merge, is road to wait on.
static void turns_join(const Zoning *zoning, double car_points) {
    enum { LONGEST_IN_CARS = 12 };
    const RoadGraph *graph = zoning->graph;
    struct Use {
        int32_t edges, starts, ends;
    } *uses = memory_allocate((size_t)graph->count, sizeof *uses);
    for (const Indices *edge = graph->edges; edge < graph->edges + graph->edge_count; edge++) {
        uses[edge->items[0]].starts++;
        uses[edge->items[edge->count - 1]].ends++;
        for (int32_t i = 0; i < edge->count; i++)
            uses[edge->items[i]].edges++;
    }
    for (const Indices *edge = graph->edges; edge < graph->edges + graph->edge_count; edge++) {
        const bool is_turn = uses[edge->items[0]].starts > 1 &&
                             uses[edge->items[edge->count - 1]].ends > 1 &&
                             edge->count <= LONGEST_IN_CARS * car_points;
        for (int32_t i = 0; is_turn && i < edge->count; i++)
            if (uses[edge->items[i]].edges == 1)
                points_join(zoning, edge->items[i], edge->items[i]);
    }
    free(uses);
}

// Of a point outside the zones, its only neighbour that is outside them too, or -1.
static int32_t lane_step(const Zoning *zoning, int32_t point, int way) {
    const int32_t link = zoning->graph->points[point].first_links[way];
    const int32_t next = link < 0 ? -1 : zoning->graph->links[link].to;
    return next >= 0 && zoning->parents[next] == NO_ZONE ? next : -1;
}

static void run_join(const Zoning *zoning, int32_t point, int32_t count) {
    for (int32_t next = 0; point >= 0 && count > 0; point = next, count--) {
        next = lane_step(zoning, point, FORWARDS);
        points_join(zoning, point, point);
    }
}

// A run that is too short becomes part of the junctions at its ends, and a loop is given a zone, so
// that it has ends.
static void runs_mend(const Zoning *zoning, int32_t least, int32_t car_points) {
    const RoadGraph *graph = zoning->graph;
    bool *seen = memory_allocate((size_t)graph->count, sizeof *seen);
    for (int wants_loops = 0; wants_loops < 2; wants_loops++) {
        for (int32_t first = 0; first < graph->count; first++) {
            if (seen[first] || zoning->parents[first] != NO_ZONE ||
                (!wants_loops && lane_step(zoning, first, BACKWARDS) >= 0))
                continue;
            int32_t count = 0;
            for (int32_t at = first; at >= 0 && !seen[at]; at = lane_step(zoning, at, FORWARDS)) {
                seen[at] = true;
                count++;
            }
            const bool is_alone = count == 1 && !road_graph_degree(graph, first, FORWARDS) &&
                                  !road_graph_degree(graph, first, BACKWARDS);
            if (wants_loops || (count < least && !is_alone))
                run_join(zoning, first, wants_loops ? car_points : count);
        }
    }
    free(seen);
}

int32_t *conflict_zones_find(const SweptArea *area, int32_t *count) {
    const RoadGraph *graph = area->graph;
    const Zoning zoning = {graph, memory_allocate((size_t)graph->count, sizeof(int32_t)),
                           memory_allocate((size_t)graph->count, sizeof(int32_t))};
    for (int32_t point = 0; point < graph->count; point++)
        zoning.parents[point] = NO_ZONE;
    conflicts_join(&zoning, area);
    const double car_points = area->model->length_m / graph->spacing_m;
    turns_join(&zoning, car_points);
    runs_mend(&zoning, (int32_t)ceil(0.2 * car_points), (int32_t)ceil(car_points));
    for (int32_t point = 0; point < graph->count; point++)
        FOR_EACH_LINK (link, graph, point, FORWARDS)
            if (zoning.parents[point] != NO_ZONE &&
                zoning.parents[graph->links[link].to] != NO_ZONE)
                points_join(&zoning, point, graph->links[link].to);

    int32_t *zones = zoning.visits;
    *count = 0;
    for (int32_t point = 0; point < graph->count; point++)
        zones[point] = NO_ZONE;
    for (int32_t point = 0; point < graph->count; point++) {
        if (zoning.parents[point] == NO_ZONE)
            continue;
        int32_t *number = &zones[root_of(&zoning, point)];
        *number = *number == NO_ZONE ? (*count)++ : *number;
        zones[point] = *number;
    }
    free(zoning.parents);
    return zones;
}
