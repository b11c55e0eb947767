#include "comms/topology.h"

#include <stddef.h>
#include <sys/param.h>

#define TOPOLOGY_NAME(name, ...) #name,
const char *const topology_names[] = {TOPOLOGIES(TOPOLOGY_NAME) NULL};

// The cars that one car hears: so many just ahead, so many just behind, and the leader besides.
typedef struct {
    int32_t ahead, behind;
    bool leader;
} Reach;

static Reach reach_of(const Topology *topology, int32_t receiver) {
#define TOPOLOGY_RULE(name, ahead, behind, leader, leader_hears)                                   \
    {{ahead, behind, leader}, leader_hears},
    static const struct {
        Reach follower;
        int32_t leader_hears;
    } rules[] = {TOPOLOGIES(TOPOLOGY_RULE)};
    const Reach rule = rules[topology->kind].follower;
    const int32_t behind = receiver ? rule.behind : rules[topology->kind].leader_hears;
    return (Reach){MIN(rule.ahead, receiver), MIN(behind, topology->vehicles - 1 - receiver),
                   rule.leader && receiver > rule.ahead};
}

int edge_compare(const void *a, const void *b) {
    const Edge *first = a;
    const Edge *second = b;
    if (first->to != second->to)
        return first->to - second->to;
    const int32_t predecessor = first->to - 1;
    return (first->from == predecessor ? -1 : first->from) -
           (second->from == predecessor ? -1 : second->from);
}

static int32_t edges_before(const Topology *topology, int32_t receiver) {
    int32_t low = 0;
    for (int32_t high = topology->edge_count; low < high;) {
        const int32_t middle = low + (high - low) / 2;
        if (topology->edges[middle].to < receiver)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int32_t topology_sender_count(const Topology *topology, int32_t receiver) {
    if (topology->kind == TOPOLOGY_EDGES)
        return edges_before(topology, receiver + 1) - edges_before(topology, receiver);
    const Reach reach = reach_of(topology, receiver);
    return reach.ahead + reach.behind + reach.leader;
}

int32_t topology_sender(const Topology *topology, int32_t receiver, int32_t link) {
    if (topology->kind == TOPOLOGY_EDGES)
        return topology->edges[edges_before(topology, receiver) + link].from;
    const Reach reach = reach_of(topology, receiver);
    if (link < reach.ahead)
        return receiver - 1 - link;
    return link - reach.ahead < reach.behind ? receiver + 1 + link - reach.ahead : 0;
}

int64_t topology_link_count(const Topology *topology) {
    int64_t links = 0;
    for (int32_t receiver = 0; receiver < topology->vehicles; receiver++)
        links += topology_sender_count(topology, receiver);
    return links;
}
