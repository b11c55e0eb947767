// The quickest ways through an empty network, at the costs of SUMO's router. One search serves a
// batch of goals, and costs little more than a search for one if they are near each other. A way
// does not depend on what else is in its batch.
#pragma once

#include "sim/sumo/places.h"

enum { ROUTER_GOALS = 16 };

typedef struct Router Router;

Router *router_create(const SumoNetwork *network);
void router_free(Router *router);

// Forgets the goals. It is quick if the class and the top speed are as before.
void router_begin(Router *router, SumoClasses class, double top_speed);

// Any of the sinks is the goal. All of a batch's come before its first question.
void router_set_goal(Router *router, int goal, EdgeList sinks);

// The source from which the goal is soonest reached, or SUMO_NONE if none leads there.
int32_t router_first_edge(Router *router, int goal, EdgeList sources);

// Which of the edge's turns comes next on the way from there, or SUMO_NONE at the goal. Moves the
// edge on.
int32_t router_next_step(const Router *router, int goal, int32_t *edge);
