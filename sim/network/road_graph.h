// A map as one graph of evenly spaced points. Where edges run along the same tarmac, as before a
// fork or round a roundabout, they share their points.
#pragma once

#include "sim/road/road_map.h"

typedef struct {
    int32_t *items;
    int32_t count;
} Indices;

enum { FORWARDS, BACKWARDS };

typedef struct {
    Waypoint waypoint;
    Point point;
    int32_t first_links[2]; // each way; -1 for none
} GraphPoint;

typedef struct {
    int32_t to, next_link;
} GraphLink;

typedef struct {
    double spacing_m;
    GraphPoint *points; // the map's nodes come first
    int32_t count;
    GraphLink *links;
    int32_t link_count;
    Indices *edges; // for each of the map's, its points from node to node
    size_t edge_count;
} RoadGraph;

#define FOR_EACH_LINK(link, graph, point, way)                                                     \
    for (int32_t link = (graph)->points[point].first_links[way]; link >= 0;                        \
         link = (graph)->links[link].next_link)

// Edges share points where they are within `tolerance_m` of each other.
RoadGraph road_graph_make(const RoadMap *map, double spacing_m, double tolerance_m);
void road_graph_free(RoadGraph *graph);

int road_graph_degree(const RoadGraph *graph, int32_t point, int way);

// Appends an edge's points, without the first if the list ends in that already.
void road_graph_follow(const RoadGraph *graph, size_t edge, Indices *points);
