#include "sim/sumo/routes.h"

#include <stdlib.h>

#include "base/memory.h"
#include "sim/sumo/classes.h"
#include "sim/sumo/omissions.h"

enum { MOST_ROUTE_EDGES = 1000000, MOST_STEPS = 2000000000 };

SumoClasses edge_classes(const SumoNetwork *network, int32_t edge) {
    SumoClasses classes = 0;
    for (int32_t i = 0; i < network->edges[edge].lane_count; i++)
        classes |= network->lanes[network->edges[edge].first_lane + i].classes;
    return classes;
}

static SumoClasses turn_classes(const SumoNetwork *network, int32_t turn) {
    SumoClasses classes = 0;
    for (int32_t i = 0; i < network->turns[turn].connection_count; i++)
        classes |= network->connections[network->turns[turn].first_connection + i].classes;
    return classes;
}

bool routes_have_room(const Routes *routes, int32_t step_count, Error *error) {
    return (step_count < MOST_ROUTE_EDGES && routes->demand->step_count < MOST_STEPS) ||
           FAIL(error, STATUS_BAD_INPUT, "a route can have at most %s edges, and all routes %s",
                text_count(MOST_ROUTE_EDGES).text, text_count(MOST_STEPS).text);
}

// Takes the turn of that number from the route's last edge.
static bool route_add_step(Routes *routes, EdgeRoute *route, int32_t step, Error *error) {
    const SumoNetwork *network = routes->net->network;
    if (!routes_have_room(routes, route->step_count + 1, error))
        return false;
    const int32_t turn = network->edges[route->last_edge].first_turn + step;
    APPEND(routes->demand->steps, routes->demand->step_count) = (uint8_t)step;
    route->step_count++;
    route->last_edge = network->turns[turn].to_edge;
    route->classes &= turn_classes(network, turn);
    return true;
}

// A route with a gap is kept up to there, since it is no error until a vehicle takes it.
static bool edge_add(Routes *routes, EdgeRoute *route, int32_t edge, Error *error) {
    const SumoNetwork *network = routes->net->network;
    if (route->first_edge == SUMO_NONE) {
        route->first_edge = route->last_edge = edge;
        route->classes = edge_classes(network, edge);
        return true;
    }
    if (route->unreached != SUMO_NONE)
        return true;
    const SumoEdge *last = &network->edges[route->last_edge];
    for (int32_t step = 0; step < last->turn_count; step++)
        if (network->turns[last->first_turn + step].to_edge == edge)
            return route_add_step(routes, route, step, error);
    route->unreached = edge;
    route->classes = 0;
    return true;
}

static bool edges_read(Routes *routes, const Element *element, EdgeRoute *route) {
    const char *edges = NULL;
    int32_t repeats = 0;
    if (!element_require(element, "edges", &edges) ||
        !element_integer(element, "repeat", (Range){0, MOST_ROUTE_EDGES}, &repeats))
        return false;
    *route = (EdgeRoute){
        .first_edge = SUMO_NONE, .first_step = routes->demand->step_count, .unreached = SUMO_NONE};
    for (Text word; word_next(&edges, &word);) {
        int32_t edge = 0;
        if (!net_file_edge(routes->net, element, word.text, &edge) ||
            !edge_add(routes, route, edge, element->error))
            return false;
    }
    if (route->first_edge == SUMO_NONE)
        return REFUSE(element, "the route has no edges");
    const int32_t lap = route->step_count;
    for (; repeats > 0 && route->unreached == SUMO_NONE; repeats--) {
        if (!edge_add(routes, route, route->first_edge, element->error))
            return false;
        for (int32_t i = 0; i < lap && route->unreached == SUMO_NONE; i++)
            if (!route_add_step(routes, route, routes->demand->steps[route->first_step + i],
                                element->error))
                return false;
    }
    return true;
}

static bool id_add(Routes *routes, const Element *element, Choice choice) {
    const char *id = NULL;
    return element_require(element, "id", &id) &&
           ids_add(&routes->catalogue.ids, element, "route", id, choice);
}

bool route_start(Routes *routes, const Element *element, bool needs_id, Choice *choice) {
    Catalogue *catalogue = &routes->catalogue;
    const char *other = element_text(element, "refId");
    double weight = 1;
    omissions_add_attributes(routes->net->config->omissions, element, "routes",
                             "edges id refId probability repeat cycleTime cost color exitTimes "
                             "routeLength replacedOnEdge replacedAtTime replacedOnIndex reason");
    if (!element_number(element, "probability", WEIGHTS, &weight))
        return false;
    if (other)
        return ids_get(&catalogue->ids, element, "route", other, choice) &&
               catalogue_add_member(catalogue, element, *choice, weight);
    EdgeRoute route;
    if (!edges_read(routes, element, &route))
        return false;
    *choice = routes->count;
    APPEND(routes->routes, routes->count) = route;
    // SUMO makes up the id of a route within another element, whatever that says.
    return (!needs_id || id_add(routes, element, *choice)) &&
           catalogue_add_member(catalogue, element, *choice, weight);
}

bool route_distribution_start(Routes *routes, const Element *element, bool needs_id,
                              Choice *choice) {
    Catalogue *catalogue = &routes->catalogue;
    *choice = catalogue_open(catalogue);
    if (needs_id && !id_add(routes, element, *choice))
        return false;
    const char *list = element_text(element, "routes");
    const char *weights = element_text(element, "probabilities");
    for (Text word; list && word_next(&list, &word);) {
        Choice member = 0;
        double weight = 1;
        if (!ids_get(&catalogue->ids, element, "route", word.text, &member) ||
            !weight_next(element, &weights, &weight) ||
            !catalogue_add_member(catalogue, element, member, weight))
            return false;
    }
    return true;
}

bool route_refuse(const Routes *routes, const EdgeRoute *route, SumoClasses class, Error *error) {
    const SumoNetwork *network = routes->net->network;
    int32_t from = route->first_edge, to = route->unreached;
    if (!(edge_classes(network, from) & class))
        return FAIL(error, STATUS_BAD_INPUT, "no lane of its first edge, '%s', allows class %s",
                    xml_excerpt(network->edges[from].id).text, class_name(class));
    for (int32_t i = 0; i < route->step_count; i++) {
        const int32_t turn =
            network->edges[from].first_turn + routes->demand->steps[route->first_step + i];
        if (!(turn_classes(network, turn) & class)) {
            to = network->turns[turn].to_edge;
            break;
        }
        from = network->turns[turn].to_edge;
    }
    return FAIL(error, STATUS_BAD_INPUT, "no connection leads from edge '%s' to '%s' for class %s",
                xml_excerpt(network->edges[from].id).text, xml_excerpt(network->edges[to].id).text,
                class_name(class));
}

void routes_free(Routes *routes) {
    catalogue_free(&routes->catalogue);
    free(routes->routes);
}
