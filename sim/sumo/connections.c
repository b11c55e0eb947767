// A network's connections: each with its internal lanes, its light and its request, by turn.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "sim/sumo/classes.h"
#include "sim/sumo/net_file.h"
#include "sim/sumo/omissions.h"

enum { MOST_INTERNAL_LANES = 8 }; // in a row; netconvert makes one or two
#define SHORTEST_INTERNAL_LANE_M 0.1

static bool end_read(const NetFile *file, const Element *element, const char *edge_key,
                     const char *lane_key, int32_t *lane) {
    const char *text = NULL;
    int32_t edge = 0;
    if (!element_require(element, edge_key, &text) ||
        !ids_get(&file->edge_ids, element, "edge", text, &edge) ||
        !element_require(element, lane_key, &text) ||
        !element_integer(element, lane_key, (Range){0, file->edges[edge].lane_count - 1}, lane))
        return false;
    *lane += file->edges[edge].first_lane;
    return true;
}

static const NetEdge *edge_of(const NetFile *file, int32_t lane) {
    return &file->edges[file->lanes[lane].lane.edge];
}

static bool via_read(const NetFile *file, const Element *element, int32_t *via) {
    const char *id = element_text(element, "via");
    *via = SUMO_NONE;
    return !id || !*id ||
           (ids_get(&file->lane_ids, element, "lane", id, via) &&
            (edge_of(file, *via)->kind == EDGE_INTERNAL ||
             REFUSE(element, "'via' is '%s', which is no internal lane", xml_excerpt(id).text)));
}

static bool control_read(NetFile *file, const Element *element, const NetJunction *junction,
                         SumoConnection *connection) {
    const char *state = NULL;
    if (!element_require(element, "state", &state))
        return false;
    if (state[1] || !strchr("Mm=swZOo", state[0]))
        return REFUSE(element, "the state '%s' is not one of M m = s w Z O o",
                      xml_excerpt(state).text);
    connection->state = state[0];
    connection->visibility_m = state[0] == 'Z' ? 100 : 4.5;
    connection->program = connection->index = SUMO_NONE;
    if (!element_number(element, "visibility", (Range){0, LONGEST_LANE_M},
                        &connection->visibility_m))
        return false;
    const char *light = element_text(element, "tl");
    if (!light || !*light)
        return true;
    if (junction->is_for_rail) {
        connection->state = 'M';
        return true;
    }
    const char *text = NULL;
    return element_require(element, "linkIndex", &text) &&
           element_integer(element, "linkIndex", (Range){-1, 32767}, &connection->index) &&
           (connection->index == SUMO_NONE ||
            lights_connect(&file->lights, element, light, connection->index, &connection->program));
}

bool connection_read(NetFile *file, const Element *element) {
    NetConnection link = {.line = element->line, .order = file->connection_count};
    int32_t to = 0;
    if (!end_read(file, element, "from", "fromLane", &link.from) ||
        !end_read(file, element, "to", "toLane", &to) || !via_read(file, element, &link.via))
        return false;
    const NetEdge *from_edge = edge_of(file, link.from), *to_edge = edge_of(file, to);
    NetLane *from = &file->lanes[link.from];
    if (from_edge->kind == EDGE_INTERNAL) {
        from->next = link.via;
        omissions_add(file->config->omissions, "signals inside junctions",
                      element_text(element, "tl") != NULL);
        return true;
    }
    // Of the links for pedestrians, only those onto a crossing have a request.
    link.connection.request = from->link_count;
    from->link_count += from_edge->kind == EDGE_WALKING_AREA ? to_edge->kind == EDGE_CROSSING
                                                             : to_edge->kind != EDGE_WALKING_AREA;
    if (from_edge->kind != EDGE_NORMAL || to_edge->kind != EDGE_NORMAL)
        return true;
    link.from_edge = from_edge->index;
    link.to_edge = to_edge->index;
    const SumoEdge *edges = file->network->edges;
    if (edges[link.from_edge].to != edges[link.to_edge].from)
        return REFUSE(element, "edge '%s' does not begin at the junction where '%s' ends",
                      xml_excerpt(edges[link.to_edge].id).text,
                      xml_excerpt(edges[link.from_edge].id).text);
    if (!classes_read(element, &link.connection.classes) ||
        !control_read(file, element, &file->junctions[edges[link.from_edge].to], &link.connection))
        return false;
    omissions_add_attributes(file->config->omissions, element, "connections",
                             "from to fromLane toLane via tl linkIndex linkIndex2 dir state "
                             "visibility allow disallow pass uncontrolled contPos speed length "
                             "shape type");
    link.connection.from_lane = from->index;
    link.connection.to_lane = file->lanes[to].index;
    APPEND(file->connections, file->connection_count) = link;
    return true;
}

// Requests go by a junction's incoming lanes, and then by each lane's links as they are in the
// file.
static void requests_number(NetFile *file) {
    for (int32_t i = 0; i < file->network->junction_count; i++) {
        const NetJunction *junction = &file->junctions[i];
        int32_t count = 0;
        for (int32_t k = 0; k < junction->incoming_count; k++) {
            NetLane *lane = &file->lanes[file->incoming[junction->first_incoming + k]];
            const NetEdge *edge = &file->edges[lane->lane.edge];
            if (edge->kind == EDGE_NORMAL && file->network->edges[edge->index].to == i)
                lane->first_request = count;
            if (count <= UINT16_MAX) // far past any junction's requests, and short of overflow
                count += lane->link_count;
        }
    }
}

static bool request_find(const NetFile *file, NetConnection *link, Error *error) {
    const int32_t junction = file->network->edges[link->from_edge].to;
    const int32_t count = file->network->junctions[junction].request_count;
    const int32_t first = file->lanes[link->from].first_request;
    link->connection.request = count ? first + link->connection.request : SUMO_NONE;
    return !count || (first != SUMO_NONE && link->connection.request < count) ||
           FAIL(error, STATUS_BAD_INPUT,
                "junction '%s' has no request for this connection; rebuild the network with "
                "netconvert -s",
                xml_excerpt(file->junction_ids.names + file->junctions[junction].name).text);
}

static void shape_add(SumoNetwork *network, SumoShape *shape, Point point) {
    APPEND(network->points, network->point_count) = point;
    shape->count++;
}

static bool internal_lanes_join(const NetFile *file, NetConnection *link, Error *error) {
    SumoNetwork *network = file->network;
    SumoConnection *connection = &link->connection;
    const SumoLane *from = &network->lanes[connection->from_lane];
    const SumoLane *to = &network->lanes[connection->to_lane];
    connection->classes &= from->classes & to->classes;
    connection->shape = (SumoShape){network->point_count, 0};
    connection->length_m = connection->wait_m = connection->speed = NAN;
    if (link->via == SUMO_NONE) {
        connection->speed = fmin(from->speed, to->speed);
        shape_add(network, &connection->shape,
                  network->points[from->shape.first + from->shape.count - 1]);
        shape_add(network, &connection->shape, network->points[to->shape.first]);
    }
    for (int32_t via = link->via, count = 0; via != SUMO_NONE; via = file->lanes[via].next) {
        if (file->lanes[via].link_count++) // or one shape could be copied without bound
            return FAIL(error, STATUS_BAD_INPUT,
                        "an internal lane of this connection is used twice; rebuild the network "
                        "with netconvert -s");
        const SumoLane *lane = &file->lanes[via].lane;
        if (count == 1)
            connection->wait_m = connection->length_m;
        connection->length_m =
            (count ? connection->length_m : 0) + fmax(lane->length_m, SHORTEST_INTERNAL_LANE_M);
        connection->speed = fmin(connection->speed, lane->speed);
        connection->classes &= lane->classes;
        for (int32_t i = count > 0; i < lane->shape.count; i++) // it begins where the last ended
            shape_add(network, &connection->shape, file->inner_points[lane->shape.first + i]);
        if (++count > MOST_INTERNAL_LANES)
            return FAIL(error, STATUS_BAD_INPUT, "the connection has over %d internal lanes",
                        MOST_INTERNAL_LANES);
    }
    return true;
}

static bool turn_add(SumoNetwork *network, const NetConnection *link, Error *error) {
    SumoEdge *edge = &network->edges[link->from_edge];
    if (!edge->turn_count)
        edge->first_turn = network->turn_count;
    if (!edge->turn_count || network->turns[network->turn_count - 1].to_edge != link->to_edge) {
        if (edge->turn_count++ == SUMO_MOST_TURNS)
            return FAIL(error, STATUS_BAD_INPUT, "an edge can lead to at most %d others",
                        SUMO_MOST_TURNS);
        APPEND(network->turns, network->turn_count) =
            (SumoTurn){link->to_edge, network->connection_count, 0};
    }
    network->turns[network->turn_count - 1].connection_count++;
    APPEND(network->connections, network->connection_count) = link->connection;
    return true;
}

static int by_turn(const void *first, const void *second) {
    const NetConnection *a = first, *b = second;
    return a->from_edge != b->from_edge ? a->from_edge - b->from_edge
           : a->to_edge != b->to_edge   ? a->to_edge - b->to_edge
                                        : a->order - b->order;
}

bool connections_join(NetFile *file, Error *error) {
    if (!file->connections)
        return true;
    requests_number(file);
    qsort(file->connections, file->connection_count, sizeof *file->connections, by_turn);
    for (int32_t i = 0; i < file->connection_count; i++) {
        NetConnection *link = &file->connections[i];
        if (!request_find(file, link, error) || !internal_lanes_join(file, link, error) ||
            !turn_add(file->network, link, error))
            return xml_locate(error, file->config->network, link->line);
    }
    return true;
}
