// A* with landmarks (Goldberg and Harrelson's ALT): by the triangle inequality, the times to and
// from a few far edges bound the time between any two. Times are whole milliseconds, so that ties
// are exact and every machine finds the same way.
#include "sim/sumo/router.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "sim/sumo/routes.h"

enum { LANDMARKS = 8, BOUNDS = 2 * LANDMARKS, FARTHEST_MS = 1 << 29, MOST_GRAPHS = 8 };
#define MINOR_LINK_PENALTY_S 1.5 // the default of weights.minor-penalty

typedef struct {
    int32_t to, time_ms; // through the junction, and along all of the edge that it leads to
    int32_t turn;
} Arc;

typedef struct {
    int32_t *firsts; // for each edge, and one more
    Arc *arcs;
} Arcs;

// For an edge: the time from each landmark, and minus the time to it. No way from one edge to
// another is quicker than any of these rises.
typedef struct {
    int32_t ms[BOUNDS];
} Potentials;

// The network for one class and top speed.
typedef struct {
    SumoClasses class;
    double top_speed;
    Arcs arcs;
    Potentials *potentials;
} Graph;

typedef struct {
    int64_t time_ms;
    int32_t bound_ms, before, turn;
    uint32_t search, sink_of; // the last search that reached it, and the last that sought it
} Visit;

typedef struct {
    int64_t key;
    int32_t edge;
} Queued;

struct Router {
    const SumoNetwork *network;
    double fastest;
    Graph graphs[MOST_GRAPHS];
    int32_t graph_count;
    Visit *visits;
    uint32_t search;
    Queued *heap;
    int32_t heap_count;
    uint8_t *steps;
};

Router *router_create(const SumoNetwork *network) {
    Router *router = memory_allocate(1, sizeof *router);
    router->network = network;
    for (int32_t i = 0; i < network->lane_count; i++)
        router->fastest = fmax(router->fastest, network->lanes[i].speed);
    router->visits = memory_allocate(network->edge_count, sizeof *router->visits);
    router->heap =
        memory_allocate((size_t)network->turn_count + network->edge_count, sizeof(Queued));
    router->steps = memory_allocate(network->edge_count, 1);
    return router;
}

static void arcs_free(Arcs *arcs) {
    free(arcs->firsts);
    free(arcs->arcs);
}

static void graph_free(Graph *graph) {
    arcs_free(&graph->arcs);
    free(graph->potentials);
}

void router_free(Router *router) {
    if (!router)
        return;
    for (int32_t i = 0; i < MOST_GRAPHS; i++)
        graph_free(&router->graphs[i]);
    free(router->visits);
    free(router->heap);
    free(router->steps);
    free(router);
}

static void heap_push(Router *router, Queued item) {
    Queued *heap = router->heap;
    int32_t i = router->heap_count++;
    for (; i > 0 && heap[(i - 1) / 2].key > item.key; i = (i - 1) / 2)
        heap[i] = heap[(i - 1) / 2];
    heap[i] = item;
}

static Queued heap_pop(Router *router) {
    Queued *heap = router->heap;
    const Queued least = heap[0], last = heap[--router->heap_count];
    int32_t i = 0;
    for (int32_t child = 1; child < router->heap_count; child = 2 * i + 1) {
        child += heap[child + 1].key < heap[child].key; // `last` is still there, past the end
        if (heap[child].key >= last.key)
            break;
        heap[i] = heap[child];
        i = child;
    }
    heap[i] = last;
    return least;
}

static int32_t to_ms(double time_s) {
    return (int32_t)fmin(ceil(time_s * 1000), FARTHEST_MS);
}

static double edge_time_s(const SumoNetwork *network, const Graph *graph, int32_t edge) {
    const SumoLane *lanes = &network->lanes[network->edges[edge].first_lane];
    double speed = 0;
    for (int32_t i = 0; i < network->edges[edge].lane_count; i++)
        speed = fmax(speed, lanes[i].speed);
    return lanes[0].length_m / fmin(speed, graph->top_speed);
}

// NaN if the class may not take it. A wait inside the junction is a second minor link.
static double turn_time_s(const SumoNetwork *network, const Graph *graph, const SumoTurn *turn) {
    for (int32_t i = 0; i < turn->connection_count; i++) {
        const SumoConnection *link = &network->connections[turn->first_connection + i];
        if (!(link->classes & graph->class))
            continue;
        if (isnan(link->length_m))
            return 0;
        const int minor_links = (strchr("m=sw", link->state) != NULL) + !isnan(link->wait_m);
        return link->length_m / fmin(link->speed, graph->top_speed) +
               minor_links * MINOR_LINK_PENALTY_S;
    }
    return NAN;
}

static Arcs arcs_forward(const SumoNetwork *network, const Graph *graph) {
    const Arcs arcs = {memory_allocate(network->edge_count + 1, sizeof(int32_t)),
                       memory_allocate(network->turn_count, sizeof(Arc))};
    int32_t count = 0;
    for (int32_t edge = 0; edge < network->edge_count; edge++) {
        for (int32_t step = 0; step < network->edges[edge].turn_count; step++) {
            const SumoTurn *turn = &network->turns[network->edges[edge].first_turn + step];
            const double time_s = turn_time_s(network, graph, turn);
            if (!isnan(time_s))
                arcs.arcs[count++] =
                    (Arc){turn->to_edge, to_ms(time_s + edge_time_s(network, graph, turn->to_edge)),
                          step};
        }
        arcs.firsts[edge + 1] = count;
    }
    return arcs;
}

static Arcs arcs_reverse(const Arcs *forward, int32_t edge_count) {
    const int32_t count = forward->firsts[edge_count];
    const Arcs arcs = {memory_allocate(edge_count + 1, sizeof(int32_t)),
                       memory_allocate(count, sizeof(Arc))};
    for (int32_t i = 0; i < count; i++)
        arcs.firsts[forward->arcs[i].to]++;
    for (int32_t edge = 0; edge < edge_count; edge++)
        arcs.firsts[edge + 1] += arcs.firsts[edge];
    for (int32_t edge = 0; edge < edge_count; edge++)
        for (int32_t i = forward->firsts[edge]; i < forward->firsts[edge + 1]; i++)
            arcs.arcs[--arcs.firsts[forward->arcs[i].to]] =
                (Arc){edge, forward->arcs[i].time_ms, 0};
    return arcs;
}

// A search with no `potentials` has no bounds, and is Dijkstra's.
typedef struct {
    const Arcs *arcs;
    const Potentials *potentials;
    Potentials goal;
} Search;

static void search_begin(Router *router) {
    router->search++;
    router->heap_count = 0;
}

// Of two edges that promise the same, the one that is nearer to the goal comes first.
static int64_t key_of(const Visit *visit) {
    return (visit->time_ms + visit->bound_ms) * 4096 + (visit->bound_ms >> 10 & 4095);
}

static inline void reach(Router *router, const Search *search, int32_t edge, int64_t time_ms,
                         int32_t before, int32_t turn) {
    Visit *visit = &router->visits[edge];
    if (visit->search != router->search) {
        visit->search = router->search;
        int32_t bound_ms = 0;
        if (search->potentials)
            for (int i = 0; i < BOUNDS; i++) {
                const int32_t rise_ms = search->goal.ms[i] - search->potentials[edge].ms[i];
                bound_ms = rise_ms > bound_ms ? rise_ms : bound_ms;
            }
        visit->bound_ms = bound_ms;
    } else if (visit->time_ms <= time_ms) {
        return;
    }
    visit->time_ms = time_ms;
    visit->before = before;
    visit->turn = turn;
    heap_push(router, (Queued){key_of(visit), edge});
}

// The first sink that it comes to, or SUMO_NONE.
static int32_t search_run(Router *router, const Search *search) {
    while (router->heap_count) {
        const Queued next = heap_pop(router);
        const Visit *visit = &router->visits[next.edge];
        if (next.key != key_of(visit))
            continue;
        if (visit->sink_of == router->search)
            return next.edge;
        for (int32_t i = search->arcs->firsts[next.edge]; i < search->arcs->firsts[next.edge + 1];
             i++) {
            const Arc arc = search->arcs->arcs[i];
            reach(router, search, arc.to, visit->time_ms + arc.time_ms, next.edge, arc.turn);
        }
    }
    return SUMO_NONE;
}

static int32_t time_found_ms(const Router *router, int32_t edge) {
    const Visit *visit = &router->visits[edge];
    return visit->search == router->search && visit->time_ms < FARTHEST_MS ? (int32_t)visit->time_ms
                                                                           : FARTHEST_MS;
}

// Returns how many edges it reaches.
static int32_t potentials_fill(Router *router, Graph *graph, const Arcs *arcs, int32_t landmark,
                               int bound) {
    const Search search = {.arcs = arcs};
    search_begin(router);
    reach(router, &search, landmark, 0, SUMO_NONE, 0);
    search_run(router, &search);
    int32_t count = 0;
    for (int32_t edge = 0; edge < router->network->edge_count; edge++) {
        const int32_t time_ms = time_found_ms(router, edge);
        graph->potentials[edge].ms[bound] = bound % 2 ? -time_ms : time_ms;
        count += time_ms < FARTHEST_MS;
    }
    return count;
}

// Of the edges that the first landmark reaches and is reached from, the one that is farthest from
// the first `count` landmarks.
static int32_t farthest_edge(const Router *router, const Graph *graph, int count) {
    int32_t best = 0, best_ms = -1;
    for (int32_t edge = 0; edge < router->network->edge_count; edge++) {
        const int32_t *ms = graph->potentials[edge].ms;
        int32_t nearest_ms = ms[0] < FARTHEST_MS && -ms[1] < FARTHEST_MS ? INT32_MAX : -1;
        for (int i = 0; i < 2 * count; i += 2)
            nearest_ms = ms[i] - ms[i + 1] < nearest_ms ? ms[i] - ms[i + 1] : nearest_ms;
        if (nearest_ms > best_ms) {
            best = edge;
            best_ms = nearest_ms;
        }
    }
    return best;
}

static void landmarks_place(Router *router, Graph *graph) {
    const int32_t edge_count = router->network->edge_count;
    Arcs reverse = arcs_reverse(&graph->arcs, edge_count);
    graph->potentials = memory_allocate(edge_count, sizeof *graph->potentials);
    // Begin in the main part of the network, which a few edges spread through the file will meet.
    int32_t start = 0, most = 0;
    for (int i = 0; i < 64 && most <= edge_count / 4; i++) {
        const int32_t edge = (int32_t)((int64_t)edge_count * i / 64);
        const int32_t ahead = potentials_fill(router, graph, &graph->arcs, edge, 0);
        const int32_t behind = ahead > most ? potentials_fill(router, graph, &reverse, edge, 1) : 0;
        if (behind > most) {
            start = edge;
            most = ahead < behind ? ahead : behind;
        }
    }
    for (int i = -1; i < LANDMARKS; i++) { // the start only serves to find the first
        const int32_t landmark = i < 0 ? start : farthest_edge(router, graph, i ? i : 1);
        const int bound = i < 0 ? 0 : 2 * i;
        potentials_fill(router, graph, &graph->arcs, landmark, bound);
        potentials_fill(router, graph, &reverse, landmark, bound + 1);
    }
    arcs_free(&reverse);
}

static const Graph *graph_for(Router *router, const SumoType *type) {
    const double top_speed = fmin(type->max_speed, router->fastest);
    for (int32_t i = 0; i < MOST_GRAPHS; i++)
        if (router->graphs[i].class == type->classes && router->graphs[i].top_speed == top_speed)
            return &router->graphs[i];
    Graph *graph = &router->graphs[router->graph_count++ % MOST_GRAPHS];
    graph_free(graph);
    *graph = (Graph){.class = type->classes, .top_speed = top_speed};
    graph->arcs = arcs_forward(router->network, graph);
    landmarks_place(router, graph);
    return graph;
}

bool router_find(Router *router, const SumoType *type, EdgeList sources, EdgeList sinks,
                 FoundWay *way) {
    const SumoNetwork *network = router->network;
    const Graph *graph = graph_for(router, type);
    Search search = {.arcs = &graph->arcs, .potentials = graph->potentials};
    search_begin(router);
    for (int32_t i = 0; i < sinks.count; i++) {
        router->visits[sinks.edges[i]].sink_of = router->search;
        const int32_t *ms = graph->potentials[sinks.edges[i]].ms;
        for (int k = 0; k < BOUNDS; k++)
            search.goal.ms[k] = i && search.goal.ms[k] < ms[k] ? search.goal.ms[k] : ms[k];
    }
    for (int32_t i = 0; i < sources.count && sinks.count; i++)
        if (edge_classes(network, sources.edges[i]) & graph->class)
            reach(router, &search, sources.edges[i],
                  to_ms(edge_time_s(network, graph, sources.edges[i])), SUMO_NONE, 0);
    int32_t edge = search_run(router, &search);
    if (edge == SUMO_NONE)
        return false;
    int32_t first = network->edge_count;
    for (; router->visits[edge].before != SUMO_NONE; edge = router->visits[edge].before)
        router->steps[--first] = (uint8_t)router->visits[edge].turn;
    *way = (FoundWay){edge, network->edge_count - first, router->steps + first};
    return true;
}
