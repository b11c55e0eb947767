// The quickest way between edges of an empty network, at the costs of SUMO's router.
#pragma once

#include "sim/sumo/places.h"

typedef struct Router Router;

Router *router_create(const SumoNetwork *network);
void router_free(Router *router);

// Its steps are as a trip's, and last until the next search.
typedef struct {
    int32_t first_edge, step_count;
    const uint8_t *steps;
} FoundWay;

// From any of the sources to any of the sinks. False if there is no way for that type.
bool router_find(Router *router, const SumoType *type, EdgeList sources, EdgeList sinks,
                 FoundWay *way);
