#include "sim/network/road_graph.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "sim/road/grid.h"

// Roads that only touch, as at the start of a turn, are parallel for fewer points than this.
enum { LEAST_SHARED = 5 };
#define PARALLEL_RAD 0.05

static int32_t point_add(RoadGraph *graph, const Route *samples, int32_t index) {
    graph->points[graph->count++] =
        (GraphPoint){samples->waypoints[index], samples->points[index], {-1, -1}};
    return graph->count - 1;
}

static bool is_linked(const RoadGraph *graph, int32_t from, int32_t to) {
    FOR_EACH_LINK (link, graph, from, FORWARDS)
        if (graph->links[link].to == to)
            return true;
    return false;
}

static void link_add(RoadGraph *graph, int32_t from, int32_t to, int way) {
    graph->links[graph->link_count++] = (GraphLink){to, graph->points[from].first_links[way]};
    graph->points[from].first_links[way] = graph->link_count - 1;
}

// Two edges' points are not quite in step, so one may pass over a point of the other, or meet one
// twice.
static void edge_extend(RoadGraph *graph, Indices *edge, int32_t to) {
    const int32_t from = edge->items[edge->count - 1];
    if (from == to)
        return;
    if (!is_linked(graph, from, to)) {
        int32_t between = -1;
        FOR_EACH_LINK (link, graph, from, FORWARDS)
            between = is_linked(graph, graph->links[link].to, to) ? graph->links[link].to : between;
        if (between >= 0) {
            APPEND(edge->items, edge->count) = between;
        } else {
            link_add(graph, from, to, FORWARDS);
            link_add(graph, to, from, BACKWARDS);
        }
    }
    APPEND(edge->items, edge->count) = to;
}

// The nearest point that stands for a sample, or -1.
static int32_t match_find(const RoadGraph *graph, const Grid *grid, Waypoint sample, Point at,
                          double tolerance_m) {
    const Vector forward = direction_of(sample.heading);
    int32_t chains[GRID_NEIGHBOURS];
    int32_t best = -1;
    double least_m = INFINITY;
    grid_search(grid, at, chains);
    for (int i = 0; i < GRID_NEIGHBOURS; i++) {
        for (int32_t other = chains[i]; other >= 0; other = grid->next[other]) {
            const GraphPoint *known = &graph->points[other];
            const Point off = {known->point.x - at.x, known->point.y - at.y};
            const double ahead_m = fabs(off.x * forward.x + off.y * forward.y);
            const double aside_m = fabs(off.y * forward.x - off.x * forward.y);
            if (ahead_m <= 0.75 * graph->spacing_m && aside_m <= tolerance_m &&
                fabsf(angle_to_radians(known->waypoint.heading - sample.heading)) <= PARALLEL_RAD &&
                ahead_m + aside_m < least_m) {
                best = other;
                least_m = ahead_m + aside_m;
            }
        }
    }
    return best;
}

static void short_matches_drop(int32_t *matches, int32_t count) {
    for (int32_t first = 0, end = 0; first < count; first = end + 1) {
        for (end = first; end < count && matches[end] >= 0;)
            end++;
        for (int32_t i = first; end - first < LEAST_SHARED && i < end; i++)
            matches[i] = -1;
    }
}

static void edge_add(RoadGraph *graph, Grid *grid, const Road *road, const Route *samples,
                     double tolerance_m) {
    const int32_t last = samples->model.waypoint_count - 1;
    int32_t *matches = memory_allocate((size_t)last + 1, sizeof *matches);
    for (int32_t i = 0; i <= last; i++)
        matches[i] =
            match_find(graph, grid, samples->waypoints[i], samples->points[i], tolerance_m);
    short_matches_drop(matches, last + 1);
    const int32_t first_new = graph->count;
    Indices *edge = &graph->edges[graph->edge_count++];
    APPEND(edge->items, edge->count) = (int32_t)road->from;
    for (int32_t i = 1; i < last; i++)
        edge_extend(graph, edge, matches[i] >= 0 ? matches[i] : point_add(graph, samples, i));
    edge_extend(graph, edge, (int32_t)road->to);
    for (int32_t point = first_new; point < graph->count; point++)
        grid_add(grid, point, graph->points[point].point);
    free(matches);
}

// A node is as the first edge that meets it has it, and others can then share it in passing.
static void node_settle(RoadGraph *graph, Grid *grid, size_t node, const Route *samples,
                        int32_t index) {
    GraphPoint *point = &graph->points[node];
    if (point->first_links[FORWARDS] >= 0 || point->first_links[BACKWARDS] >= 0)
        return;
    point->waypoint = samples->waypoints[index];
    point->point = samples->points[index];
    grid_add(grid, (int32_t)node, point->point);
}

RoadGraph road_graph_make(const RoadMap *map, double spacing_m, double tolerance_m) {
    RoadGraph graph = {spacing_m, .edges = memory_allocate(map->road_count, sizeof(Indices))};
    const int32_t most = (int32_t)(road_map_length_m(map) / spacing_m) +
                         (int32_t)(map->node_count + map->road_count);
    graph.points = memory_allocate((size_t)most, sizeof *graph.points);
    graph.links = memory_allocate(2 * (size_t)most, sizeof *graph.links);
    Grid grid = grid_make(most);
    grid_reset(&grid, most, spacing_m + tolerance_m);
    for (size_t node = 0; node < map->node_count; node++)
        graph.points[graph.count++] = (GraphPoint){.first_links = {-1, -1}};
    for (const Road *road = map->roads; road < map->roads + map->road_count; road++) {
        Curve curve = {0};
        road_map_add_to_curve(map, road, &curve);
        const Route samples =
            route_sample_in(&curve, fmax(round(curve_length_m(&curve) / spacing_m), 1));
        node_settle(&graph, &grid, road->from, &samples, 0);
        node_settle(&graph, &grid, road->to, &samples, samples.model.waypoint_count - 1);
        edge_add(&graph, &grid, road, &samples, tolerance_m);
        free(samples.waypoints);
        free(samples.points);
        free(curve.pieces);
    }
    grid_free(&grid);
    return graph;
}

void road_graph_free(RoadGraph *graph) {
    for (size_t edge = 0; edge < graph->edge_count; edge++)
        free(graph->edges[edge].items);
    free(graph->edges);
    free(graph->points);
    free(graph->links);
}

int road_graph_degree(const RoadGraph *graph, int32_t point, int way) {
    int degree = 0;
    FOR_EACH_LINK (link, graph, point, way)
        degree++;
    return degree;
}

void road_graph_follow(const RoadGraph *graph, size_t edge, Indices *points) {
    const Indices own = graph->edges[edge];
    for (int32_t i = points->count > 0; i < own.count; i++)
        APPEND(points->items, points->count) = own.items[i];
}
