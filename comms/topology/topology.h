// Who hears whom within one world. Car 0 leads.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// X(name, cars ahead that a follower hears, cars behind, whether it hears the
//   leader, how many followers the leader hears)
#define ALL_CARS INT32_MAX
#define TOPOLOGIES(X)                                                                              \
    X(pf, 1, 0, false, 0)                                                                          \
    X(plf, 1, 0, true, 0)                                                                          \
    X(bd, 1, 1, false, 0)                                                                          \
    X(bdl, 1, 1, true, 0)                                                                          \
    X(tpf, 2, 0, false, 0)                                                                         \
    X(tplf, 2, 0, true, 0)                                                                         \
    X(chain, 1, 1, false, 1)                                                                       \
    X(star, 0, 0, true, ALL_CARS)                                                                  \
    X(full, ALL_CARS, ALL_CARS, true, ALL_CARS)                                                    \
    X(range, ALL_CARS, ALL_CARS, true, ALL_CARS)                                                   \
    X(none, 0, 0, false, 0)

#define TOPOLOGY_ENUMERATOR(name, ...) TOPOLOGY_##name,
typedef enum { TOPOLOGIES(TOPOLOGY_ENUMERATOR) TOPOLOGY_EDGES } TopologyKind;

extern const char *const topology_names[]; // NULL-terminated

typedef struct {
    int32_t to, from;
} Edge;

typedef struct {
    TopologyKind kind;
    int32_t vehicles;
    bool ring;   // car 0 follows the last car, and hears it if the others hear their predecessors
    Edge *edges; // for TOPOLOGY_EDGES: distinct, and in the order of edge_compare
    int32_t edge_count;
    // On a network links come and go, so any car may hear any other, and topology_sender has no
    // answer. Each has room for the same number.
    bool is_mobile;
    int32_t mobile_links;
} Topology;

// For qsort: by receiver, and then in the order of topology_sender.
int edge_compare(const void *a, const void *b);

int32_t topology_sender_count(const Topology *topology, int32_t receiver);

// `link` is below the count. A car's predecessor comes first and the leader next, if they are
// heard. Car 0's predecessor is the last car.
int32_t topology_sender(const Topology *topology, int32_t receiver, int32_t link);

// Whether there is such a link. A negative car stands for any.
bool topology_has_link(const Topology *topology, int32_t sender, int32_t receiver);

// Whether no car hears any but its leader and the two just ahead. A list of edges is not examined.
bool topology_hears_only_ahead(const Topology *topology);

int64_t topology_link_count(const Topology *topology);

// The first car that no chain of links from car 0 reaches, or -1. `*count` gets how many there are.
int32_t topology_first_unreached(const Topology *topology, int32_t *count);
