// Searches back from the goals, with a vector of times at each edge, and comes to an edge again
// whenever one of them falls. Times are whole milliseconds, so that ties are exact and every
// machine finds the same way.
#include "sim/sumo/router.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "sim/sumo/routes.h"

enum { NEVER_MS = 1 << 30, BUCKETS = 1024, UNSEEN = INT32_MAX, UNQUEUED = INT32_MAX - 1 };
#define MINOR_LINK_PENALTY_S 1.5 // the default of weights.minor-penalty

// From the start of an edge to the end of each goal.
typedef struct {
    int32_t ms[ROUTER_GOALS];
} Times;

typedef struct {
    int32_t from, turn;
    int32_t time_ms; // along that edge and through the junction
} Arrival;

typedef struct {
    int32_t *edges;
    size_t count, capacity;
} Bucket;

struct Router {
    const SumoNetwork *network;
    SumoClasses class;
    double top_speed;
    Arrival *arrivals;
    int32_t *first_arrivals; // for each edge, and one more
    int32_t *turn_times_ms;  // as an arrival's; NEVER_MS if the class may not take it
    Times *times;
    // An edge whose times have fallen waits in the bucket of the least of those. Bucket n begins at
    // n << bucket_bits, and the times before the present one are final.
    Bucket buckets[BUCKETS], seen;
    int32_t *bucket_of; // for each edge; or UNSEEN or UNQUEUED
    int32_t bucket_bits, present, queued_count;
};

static void edge_forget(Router *router, int32_t edge) {
    router->bucket_of[edge] = UNSEEN;
    for (int goal = 0; goal < ROUTER_GOALS; goal++)
        router->times[edge].ms[goal] = NEVER_MS;
}

Router *router_create(const SumoNetwork *network) {
    Router *router = memory_allocate(1, sizeof *router);
    router->network = network;
    router->arrivals = memory_allocate(network->turn_count, sizeof(Arrival));
    router->turn_times_ms = memory_allocate(network->turn_count, sizeof(int32_t));
    router->times =
        memory_required(aligned_alloc(sizeof(Times), network->edge_count * sizeof(Times)));
    router->bucket_of = memory_allocate(network->edge_count, sizeof(int32_t));
    int32_t *firsts = memory_allocate(network->edge_count + 1, sizeof *firsts);
    for (int32_t turn = 0; turn < network->turn_count; turn++)
        firsts[network->turns[turn].to_edge]++;
    for (int32_t edge = 0; edge < network->edge_count; edge++)
        firsts[edge + 1] += firsts[edge];
    for (int32_t edge = 0; edge < network->edge_count; edge++) {
        edge_forget(router, edge);
        for (int32_t step = 0; step < network->edges[edge].turn_count; step++) {
            const int32_t turn = network->edges[edge].first_turn + step;
            router->arrivals[--firsts[network->turns[turn].to_edge]] = (Arrival){edge, turn, 0};
        }
    }
    router->first_arrivals = firsts;
    return router;
}

void router_free(Router *router) {
    for (int i = 0; i < BUCKETS; i++)
        free(router->buckets[i].edges);
    free(router->seen.edges);
    free(router->arrivals);
    free(router->first_arrivals);
    free(router->turn_times_ms);
    free(router->times);
    free(router->bucket_of);
    free(router);
}

static double edge_time_s(const Router *router, int32_t edge) {
    const SumoNetwork *network = router->network;
    const SumoLane *lanes = &network->lanes[network->edges[edge].first_lane];
    double speed = 0;
    for (int32_t i = 0; i < network->edges[edge].lane_count; i++)
        speed = fmax(speed, lanes[i].speed);
    return lanes[0].length_m / fmin(speed, router->top_speed);
}

// Infinite if the class may not take it. A wait inside the junction is a second minor link.
static double junction_time_s(const Router *router, const SumoTurn *turn) {
    for (int32_t i = 0; i < turn->connection_count; i++) {
        const SumoConnection *link = &router->network->connections[turn->first_connection + i];
        if (!(link->classes & router->class))
            continue;
        if (isnan(link->length_m))
            return 0;
        const int minor_links = (strchr("m=sw", link->state) != NULL) + !isnan(link->wait_m);
        return link->length_m / fmin(link->speed, router->top_speed) +
               minor_links * MINOR_LINK_PENALTY_S;
    }
    return INFINITY;
}

static int32_t to_ms(double time_s) {
    return (int32_t)fmin(ceil(time_s * 1000), NEVER_MS - 1);
}

static void costs_set(Router *router) {
    const SumoNetwork *network = router->network;
    double total_bits = 0, count = 0;
    for (int32_t i = 0; i < network->turn_count; i++) {
        Arrival *arrival = &router->arrivals[i];
        const double time_s = edge_time_s(router, arrival->from) +
                              junction_time_s(router, &network->turns[arrival->turn]);
        arrival->time_ms = isinf(time_s) ? NEVER_MS : to_ms(time_s);
        router->turn_times_ms[arrival->turn] = arrival->time_ms;
        total_bits += isinf(time_s) ? 0 : ilogb(arrival->time_ms);
        count += !isinf(time_s);
    }
    // A bucket of about four typical edges was the quickest on grids.
    router->bucket_bits = (int32_t)(total_bits / fmax(count, 1) + 2);
}

void router_begin(Router *router, SumoClasses class, double top_speed) {
    if (class != router->class || top_speed != router->top_speed) {
        router->class = class;
        router->top_speed = top_speed;
        costs_set(router);
    }
    for (size_t i = 0; i < router->seen.count; i++)
        edge_forget(router, router->seen.edges[i]);
    for (int i = 0; i < BUCKETS; i++)
        router->buckets[i].count = 0;
    router->seen.count = 0;
    router->present = router->queued_count = 0;
}

static inline void bucket_add(Bucket *bucket, int32_t edge) {
    if (bucket->count == bucket->capacity) {
        bucket->capacity = 2 * bucket->capacity + 16;
        bucket->edges = memory_required(reallocarray(bucket->edges, bucket->capacity, sizeof edge));
    }
    bucket->edges[bucket->count++] = edge;
}

// One that is beyond the ring of buckets is taken early, which does no harm.
static inline void edge_queue(Router *router, int32_t edge, int32_t time_ms) {
    const int32_t due = time_ms >> router->bucket_bits, last = router->present + BUCKETS - 1;
    const int32_t bucket = due < last ? due : last;
    if (bucket >= router->bucket_of[edge])
        return;
    if (router->bucket_of[edge] == UNSEEN)
        bucket_add(&router->seen, edge);
    router->bucket_of[edge] = bucket;
    bucket_add(&router->buckets[bucket % BUCKETS], edge);
    router->queued_count++;
}

void router_set_goal(Router *router, int goal, EdgeList sinks) {
    for (int32_t i = 0; i < sinks.count; i++) {
        const int32_t edge = sinks.edges[i];
        if (edge_classes(router->network, edge) & router->class) {
            router->times[edge].ms[goal] = to_ms(edge_time_s(router, edge));
            edge_queue(router, edge, router->times[edge].ms[goal]);
        }
    }
}

// Returns the least of those that fall, or NEVER_MS.
static inline int32_t times_lower(Times *restrict times, const Times *restrict next,
                                  int32_t time_ms) {
    int32_t least_ms = NEVER_MS;
#pragma GCC unroll 1 // gcc vectorises the loop, but not what it unrolls to
    for (int goal = 0; goal < ROUTER_GOALS; goal++) {
        const int32_t new_ms = next->ms[goal] + time_ms, old_ms = times->ms[goal];
        const int32_t fallen_ms = new_ms < old_ms ? new_ms : NEVER_MS;
        least_ms = fallen_ms < least_ms ? fallen_ms : least_ms;
        times->ms[goal] = new_ms < old_ms ? new_ms : old_ms;
    }
    return least_ms;
}

static void bucket_empty(Router *router) {
    Bucket *bucket = &router->buckets[router->present % BUCKETS];
    for (size_t i = 0; i < bucket->count; i++) {
        const int32_t edge = bucket->edges[i];
        if (router->bucket_of[edge] != router->present) // it was moved up
            continue;
        router->bucket_of[edge] = UNQUEUED;
        const Times times = router->times[edge];
        for (int32_t k = router->first_arrivals[edge]; k < router->first_arrivals[edge + 1]; k++) {
            const Arrival arrival = router->arrivals[k];
            if (arrival.time_ms == NEVER_MS)
                continue;
            const int32_t least_ms =
                times_lower(&router->times[arrival.from], &times, arrival.time_ms);
            if (least_ms < NEVER_MS)
                edge_queue(router, arrival.from, least_ms);
        }
    }
    router->queued_count -= (int32_t)bucket->count;
    bucket->count = 0;
    router->present++;
}

int32_t router_first_edge(Router *router, int goal, EdgeList sources) {
    for (;; bucket_empty(router)) {
        int32_t best = SUMO_NONE, best_ms = NEVER_MS;
        for (int32_t i = 0; i < sources.count; i++)
            if (router->times[sources.edges[i]].ms[goal] < best_ms) {
                best = sources.edges[i];
                best_ms = router->times[best].ms[goal];
            }
        if (!router->queued_count ||
            (best != SUMO_NONE && (best_ms >> router->bucket_bits) < router->present))
            return best;
    }
}

int32_t router_next_step(const Router *router, int goal, int32_t *edge) {
    const SumoEdge *from = &router->network->edges[*edge];
    const int32_t time_ms = router->times[*edge].ms[goal];
    for (int32_t step = 0; step < from->turn_count; step++) {
        const int32_t turn = from->first_turn + step, to = router->network->turns[turn].to_edge;
        if (time_ms - router->turn_times_ms[turn] == router->times[to].ms[goal]) {
            *edge = to;
            return step;
        }
    }
    return SUMO_NONE;
}
