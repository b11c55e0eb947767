#include "sim/road/road_map.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { MAX_NODES = 1000, MAX_ROADS = 10000, MAX_STOPS = 1000 };
#define NODE_BOUNDS                                                                                \
    { 0, 1e9, true }

static bool node_lookup(const RoadMap *map, double id, Origin origin, size_t *index, Error *error) {
    for (*index = 0; *index < map->node_count; ++*index)
        if (map->nodes[*index].id == id)
            return true;
    Text known = {""};
    for (size_t i = 0; i < map->node_count && i < 30; i++)
        text_append(&known, "%s%d", i ? ", " : "", map->nodes[i].id);
    return REFUSE(error, origin, "unknown node %.0f; the map has %s%s", id, known.text,
                  map->node_count > 30 ? " and more" : "");
}

static void numbers_keep(RoadMap *map, double a, double b, double c, double d) {
    APPEND(map->numbers.rows, map->numbers.count) = (Row){.values = {a, b}};
    APPEND(map->numbers.rows, map->numbers.count) = (Row){.values = {c, d}};
}

static bool node_read(RoadMap *map, const YamlNode *entry, Error *error) {
    static const Bounds bounds[] = {{-1e6, 1e6, false}, {-1e6, 1e6, false}, {-360, 360, false}};
    const YamlNode key = {YAML_SCALAR, entry->key, .origin = entry->key_origin};
    double id = 0;
    double pose[3];
    if (!yaml_node_to_number(&key, "a node's name", (Bounds)NODE_BOUNDS, &id, error) ||
        !yaml_node_to_numbers(entry, "[x, y, heading in degrees]", 3, bounds, pose, error))
        return false;
    if (node_lookup(map, id, key.origin, &(size_t){0}, error))
        return REFUSE(error, key.origin, "node %.0f is defined twice", id);
    numbers_keep(map, id, pose[0], pose[1], pose[2]);
    APPEND(map->nodes, map->node_count) =
        (MapNode){(int)id, {pose[0], pose[1], pose[2] * M_PI / 180}, -1};
    return true;
}

// Finds the straights on either side of an arc. False if no such road joins the poses.
static bool road_bend(Road *road, Pose from, Pose to, double radius_m) {
    const double dx = to.x - from.x;
    const double dy = to.y - from.y;
    const double ahead = dx * cos(from.heading) + dy * sin(from.heading);
    const double left = dy * cos(from.heading) - dx * sin(from.heading);
    // The turn goes to the side on which the end lies, and may pass half a circle.
    const double side = left < 0 ? -1 : 1;
    const double wrapped = side * angle_wrap(to.heading - from.heading);
    const double turn = wrapped < 0 ? wrapped + 2 * M_PI : wrapped;
    double fitted_m = fabs(left) / 2;
    if (fabs(turn - M_PI) < 1e-6) {
        road->before_m = fmax(ahead, 0);
        road->after_m = fmax(-ahead, 0);
    } else {
        // Each straight runs to where the two poses' lines meet, less the arc's tangent. Published
        // radii can leave one a few millimetres negative, which would be a step backwards, so the
        // radius gives way.
        const double after_corner = fabs(left) / sin(turn);
        const double before_corner = ahead - after_corner * cos(turn);
        const double tangent_m = fmin(radius_m * tan(turn / 2), fmin(before_corner, after_corner));
        road->before_m = before_corner - tangent_m;
        road->after_m = after_corner - tangent_m;
        fitted_m = tangent_m / tan(turn / 2);
    }
    road->heading = from.heading;
    road->arc_m = fitted_m * turn;
    road->curvature = side / fitted_m;
    return turn > 1e-6 && fabs(fitted_m / radius_m - 1) < 0.03;
}

static bool road_straighten(Road *road, Pose from, Pose to) {
    const double slack = 10 * M_PI / 180;
    road->heading = atan2(to.y - from.y, to.x - from.x);
    road->before_m = hypot(to.x - from.x, to.y - from.y);
    return road->before_m > 0 && fabs(angle_wrap(road->heading - from.heading)) < slack &&
           fabs(angle_wrap(road->heading - to.heading)) < slack;
}

static bool road_read(RoadMap *map, const YamlNode *entry, Error *error) {
    static const Bounds bounds[] = {NODE_BOUNDS, NODE_BOUNDS, {TIGHTEST_RADIUS_M, 1e6, false}};
    const bool bends = entry->count != 2;
    double values[3] = {0};
    Road road = {0};
    if (!yaml_node_to_numbers(entry, "[from, to] or [from, to, radius]", 2 + bends, bounds, values,
                              error) ||
        !node_lookup(map, values[0], entry->items[0].origin, &road.from, error) ||
        !node_lookup(map, values[1], entry->items[1].origin, &road.to, error))
        return false;
    const Pose from = map->nodes[road.from].pose;
    const Pose to = map->nodes[road.to].pose;
    if (bends && !road_bend(&road, from, to, values[2]))
        return REFUSE(error, entry->origin,
                      "no straight, arc of radius %g m and straight join node %.0f to node %.0f",
                      values[2], values[0], values[1]);
    if (!bends && !road_straighten(&road, from, to))
        return REFUSE(error, entry->origin,
                      "nodes %.0f and %.0f are not in line; give this edge a radius", values[0],
                      values[1]);
    numbers_keep(map, values[0], values[1], values[2], 0);
    road.earlier_road_in = map->nodes[road.to].last_road_in;
    map->nodes[road.to].last_road_in = (int)map->road_count;
    APPEND(map->roads, map->road_count) = road;
    return true;
}

static bool sections_read(const YamlNode *root, RoadMap *map, Error *error) {
    const YamlNode *nodes = yaml_node_find(root, "nodes");
    const YamlNode *edges = yaml_node_find(root, "edges");
    if (!nodes || nodes->kind != YAML_MAP || !edges || edges->kind != YAML_LIST || root->count != 2)
        return REFUSE(
            error, root->origin,
            "a map has just two keys: 'nodes', a map from number to pose, and 'edges', a list");
    if (nodes->count > MAX_NODES || edges->count > MAX_ROADS)
        return REFUSE(error, root->origin, "more than the limit of %d nodes or %d edges", MAX_NODES,
                      MAX_ROADS);
    bool ok = true;
    for (size_t i = 0; ok && i < nodes->count; i++)
        ok = node_read(map, &nodes->items[i], error);
    for (size_t i = 0; ok && i < edges->count; i++)
        ok = road_read(map, &edges->items[i], error);
    return ok;
}

bool road_map_read(const char *path, RoadMap *map, Error *error) {
    *map = (RoadMap){0};
    YamlNode root;
    const bool ok = document_read(path, &root, error) && sections_read(&root, map, error);
    yaml_node_free(&root);
    return ok;
}

void road_map_free(RoadMap *map) {
    free(map->nodes);
    free(map->roads);
    free(map->numbers.rows);
}

static void roads_in_mark(const RoadMap *map, size_t node, bool *pending) {
    for (int road = map->nodes[node].last_road_in; road >= 0;
         road = map->roads[road].earlier_road_in)
        pending[road] = true;
}

// The next that is pending from `first` on, round to the start; NULL if none is.
static const Road *road_take(const RoadMap *map, bool *pending, size_t first) {
    bool *next = memchr(pending + first, true, map->road_count - first);
    next = next ? next : memchr(pending, true, first);
    if (!next)
        return NULL;
    *next = false;
    return &map->roads[next - pending];
}

// Bellman and Ford's search, from the goal backwards. With `from` equal to `goal`, a loop. Roads
// are tried in the file's order, which settles ties, but only when their end has come nearer.
static bool shortest_add(const RoadMap *map, size_t from, size_t goal, MapPath *path) {
    double to_goal_m[MAX_NODES] = {0};
    const Road *onward[MAX_NODES] = {0};
    bool pending[MAX_ROADS] = {0};
    roads_in_mark(map, goal, pending);
    for (const Road *road = road_take(map, pending, 0); road;
         road = road_take(map, pending, (size_t)(road - map->roads) + 1)) {
        const double length_m = road->before_m + road->arc_m + road->after_m +
                                (road->to == goal ? 0 : to_goal_m[road->to]);
        if (!onward[road->from] || length_m < to_goal_m[road->from]) {
            onward[road->from] = road;
            to_goal_m[road->from] = length_m;
            roads_in_mark(map, road->from, pending);
        }
    }
    for (const Road *road = onward[from]; road; road = road->to == goal ? NULL : onward[road->to])
        APPEND(path->roads, path->count) = (size_t)(road - map->roads);
    return onward[from];
}

void road_map_add_to_curve(const RoadMap *map, const Road *road, Curve *curve) {
    Pose pose = map->nodes[road->from].pose;
    pose.heading = road->heading;
    pose = curve_add(curve, pose, road->before_m, 0);
    pose = curve_add(curve, pose, road->arc_m, road->curvature);
    curve_add(curve, pose, road->after_m, 0);
}

double road_map_length_m(const RoadMap *map) {
    double length_m = 0;
    for (const Road *road = map->roads; road < map->roads + map->road_count; road++)
        length_m += road->before_m + road->arc_m + road->after_m;
    return length_m;
}

bool road_map_find_node(const RoadMap *map, const YamlNode *number, size_t *index, Error *error) {
    double id = 0;
    return yaml_node_to_number(number, "a node", (Bounds)NODE_BOUNDS, &id, error) &&
           node_lookup(map, id, number->origin, index, error);
}

bool road_map_find_path(const RoadMap *map, const YamlNode *stops, const char *key, MapPath *path,
                        Error *error) {
    if (stops->kind != YAML_LIST || stops->count < 2 || stops->count > MAX_STOPS)
        return REFUSE(error, stops->origin, "%s must be a list of 2 to %d nodes, not %s", key,
                      MAX_STOPS, yaml_node_describe(stops).text);
    size_t first = 0;
    size_t previous = 0;
    for (size_t i = 0; i < stops->count; i++) {
        const YamlNode *stop = &stops->items[i];
        size_t index = 0;
        if (!road_map_find_node(map, stop, &index, error))
            return false;
        const bool repeated = index == previous && stops->count > 2;
        if (i == 0)
            first = index;
        else if (!repeated && !shortest_add(map, previous, index, path))
            return REFUSE(error, stop->origin, "node %d cannot be reached from node %d",
                          map->nodes[index].id, map->nodes[previous].id);
        previous = index;
    }
    path->is_closed = previous == first;
    return true;
}
