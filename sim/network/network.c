#include "sim/network/network.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "sim/network/conflict_zones.h"
#include "sim/network/foes.h"

enum { MAX_CONNECTORS = 512 }; // of one junction
#define MOST_FOE_WORK 1e7      // its connectors times their waypoints, with which that time grows

#define RULE_NAME(ID, name) #name,
const char *const network_rule_names[] = {QF_RULES(RULE_NAME) NULL};

typedef struct {
    const RoadGraph *graph;
    const int32_t *zones;
    int32_t *lanes; // for each point, the lane that starts there
    bool *is_on_path;
    Indices path, points; // of the connector in hand, and of all roads so far
    QfNetworkModel *counts;
    RoadNetwork *network;
} Builder;

double network_spacing_m(double length_m) {
    return 0.02 * fmax(floor(length_m / 0.4), 1);
}

static QfRoad *road_add(Builder *builder, int32_t junction) {
    QfRoad *road = &APPEND(builder->network->roads, builder->counts->road_count);
    *road = (QfRoad){.first_waypoint = builder->points.count,
                     .waypoint_count = builder->path.count,
                     .junction = junction,
                     .entry = QF_NONE};
    for (int32_t i = 0; i < builder->path.count; i++)
        APPEND(builder->points.items, builder->points.count) = builder->path.items[i];
    return road;
}

// A neighbour outside the zones, or -1.
static int32_t lane_neighbour(const Builder *builder, int32_t point, int way) {
    FOR_EACH_LINK (link, builder->graph, point, way)
        if (builder->zones[builder->graph->links[link].to] == NO_ZONE)
            return builder->graph->links[link].to;
    return -1;
}

static void lanes_add(Builder *builder) {
    const RoadGraph *graph = builder->graph;
    for (int32_t first = 0; first < graph->count; first++) {
        if (builder->zones[first] != NO_ZONE || lane_neighbour(builder, first, BACKWARDS) >= 0 ||
            !road_graph_degree(graph, first, FORWARDS))
            continue;
        builder->path.count = 0;
        for (int32_t at = first; at >= 0; at = lane_neighbour(builder, at, FORWARDS))
            builder->path.items[builder->path.count++] = at;
        builder->lanes[first] = builder->counts->road_count;
        road_add(builder, QF_NONE);
    }
    builder->path.count = 0;
}

static void connector_add(Builder *builder, int32_t entry, int32_t exit) {
    QfRoad *road = road_add(builder, builder->zones[builder->path.items[0]]);
    road->entry = entry;
    road->first_next = exit;
    road->next_count = exit != QF_NONE;
    if (entry != QF_NONE && !builder->network->roads[entry].next_count++)
        builder->network->roads[entry].first_next = builder->counts->road_count - 1;
}

// Every way on from `point` to a lane that passes no point twice. `*budget` is of the steps left to
// the search, which can take exponential time. Returns false once that is spent.
static bool connectors_search(Builder *builder, int32_t entry, int32_t point, int64_t *budget) {
    const RoadGraph *graph = builder->graph;
    const int32_t depth = builder->path.count;
    bool ok = true;
    while (point >= 0 && builder->zones[point] != NO_ZONE && !builder->is_on_path[point]) {
        builder->is_on_path[point] = true;
        builder->path.items[builder->path.count++] = point;
        const int degree = road_graph_degree(graph, point, FORWARDS);
        if (!degree)
            connector_add(builder, entry, QF_NONE);
        FOR_EACH_LINK (link, graph, point, FORWARDS)
            ok = ok && (degree == 1 ||
                        (--*budget > 0 &&
                         connectors_search(builder, entry, graph->links[link].to, budget)));
        point = degree == 1 ? graph->links[graph->points[point].first_links[FORWARDS]].to : -1;
    }
    if (point >= 0 && builder->zones[point] == NO_ZONE)
        connector_add(builder, entry, builder->lanes[point]);
    while (builder->path.count > depth)
        builder->is_on_path[builder->path.items[--builder->path.count]] = false;
    return ok;
}

static Point centre_of(const Builder *builder, int32_t first_connector) {
    const int32_t first = builder->network->roads[first_connector].first_waypoint;
    Point sum = {0, 0};
    for (int32_t i = first; i < builder->points.count; i++) {
        sum.x += builder->graph->points[builder->points.items[i]].point.x;
        sum.y += builder->graph->points[builder->points.items[i]].point.y;
    }
    return (Point){sum.x / (builder->points.count - first),
                   sum.y / (builder->points.count - first)};
}

// Cars come from the ends of lanes, and from nodes to which no edge leads.
static bool connectors_add(Builder *builder, int32_t zone, int32_t lane_count, int32_t node_count) {
    const RoadGraph *graph = builder->graph;
    int64_t budget = 2 * (int64_t)MAX_CONNECTORS;
    bool ok = true;
    for (int32_t lane = 0; lane < lane_count && builder->points.items; lane++) {
        const QfRoad road = builder->network->roads[lane];
        const int32_t last = builder->points.items[road.first_waypoint + road.waypoint_count - 1];
        FOR_EACH_LINK (link, graph, last, FORWARDS)
            if (builder->zones[graph->links[link].to] == zone)
                ok = ok && connectors_search(builder, lane, graph->links[link].to, &budget);
    }
    for (int32_t node = 0; node < node_count; node++)
        if (builder->zones[node] == zone && !road_graph_degree(graph, node, BACKWARDS))
            ok = ok && connectors_search(builder, QF_NONE, node, &budget);
    return ok;
}

static bool junction_add(Builder *builder, const SweptArea *area, int32_t zone, int32_t lane_count,
                         Error *error) {
    RoadNetwork *network = builder->network;
    const int32_t first = builder->counts->road_count;
    const int32_t first_waypoint = builder->points.count;
    const bool is_searched = connectors_add(builder, zone, lane_count, network->node_count);
    const int32_t count = builder->counts->road_count - first;
    if (!count && is_searched)
        return true;
    const Point centre = count ? centre_of(builder, first) : (Point){0, 0};
    if (!is_searched || count > MAX_CONNECTORS || builder->points.count > MAX_WAYPOINTS ||
        (double)count * (builder->points.count - first_waypoint) > MOST_FOE_WORK)
        return FAIL(error, STATUS_BAD_INPUT,
                    "the junction around (%.2f, %.2f) has too many ways through it, since cars of "
                    "this size and steering have nowhere to wait clear of each other; use smaller "
                    "cars, the steering stanley, or a smaller network.clearance",
                    centre.x, centre.y);
    const Point origin = builder->graph->points[builder->points.items[0]].point;
    network->junctions[zone].centre =
        (Vector){(float)(centre.x - origin.x), (float)(centre.y - origin.y)};
    foes_find(area, builder->points.items, first, count, builder->counts, network);
    return true;
}

// Those with conflicts first. The others are forks.
static void junctions_order(QfNetworkModel *counts, RoadNetwork *network, int32_t zone_count) {
    int32_t *numbers = memory_allocate((size_t)zone_count, sizeof *numbers);
    QfJunction *ordered = memory_allocate((size_t)zone_count, sizeof *ordered);
    bool *conflicts = memory_allocate((size_t)zone_count, sizeof *conflicts);
    for (int32_t road = 0; road < counts->road_count; road++)
        if (network->roads[road].junction != QF_NONE)
            conflicts[network->roads[road].junction] |= foes_count(counts, network, road, 0) > 0;
    for (int32_t zone = 0; zone < zone_count; zone++)
        counts->junction_count += conflicts[zone];
    for (int32_t zone = 0, junctions = 0; zone < zone_count; zone++) {
        numbers[zone] =
            conflicts[zone] ? junctions++ : counts->junction_count + counts->fork_count++;
        ordered[numbers[zone]] = network->junctions[zone];
    }
    for (QfRoad *road = network->roads; road < network->roads + counts->road_count; road++)
        road->junction = road->junction == QF_NONE ? QF_NONE : numbers[road->junction];
    free(network->junctions);
    network->junctions = ordered;
    free(numbers);
    free(conflicts);
}

static Route route_of(const RoadGraph *graph, Indices points) {
    Route route = {
        .model = {points.count, false, (float)graph->spacing_m, (float)(1 / graph->spacing_m)},
        .length_m = graph->count * graph->spacing_m,
        .spacing_m = graph->spacing_m,
        .waypoints = memory_allocate((size_t)points.count, sizeof(Waypoint)),
        .points = memory_allocate((size_t)points.count, sizeof(Point))};
    for (int32_t i = 0; i < points.count; i++) {
        route.waypoints[i] = graph->points[points.items[i]].waypoint;
        route.points[i] = graph->points[points.items[i]].point;
    }
    return route;
}

bool network_build(const RoadMap *map, const RoadGraph *graph, const Driving *driving, Model *model,
                   Route *route, RoadNetwork *network, Error *error) {
    SweptArea area = swept_area_measure(graph, model, driving);
    int32_t zone_count = 0;
    int32_t *zones = conflict_zones_find(&area, &zone_count);
    Builder builder = {graph,
                       zones,
                       memory_allocate((size_t)graph->count, sizeof(int32_t)),
                       memory_allocate((size_t)graph->count, sizeof(bool)),
                       {memory_allocate((size_t)graph->count, sizeof(int32_t)), 0},
                       .counts = &model->network,
                       .network = network};
    for (size_t node = 0; node < map->node_count; node++)
        APPEND(network->node_ids, network->node_count) = map->nodes[node].id;
    network->junctions = memory_allocate((size_t)zone_count, sizeof(QfJunction));
    lanes_add(&builder);
    const int32_t lane_count = model->network.road_count;
    bool ok = lane_count || FAIL(error, STATUS_BAD_INPUT,
                                 "this map has no road on which a car of this size can wait clear "
                                 "of the others");
    for (int32_t zone = 0; ok && zone < zone_count; zone++)
        ok = junction_add(&builder, &area, zone, lane_count, error);
    network->graph_points = builder.points.items;
    if (ok) {
        junctions_order(&model->network, network, zone_count);
        *route = route_of(graph, builder.points);
        model->route = route->model;
        model->network.origin = (Vector){(float)route->points[0].x, (float)route->points[0].y};
    }
    free(builder.lanes);
    free(builder.is_on_path);
    free(builder.path.items);
    free(zones);
    swept_area_free(&area);
    return ok;
}
