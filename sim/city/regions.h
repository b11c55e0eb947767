// How a city is divided among workers. Each owns some junctions, the lanes that lead to them, and
// the cars on those; and it needs a ghost of each other car that one of its own may see.
#pragma once

#include "comms/topology/plan.h"
#include "sim/city/city.h"

// Lanes from `first` up to `end`.
typedef struct {
    int32_t first, end;
} Region;

// The loads of regions follow the plan's weights. One may be empty.
Region region_of(const City *city, const QfCityModel *sizes, const Plan *plan, int32_t worker);

static inline bool region_has(Region region, int32_t lane) {
    return lane >= region.first && lane < region.end;
}

// For each lane, whether the region needs the cars on it and on the connectors after it. For the
// caller to free.
bool *region_needs(const City *city, const QfCityModel *sizes, Region region);
