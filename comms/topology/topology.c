#include "comms/topology/topology.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/search.h"

#define TOPOLOGY_NAME(name, ...) #name,
const char *const topology_names[] = {TOPOLOGIES(TOPOLOGY_NAME) NULL};

// The cars that one car hears, in the order of its links.
typedef struct {
    bool predecessor, leader; // each only if it is not also the other
    int32_t further_ahead, behind;
} Reach;

#define TOPOLOGY_RULE(name, ...) {__VA_ARGS__},
static const struct Rule {
    int32_t ahead, behind;
    bool leader;
    int32_t leader_hears;
} rules[] = {TOPOLOGIES(TOPOLOGY_RULE)};

static Reach reach_of(const Topology *topology, int32_t receiver) {
    const struct Rule rule = rules[topology->kind];
    const int32_t last = topology->vehicles - 1;
    if (receiver == 0) {
        const bool hears_last =
            last && (rule.leader_hears >= last || (topology->ring && rule.ahead));
        return (Reach){.predecessor = hears_last,
                       .behind = MIN(rule.leader_hears, last - hears_last)};
    }
    const int32_t ahead = MIN(rule.ahead, receiver - 1);
    return (Reach){ahead > 0, rule.leader || rule.ahead >= receiver, MAX(ahead - 1, 0),
                   MIN(rule.behind, last - receiver)};
}

bool topology_hears_only_ahead(const Topology *topology) {
    if (topology->kind == TOPOLOGY_EDGES || topology->ring)
        return false;
    const struct Rule rule = rules[topology->kind];
    return rule.ahead <= 2 && !rule.behind && !rule.leader_hears;
}

static int32_t edge_place(Edge edge) {
    if (edge.to == 0)
        return -edge.from;
    return edge.from == edge.to - 1 ? -1 : edge.from;
}

int edge_compare(const void *a, const void *b) {
    const Edge *first = a;
    const Edge *second = b;
    return first->to != second->to ? first->to - second->to
                                   : edge_place(*first) - edge_place(*second);
}

static int32_t edges_before(const Topology *topology, int32_t receiver) {
    return search_rank(topology->edges, topology->edge_count, sizeof(Edge), receiver);
}

int32_t topology_sender_count(const Topology *topology, int32_t receiver) {
    if (topology->is_mobile)
        return topology->mobile_links;
    if (topology->kind == TOPOLOGY_EDGES)
        return edges_before(topology, receiver + 1) - edges_before(topology, receiver);
    const Reach reach = reach_of(topology, receiver);
    return reach.predecessor + reach.leader + reach.further_ahead + reach.behind;
}

int32_t topology_sender(const Topology *topology, int32_t receiver, int32_t link) {
    if (topology->kind == TOPOLOGY_EDGES)
        return topology->edges[edges_before(topology, receiver) + link].from;
    const Reach reach = reach_of(topology, receiver);
    const int32_t other = link - reach.predecessor - reach.leader;
    if (link < reach.predecessor)
        return (receiver ? receiver : topology->vehicles) - 1;
    if (other < 0)
        return 0;
    return other < reach.further_ahead ? receiver - 2 - other
                                       : receiver + 1 + other - reach.further_ahead;
}

static bool edges_have_link(const Topology *topology, int32_t sender, int32_t receiver) {
    const int32_t end = receiver < 0 ? topology->edge_count : edges_before(topology, receiver + 1);
    for (int32_t i = receiver < 0 ? 0 : edges_before(topology, receiver); i < end; i++)
        if (sender < 0 || topology->edges[i].from == sender)
            return true;
    return false;
}

bool topology_has_link(const Topology *topology, int32_t sender, int32_t receiver) {
    if (topology->is_mobile)
        return topology->mobile_links && (sender < 0 || sender != receiver);
    if (topology->kind == TOPOLOGY_EDGES)
        return edges_have_link(topology, sender, receiver);
    const int32_t last = topology->vehicles - 1;
    if (receiver < 0) // a car that is heard at all is heard by a neighbour or by the leader
        return topology_has_link(topology, sender, MIN(MAX(sender, 0) + 1, last)) ||
               topology_has_link(topology, sender, MAX(sender - 1, 0)) ||
               topology_has_link(topology, sender, 0);
    if (sender < 0)
        return topology_sender_count(topology, receiver) > 0;
    const Reach reach = reach_of(topology, receiver);
    return (reach.predecessor && sender == (receiver ? receiver - 1 : last)) ||
           (reach.leader && sender == 0) ||
           (sender < receiver - 1 && sender >= receiver - 1 - reach.further_ahead) ||
           (sender > receiver && sender <= receiver + reach.behind);
}

// 1 + 2 + ... over `count` terms, none above `most`.
static int64_t capped_sum(int64_t count, int64_t most) {
    const int64_t rising = MAX(MIN(count, most), 0);
    return rising * (rising + 1) / 2 + MAX(count - most, 0) * most;
}

int64_t topology_link_count(const Topology *topology) {
    if (topology->is_mobile)
        return (int64_t)topology->vehicles * topology->mobile_links;
    if (topology->kind == TOPOLOGY_EDGES)
        return topology->edge_count;
    const struct Rule rule = rules[topology->kind];
    const int64_t followers = topology->vehicles - 1;
    return topology_sender_count(topology, 0) +
           capped_sum(followers, (int64_t)rule.ahead + rule.leader) +
           capped_sum(followers - 1, rule.behind);
}

static int sender_compare(const void *a, const void *b) {
    return ((const Edge *)a)->to - ((const Edge *)b)->to;
}

int32_t topology_first_unreached(const Topology *topology, int32_t *count) {
    const bool all_are_reached = topology->kind != TOPOLOGY_EDGES &&
                                 (rules[topology->kind].ahead || rules[topology->kind].leader);
    *count = all_are_reached ? 0 : topology->vehicles - 1;
    if (topology->kind != TOPOLOGY_EDGES)
        return *count ? 1 : -1;
    const int32_t edges = topology->edge_count;
    Edge *reversed = memory_allocate((size_t)edges, sizeof *reversed);
    for (int32_t i = 0; i < edges; i++)
        reversed[i] = (Edge){.to = topology->edges[i].from, .from = topology->edges[i].to};
    qsort(reversed, (size_t)edges, sizeof *reversed, sender_compare);
    bool *reached = memory_allocate((size_t)topology->vehicles + 1, sizeof *reached);
    int32_t *queue = memory_allocate((size_t)edges + 1, sizeof *queue);
    reached[0] = true;
    for (int32_t done = 0, queued = 1; done < queued; done++) {
        const int32_t sender = queue[done];
        for (int32_t i = search_rank(reversed, edges, sizeof(Edge), sender);
             i < edges && reversed[i].to == sender; i++) {
            if (reached[reversed[i].from])
                continue;
            reached[reversed[i].from] = true;
            queue[queued++] = reversed[i].from;
            --*count;
        }
    }
    int32_t first = 0;
    while (reached[first])
        first++;
    free(reversed);
    free(reached);
    free(queue);
    return *count ? first : -1;
}
