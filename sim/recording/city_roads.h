// The roads of a city that its page shows: the edges that its vehicles may use, in the order of
// their lanes. So a worker's region is a run of them.
#pragma once

#include "sim/core/job.h"

typedef struct {
    int32_t first_lane;
    float limit; // the highest of its lanes'
} CityRoad;

typedef struct {
    CityRoad *roads;
    int32_t count;
    int32_t omitted; // for want of room: those that can carry the least traffic
    bool has_lanes;  // or there is room only for one line a road, and for no cars
} CityRoads;

CityRoads city_roads_make(const Job *job); // free its `roads`

// The first road of a worker's region, which may be past the last worker.
int32_t city_roads_first_of(const CityRoads *roads, const Job *job, int32_t worker);
