// How a city is divided among workers. Each owns some junctions, the lanes that lead to them, and
// the cars on those; and it needs a ghost of each other car that one of its own may see.
#pragma once

#include "sim/city/city.h"

// Lanes from `first` up to `end`.
typedef struct {
    int32_t first, end;
} Region;

// Regions have about equal loads. One may be empty.
Region region_of(const City *city, const QfCityModel *sizes, int32_t worker, int32_t workers);

static inline bool region_has(Region region, int32_t lane) {
    return lane >= region.first && lane < region.end;
}

// For each lane, whether the region needs the cars on it and on the connectors after it. For the
// caller to free.
bool *region_needs(const City *city, const QfCityModel *sizes, Region region);
