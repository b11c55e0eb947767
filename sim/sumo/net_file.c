#include "sim/sumo/net_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "sim/sumo/classes.h"
#include "sim/sumo/file_kind.h"
#include "sim/sumo/omissions.h"

#define FARTHEST_M 1e8
enum { MOST_LINKS = 256 }; // of a junction, as in SUMO

static bool junction_find(NetFile *file, const Element *element, const char *key, int32_t *index) {
    const char *id = NULL;
    if (!element_require(element, key, &id))
        return false;
    SumoNetwork *network = file->network;
    if (!ids_find(&file->junction_ids, id)) {
        int32_t count = network->junction_count;
        if (!ids_add(&file->junction_ids, element, "junction", id, count))
            return false;
        APPEND(file->junctions, count) =
            (NetJunction){.name = file->junction_ids.newest, .line = element->line};
        APPEND(network->junctions, network->junction_count) = (SumoJunction){0};
    }
    return ids_get(&file->junction_ids, element, "junction", id, index);
}

static bool edge_start(NetFile *file, const Element *element) {
    static const char *const functions[] = {"normal", "internal", "crossing", "walkingarea", NULL};
    SumoNetwork *network = file->network;
    const char *function = element_text(element, "function");
    const int kind = !function || words_have("connector sink source", function)
                         ? EDGE_NORMAL
                         : text_index(functions, function);
    if (kind < 0)
        return REFUSE(element, "unknown function '%s' of an edge", xml_excerpt(function).text);
    const char *id = NULL;
    if (!element_require(element, "id", &id) ||
        !ids_add(&file->edge_ids, element, "edge", id, file->edge_count))
        return false;
    APPEND(file->edges, file->edge_count) =
        (NetEdge){(EdgeKind)kind, network->edge_count, file->lane_count, 0};
    omissions_add(file->config->omissions, "pedestrian crossings", kind == EDGE_CROSSING);
    if (kind != EDGE_NORMAL)
        return true;
    omissions_add_attributes(file->config->omissions, element, "edges",
                             "id from to priority type shape name spreadType function length "
                             "distance routingType");
    SumoEdge edge = {.first_lane = network->lane_count};
    if (!junction_find(file, element, "from", &edge.from) ||
        !junction_find(file, element, "to", &edge.to))
        return false;
    edge.id = memory_required(strdup(id));
    APPEND(network->edges, network->edge_count) = edge;
    return true;
}

static bool point_read(const char *text, Point *point) {
    double xyz[3];
    for (int i = 0; i < 3; i++) {
        char *end = NULL;
        xyz[i] = strtod(text, &end);
        if (end == text || !(fabs(xyz[i]) <= FARTHEST_M))
            return false;
        if (*end != ',') {
            *point = (Point){xyz[0], xyz[i > 0]};
            return i > 0 && !*end;
        }
        text = end + 1;
    }
    return false;
}

static bool shape_read(const Element *element, Point **points, int32_t *count, SumoShape *shape) {
    const char *list = NULL;
    if (!element_require(element, "shape", &list))
        return false;
    shape->first = *count;
    for (Text word; word_next(&list, &word); shape->count++) {
        Point point;
        if (!point_read(word.text, &point))
            return REFUSE(element, "'%s' in the shape is not x,y or x,y,z within %g m",
                          xml_excerpt(word.text).text, FARTHEST_M);
        APPEND(*points, *count) = point;
    }
    return shape->count >= 2 || REFUSE(element, "a lane's shape needs at least two points");
}

static bool lane_read(NetFile *file, const Element *element) {
    SumoNetwork *network = file->network;
    NetEdge *edge = &file->edges[file->edge_count - 1];
    const bool is_normal = edge->kind == EDGE_NORMAL;
    SumoLane lane = {.edge = file->edge_count - 1, .width_m = 3.2};
    const char *text = NULL;
    if (!element_require(element, "id", &text) ||
        !ids_add(&file->lane_ids, element, "lane", text, file->lane_count))
        return false;
    // As in SUMO, its place in the edge counts, and its `index` does not.
    if (edge->lane_count == SUMO_MOST_LANES)
        return REFUSE(element, "an edge can have at most %d lanes", SUMO_MOST_LANES);
    if (edge->kind <= EDGE_INTERNAL &&
        !(element_require(element, "length", &text) && element_require(element, "speed", &text) &&
          element_number(element, "length", (Range){is_normal ? 0.001 : 0, LONGEST_LANE_M},
                         &lane.length_m) &&
          element_number(element, "speed", (Range){0.001, FASTEST_SPEED}, &lane.speed) &&
          classes_read(element, &lane.classes) &&
          shape_read(element, is_normal ? &network->points : &file->inner_points,
                     is_normal ? &network->point_count : &file->inner_point_count, &lane.shape)))
        return false;
    if (is_normal && !element_number(element, "width", (Range){0.01, 100}, &lane.width_m))
        return false;
    edge->lane_count++;
    APPEND(file->lanes, file->lane_count) =
        (NetLane){lane, network->lane_count, SUMO_NONE, SUMO_NONE, 0};
    if (!is_normal)
        return true;
    omissions_add_attributes(file->config->omissions, element, "lanes",
                             "id index speed length width allow disallow shape customShape type "
                             "endOffset outlineShape acceleration");
    lane.edge = edge->index;
    APPEND(network->lanes, network->lane_count) = lane;
    network->edges[edge->index].lane_count++;
    return true;
}

static bool junction_start(NetFile *file, Element *element) {
    const char *type = element_text(element, "type");
    if (type && text_equal(type, "internal")) {
        element->is_skipped = true;
        return true;
    }
    if (!junction_find(file, element, "id", &file->junction))
        return false;
    NetJunction *junction = &file->junctions[file->junction];
    if (junction->is_defined)
        return REFUSE(element, "there is already a junction '%s'; give each its own id",
                      xml_excerpt(element_text(element, "id")).text);
    junction->is_defined = true;
    junction->line = element->line;
    junction->is_for_rail = type && words_have("rail_signal rail_crossing", type);
    omissions_add(file->config->omissions, "rail signals and crossings (left open)",
                  junction->is_for_rail);
    junction->first_incoming = file->incoming_count;
    file->request_count = 0;
    const char *list = element_text(element, "incLanes");
    for (Text word; list && word_next(&list, &word); junction->incoming_count++) {
        int32_t lane = 0;
        if (!ids_get(&file->lane_ids, element, "lane", word.text, &lane))
            return false;
        APPEND(file->incoming, file->incoming_count) = lane;
    }
    return true;
}

static bool request_read(NetFile *file, const Element *element) {
    SumoJunction *junction = &file->network->junctions[file->junction];
    const char *response = NULL;
    int32_t row = file->request_count;
    if (!element_require(element, "response", &response) ||
        !element_integer(element, "index", (Range){0, MOST_LINKS - 1}, &row))
        return false;
    const size_t size = strlen(response);
    if (strspn(response, "01") < size || size > MOST_LINKS)
        return REFUSE(element, "a response must be up to %d digits, each 0 or 1", MOST_LINKS);
    if (row != file->request_count++)
        return REFUSE(element, "the request's index is %d, but %d comes next", row,
                      file->request_count - 1);
    if (row == 0)
        *junction = (SumoJunction){(int32_t)size, memory_allocate(size * size, sizeof(bool))};
    if (size != (size_t)junction->request_count || row >= junction->request_count)
        return REFUSE(element, "each response must have a digit for each request of its junction");
    for (size_t link = 0; link < size; link++) // link 0 is at the right end
        junction->responses[row * size + link] = response[size - 1 - link] == '1';
    return true;
}

static bool roundabout_read(NetFile *file, const Element *element) {
    const char *list = element_text(element, "edges");
    for (Text word; list && word_next(&list, &word);) {
        int32_t edge = 0;
        if (!ids_get(&file->edge_ids, element, "edge", word.text, &edge))
            return false;
        if (file->edges[edge].kind == EDGE_NORMAL)
            file->network->edges[file->edges[edge].index].is_in_roundabout = true;
    }
    return true;
}

static bool top_element_start(NetFile *file, Element *element) {
    file->within = IN_NOTHING;
    if (element_is(element, "connection"))
        return connection_read(file, element);
    if (element_is(element, "edge")) {
        file->within = IN_EDGE;
        return edge_start(file, element);
    }
    if (element_is(element, "junction")) {
        file->within = IN_JUNCTION;
        return junction_start(file, element);
    }
    if (element_is(element, "tlLogic")) {
        file->within = IN_PROGRAM;
        return lights_start_program(&file->lights, element, true);
    }
    if (element_is(element, "roundabout"))
        return roundabout_read(file, element);
    // What types say is already in the lanes.
    if (!words_have("location type", element->name))
        omissions_add_element(file->config->omissions, element);
    else
        element->is_skipped = !element_is(element, "type");
    return true;
}

static bool on_start(void *context, Element *element) {
    NetFile *file = context;
    if (element->depth == 0)
        return file_kind_check(element, FILE_NETWORK);
    if (element->depth == 1)
        return top_element_start(file, element);
    if (file->within == IN_PROGRAM)
        return lights_read_child(&file->lights, element);
    if (element->depth == 2 && file->within == IN_EDGE && element_is(element, "lane"))
        return lane_read(file, element);
    if (element->depth == 2 && file->within == IN_JUNCTION && element_is(element, "request"))
        return request_read(file, element);
    omissions_add_element(file->config->omissions, element);
    return true;
}

static bool on_end(void *context, Element *element) {
    NetFile *file = context;
    if (element->depth == 0)
        return file->network->edge_count || REFUSE(element, "the network has no edges");
    if (element->depth > 1)
        return true;
    if (file->within == IN_PROGRAM)
        return lights_end_program(&file->lights, element);
    if (file->within == IN_EDGE && !file->edges[file->edge_count - 1].lane_count)
        return REFUSE(element, "the edge has no <lane>");
    if (file->within == IN_JUNCTION &&
        file->request_count != file->network->junctions[file->junction].request_count)
        return REFUSE(element, "the junction has %d requests, but their responses have %d digits",
                      file->request_count, file->network->junctions[file->junction].request_count);
    return true;
}

bool net_file_read(NetFile *file, const SumoConfig *config, SumoNetwork *network, Error *error) {
    *file = (NetFile){
        .config = config, .network = network, .lights = {.config = config, .network = network}};
    if (!xml_read(config->network, on_start, on_end, file, error))
        return false;
    for (int32_t i = 0; i < network->junction_count; i++)
        if (!file->junctions[i].is_defined) {
            error_fill(error, STATUS_BAD_INPUT, "unknown junction '%s'",
                       xml_excerpt(file->junction_ids.names + file->junctions[i].name).text);
            return xml_locate(error, config->network, file->junctions[i].line);
        }
    if (!connections_join(file, error))
        return false;
    free(file->connections);
    free(file->inner_points);
    file->connections = NULL;
    file->inner_points = NULL;
    return true;
}

static bool normal_edge(const NetEdge *found, const Element *element, const char *id,
                        int32_t *edge) {
    *edge = found->index;
    return found->kind == EDGE_NORMAL ||
           REFUSE(element, "'%s' is inside a junction; name only what is between junctions",
                  xml_excerpt(id).text);
}

bool net_file_edge(const NetFile *file, const Element *element, const char *id, int32_t *edge) {
    const int32_t *found = ids_find(&file->edge_ids, id);
    return found ? normal_edge(&file->edges[*found], element, id, edge)
                 : REFUSE(element, "unknown edge '%s'; was this file made for another network?",
                          xml_excerpt(id).text);
}

bool net_file_lane_edge(const NetFile *file, const Element *element, const char *id,
                        int32_t *edge) {
    const int32_t *found = ids_find(&file->lane_ids, id);
    return found ? normal_edge(&file->edges[file->lanes[*found].lane.edge], element, id, edge)
                 : REFUSE(element, "unknown lane '%s'; was this file made for another network?",
                          xml_excerpt(id).text);
}

void net_file_free(NetFile *file) {
    lights_free(&file->lights);
    ids_free(&file->edge_ids);
    ids_free(&file->lane_ids);
    ids_free(&file->junction_ids);
    free(file->edges);
    free(file->lanes);
    free(file->junctions);
    free(file->connections);
    free(file->inner_points);
    free(file->incoming);
}
