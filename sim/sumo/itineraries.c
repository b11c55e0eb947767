#include "sim/sumo/itineraries.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "sim/sumo/router.h"

// The next leg of an itinerary.
typedef struct {
    SumoClasses class;
    float top_speed; // no more than the fastest lane's, so that most types search together
    uint32_t rank;   // of its goal
    Place goal;
    int32_t itinerary;
    int32_t step_count;
    uint8_t *steps; // of the legs before it
} Leg;

typedef struct {
    const Itinerary *itineraries;
    const Places *places;
    Routes *routes;
    int32_t first_route;
    const SumoNetwork *network;
    Router *router;
    Point corner; // of a square round the network
    double side_m;
} Planner;

static void square_measure(Planner *planner) {
    const SumoNetwork *network = planner->network;
    planner->corner = network->points[0];
    for (int32_t i = 0; i < network->point_count; i++)
        planner->corner = (Point){fmin(planner->corner.x, network->points[i].x),
                                  fmin(planner->corner.y, network->points[i].y)};
    planner->side_m = 1;
    for (int32_t i = 0; i < network->point_count; i++)
        planner->side_m = fmax(planner->side_m, fmax(network->points[i].x - planner->corner.x,
                                                     network->points[i].y - planner->corner.y));
}

// How far along a Hilbert curve the place is: those of near ranks are near each other.
static uint32_t place_rank(const Planner *planner, Place place) {
    const SumoNetwork *network = planner->network;
    const EdgeList sinks = place_edges(planner->places, &place, false);
    if (!sinks.count)
        return 0;
    const Point point =
        network->points[network->lanes[network->edges[sinks.edges[0]].first_lane].shape.first];
    uint32_t x = (uint32_t)((point.x - planner->corner.x) / planner->side_m * UINT16_MAX);
    uint32_t y = (uint32_t)((point.y - planner->corner.y) / planner->side_m * UINT16_MAX);
    uint32_t rank = 0;
    for (uint32_t half = 1 << 15; half; half /= 2) {
        const bool is_right = x & half, is_up = y & half;
        rank = 4 * rank + (3U * is_right ^ is_up);
        if (!is_up) {
            const uint32_t old_x = x;
            x = is_right ? ~y : y;
            y = is_right ? ~old_x : old_x;
        }
    }
    return rank;
}

static int by_search(const void *first, const void *second) {
    const Leg *a = first, *b = second;
    if (a->class != b->class)
        return a->class < b->class ? -1 : 1;
    if (a->top_speed != b->top_speed)
        return a->top_speed < b->top_speed ? -1 : 1;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return a->goal != b->goal ? a->goal < b->goal ? -1 : 1 : a->itinerary - b->itinerary;
}

// Gives the router the goals of the first legs, and returns how many legs that serves.
static int32_t batch_begin(const Planner *planner, Leg *legs, int32_t count) {
    router_begin(planner->router, legs[0].class, legs[0].top_speed);
    int32_t size = 0;
    for (int goals = 0; size < count; size++) {
        if (legs[size].class != legs[0].class || legs[size].top_speed != legs[0].top_speed)
            break;
        if (size && legs[size].goal == legs[size - 1].goal)
            continue;
        if (goals == ROUTER_GOALS)
            break;
        router_set_goal(planner->router, goals++,
                        place_edges(planner->places, &legs[size].goal, false));
    }
    return size;
}

// Leg `number` ends at the place after that. A leg that is its itinerary's last gets no class.
static bool leg_follow(const Planner *planner, Leg *leg, int32_t number, int goal, Error *error) {
    const Itinerary *itinerary = &planner->itineraries[leg->itinerary];
    EdgeRoute *route = &planner->routes->routes[planner->first_route + leg->itinerary];
    Place from = number ? route->last_edge : itinerary->places[0];
    int32_t edge =
        router_first_edge(planner->router, goal, place_edges(planner->places, &from, true));
    if (edge == SUMO_NONE) {
        route->unreached = number + (itinerary->place_count > 1);
        leg->class = 0;
        return true;
    }
    if (number == 0)
        route->first_edge = edge;
    for (int32_t step; (step = router_next_step(planner->router, goal, &edge)) != SUMO_NONE;)
        APPEND(leg->steps, leg->step_count) = (uint8_t)step;
    route->last_edge = edge;
    if (!routes_have_room(planner->routes, leg->step_count, error))
        return false;
    if (number + 2 < itinerary->place_count)
        return true;
    SumoDemand *demand = planner->routes->demand;
    route->classes = leg->class;
    route->first_step = demand->step_count;
    route->step_count = leg->step_count;
    for (int32_t i = 0; i < leg->step_count; i++)
        APPEND(demand->steps, demand->step_count) = leg->steps[i];
    leg->class = 0;
    return true;
}

static bool legs_follow(const Planner *planner, Leg *legs, int32_t count, int32_t number,
                        const Itinerary **failed, Error *error) {
    for (int32_t i = 0; i < count; i++) {
        const Itinerary *itinerary = &planner->itineraries[legs[i].itinerary];
        legs[i].goal = itinerary->places[number + (itinerary->place_count > 1)];
        legs[i].rank = place_rank(planner, legs[i].goal);
    }
    qsort(legs, count, sizeof *legs, by_search);
    for (int32_t i = 0, end = 0, goal = 0; i < count; i++) {
        if (i == end) {
            end += batch_begin(planner, legs + i, count - i);
            goal = 0;
        } else {
            goal += legs[i].goal != legs[i - 1].goal;
        }
        *failed = &planner->itineraries[legs[i].itinerary];
        if (!leg_follow(planner, &legs[i], number, goal, error))
            return false;
        if (!legs[i].class) {
            free(legs[i].steps);
            legs[i].steps = NULL;
        }
    }
    return true;
}

bool itineraries_route(const Itinerary *itineraries, int32_t count, const Places *places,
                       Routes *routes, const Itinerary **failed, Error *error) {
    if (!count)
        return true;
    const SumoNetwork *network = routes->net->network;
    Planner planner = {.itineraries = itineraries,
                       .places = places,
                       .routes = routes,
                       .first_route = routes->count,
                       .network = network,
                       .router = router_create(network)};
    square_measure(&planner);
    double fastest = 0;
    for (int32_t i = 0; i < network->lane_count; i++)
        fastest = fmax(fastest, network->lanes[i].speed);
    Leg *legs = memory_allocate(count, sizeof *legs);
    for (int32_t i = 0; i < count; i++) {
        APPEND(routes->routes, routes->count) = (EdgeRoute){.unreached = SUMO_NONE};
        legs[i] = (Leg){.class = itineraries[i].type->classes,
                        .top_speed = (float)fmin(itineraries[i].type->max_speed, fastest),
                        .itinerary = i};
    }
    bool is_done = true;
    for (int32_t number = 0; is_done && count; number++) {
        is_done = legs_follow(&planner, legs, count, number, failed, error);
        const int32_t old_count = count;
        count = 0;
        for (int32_t i = 0; i < old_count; i++)
            if (legs[i].class)
                legs[count++] = legs[i];
    }
    while (count)
        free(legs[--count].steps);
    free(legs);
    router_free(planner.router);
    return is_done;
}
