// Routes that files give edge by edge: <route> and <routeDistribution>.
#pragma once

#include "sim/sumo/catalogue.h"
#include "sim/sumo/net_file.h"

typedef struct {
    int32_t first_edge, last_edge;
    int32_t first_step, step_count; // in the demand
    SumoClasses classes;            // that can drive all of it
    int32_t unreached;              // an edge to which its last has no turn, or SUMO_NONE
} EdgeRoute;

typedef struct {
    const NetFile *net;
    SumoDemand *demand;
    Catalogue catalogue;
    EdgeRoute *routes;
    int32_t count;
} Routes;

// Those that may use some lane of the edge.
SumoClasses edge_classes(const SumoNetwork *network, int32_t edge);

// One that is within a vehicle or a distribution needs no id.
bool route_start(Routes *routes, const Element *element, bool needs_id, Choice *choice);
bool route_distribution_start(Routes *routes, const Element *element, bool needs_id,
                              Choice *choice);

// Whether a route of so many steps is within the limits.
bool routes_have_room(const Routes *routes, int32_t step_count, Error *error);

// Says where a vehicle of the class cannot go on. Returns false.
bool route_refuse(const Routes *routes, const EdgeRoute *route, SumoClasses class, Error *error);

void routes_free(Routes *routes);
