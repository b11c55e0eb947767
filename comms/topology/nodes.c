#include "comms/topology/nodes.h"

int32_t spread_first_worker(Spread spread, int32_t rank) {
    return (spread.workers * rank + spread.hosts - 1) / spread.hosts;
}

int32_t spread_worker_count(Spread spread, int32_t rank) {
    return spread_first_worker(spread, rank + 1) - spread_first_worker(spread, rank);
}

int32_t node_rank(Spread spread, int32_t node) {
    if (node < 0)
        return node < NODE_RECORDER ? NODE_RECORDER - node : 0;
    return spread.hosts > 1 ? node * spread.hosts / spread.workers : 0;
}

int32_t node_of_launcher(int32_t rank) {
    return rank ? NODE_RECORDER - rank : NODE_LAUNCHER;
}

int32_t node_next_hop(Spread spread, int32_t from, int32_t to) {
    const int32_t here = node_rank(spread, from);
    const int32_t there = node_rank(spread, to);
    if (here == there || (from >= 0 && to >= 0))
        return to;
    return node_of_launcher(from == node_of_launcher(here) ? there : here);
}

Text node_name(int32_t node) {
    static const char *const special[] = {"launcher", "monitor", "recorder"};
    if (node < NODE_RECORDER)
        return text_format("rank %d", NODE_RECORDER - node);
    return node < 0 ? text_format("the %s", special[-node - 1]) : text_format("worker %d", node);
}
