// How the connectors of a junction lie to each other, from where cars on them can touch.
#pragma once

#include "sim/network/network.h"
#include "sim/network/swept_area.h"

// Adds the foes of one junction, whose connectors are `count` roads from `first`. `points` has the
// graph's point for each waypoint.
void foes_find(const SweptArea *area, const int32_t *points, int32_t first, int32_t count,
               QfNetworkModel *counts, RoadNetwork *network);

// With how many connectors one has a conflict of a kind; with QF_NO_CONFLICT, of either.
int32_t foes_count(const QfNetworkModel *counts, const RoadNetwork *network, int32_t connector,
                   int32_t conflict);
