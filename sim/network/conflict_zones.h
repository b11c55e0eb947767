// Which points of a map lie in junctions: those at which a car may touch one that is neither ahead
// of it nor behind it, and whatever lies between such points and is too short to wait on.
#pragma once

#include "sim/network/swept_area.h"

enum { NO_ZONE = -1 };

// For each point the number of its zone, for the caller to free. `*count` gets how many there are.
// Each run of the other points has one way in and one way on, and none is a loop.
int32_t *conflict_zones_find(const SweptArea *area, int32_t *count);

// How many points apart two cars can be on one road and yet touch, with some to spare.
int32_t conflict_zones_in_line(const SweptArea *area);
