// The processes of a run as numbered nodes, and the hosts that they are on.
#pragma once

#include "base/text.h"

// Workers are nodes 0 and up. These three are on the host of rank 0, and below them are the
// launchers of the other ranks.
enum { NODE_LAUNCHER = -1, NODE_MONITOR = -2, NODE_RECORDER = -3 };
enum { MAX_HOSTS = 128, SPECIAL_NODES = 2 + MAX_HOSTS };

// Each host has a contiguous share of the workers, so a platoon crosses between hosts seldom.
typedef struct {
    int32_t workers, hosts;
} Spread;

// A host's workers end where those of the next rank begin. It may have none.
int32_t spread_first_worker(Spread spread, int32_t rank);
int32_t spread_worker_count(Spread spread, int32_t rank);

int32_t node_rank(Spread spread, int32_t node);
int32_t node_of_launcher(int32_t rank);

// Workers reach each other directly. All else between hosts goes through their launchers.
int32_t node_next_hop(Spread spread, int32_t from, int32_t to);

// "worker 3", "the monitor", "rank 2".
Text node_name(int32_t node);
