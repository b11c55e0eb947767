// A .net.xml file: its edges, lanes and junctions are read in net_file.c, and its connections are
// read and joined up in connections.c.
#pragma once

#include "sim/sumo/lights.h"

typedef enum { EDGE_NORMAL, EDGE_INTERNAL, EDGE_CROSSING, EDGE_WALKING_AREA } EdgeKind;

// These two are of every kind. `index` is in the network, which has only the normal ones.
typedef struct {
    EdgeKind kind;
    int32_t index, first_lane, lane_count;
} NetEdge;

typedef struct {
    SumoLane lane; // its edge is a NetEdge; unless that is normal, its shape is in `inner_points`
    int32_t index;
    int32_t next;                      // the internal lane after an internal one, or SUMO_NONE
    int32_t first_request, link_count; // the first is SUMO_NONE until its junction lists it
} NetLane;

typedef struct {
    int32_t name, line; // where it is defined, or until then where an edge first names it
    int32_t first_incoming, incoming_count;
    bool is_defined, is_for_rail;
} NetJunction;

typedef struct {
    SumoConnection connection;             // whose request counts from its lane's first
    int32_t from_edge, to_edge, from, via; // the last two are NetLanes
    int32_t line, order;
} NetConnection;

typedef struct {
    const SumoConfig *config;
    SumoNetwork *network;
    Lights lights;
    Ids edge_ids, lane_ids, junction_ids;
    NetEdge *edges;
    NetLane *lanes;
    NetJunction *junctions; // as many as in the network
    NetConnection *connections;
    Point *inner_points;
    int32_t *incoming; // the NetLanes that enter each junction
    int32_t edge_count, lane_count, connection_count, inner_point_count, incoming_count;
    enum { IN_NOTHING, IN_EDGE, IN_JUNCTION, IN_PROGRAM } within;
    int32_t junction, request_count; // the one that is open, and how many of its rows are read
} NetFile;

#define FASTEST_SPEED 200
#define LONGEST_LANE_M 1e5

// The file is kept, since the demand refers to its ids. Free it even on failure.
bool net_file_read(NetFile *file, const SumoConfig *config, SumoNetwork *network, Error *error);
void net_file_free(NetFile *file);

// A normal edge, by its id or by that of one of its lanes.
bool net_file_edge(const NetFile *file, const Element *element, const char *id, int32_t *edge);
bool net_file_lane_edge(const NetFile *file, const Element *element, const char *id, int32_t *edge);

bool connection_read(NetFile *file, const Element *element);
bool connections_join(NetFile *file, Error *error);
