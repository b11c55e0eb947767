// A map: poses, and one-way roads between them. Routes are shortest paths through listed nodes.
#pragma once

#include "sim/input/csv_table.h"
#include "sim/input/yaml_document.h"
#include "sim/road/route.h"

typedef struct {
    int id;
    Pose pose;
    int last_road_in; // an index, or -1
} MapNode;

// A straight, an arc and a straight.
typedef struct {
    size_t from, to;     // indices of nodes
    int earlier_road_in; // the one before it that has the same end, or -1
    double heading, before_m, arc_m, curvature, after_m;
} Road;

typedef struct {
    MapNode *nodes;
    size_t node_count;
    Road *roads;
    size_t road_count;
    Table numbers; // as the file gave them, in pairs, to tell one map from another
} RoadMap;

// Free the map even on failure.
bool road_map_read(const char *path, RoadMap *map, Error *error);
void road_map_free(RoadMap *map);

double road_map_length_m(const RoadMap *map);

// Of a node's number as the scenario gives it.
bool road_map_find_node(const RoadMap *map, const YamlNode *number, size_t *index, Error *error);

typedef struct {
    size_t *roads;
    size_t count;
    bool is_closed; // it ends where it began
} MapPath;

// `stops` is the scenario's list of node numbers, and `key` its name. Free `roads` even on failure.
bool road_map_find_path(const RoadMap *map, const YamlNode *stops, const char *key, MapPath *path,
                        Error *error);

void road_map_add_to_curve(const RoadMap *map, const Road *road, Curve *curve);
