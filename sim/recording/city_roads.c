#include "sim/recording/city_roads.h"

#include <stdlib.h>

#include "base/memory.h"
#include "monitor/collect/city_replay.h"
#include "sim/city/regions.h"

// A lane takes up about as much of the page as four connectors do.
enum { MOST_ROADS = 200000, MOST_LANES = 200000, CONNECTORS_A_LANE = 4 };

_Static_assert(1 << CITY_RAIL_BITS > MOST_LANES * CONNECTORS_A_LANE, "a frame can name any rail");

static int place_compare(const void *first, const void *second) {
    return ((const CityRoad *)first)->first_lane - ((const CityRoad *)second)->first_lane;
}

// The road with more lanes times limit comes first, and then the longer.
static int rank_compare(const void *first, const void *second, void *lanes) {
    const CityRoad *roads[] = {first, second};
    const QfCityLane *a = (QfCityLane *)lanes + roads[0]->first_lane;
    const QfCityLane *b = (QfCityLane *)lanes + roads[1]->first_lane;
    const float flows[] = {roads[0]->limit * (float)a->lane_count,
                           roads[1]->limit * (float)b->lane_count};
    if (flows[0] != flows[1])
        return flows[0] > flows[1] ? -1 : 1;
    if (a->rail.length_m != b->rail.length_m)
        return a->rail.length_m > b->rail.length_m ? -1 : 1;
    return place_compare(first, second);
}

CityRoads city_roads_make(const Job *job) {
    const QfCityModel *sizes = &job->model.city;
    QfCityLane *lanes = job->city.lanes;
    CityRoads made = {.has_lanes = sizes->lane_count + sizes->connector_count / CONNECTORS_A_LANE <=
                                   MOST_LANES};
    for (int32_t first = 0; first < sizes->lane_count; first += lanes[first].lane_count) {
        float limit = 0;
        for (int32_t lane = first; lane < first + lanes[first].lane_count; lane++)
            limit = lanes[lane].rail.classes ? fmaxf(limit, lanes[lane].rail.speed) : limit;
        if (limit > 0)
            APPEND(made.roads, made.count) = (CityRoad){first, limit};
    }
    if (made.count <= MOST_ROADS)
        return made;
    qsort_r(made.roads, (size_t)made.count, sizeof(CityRoad), rank_compare, lanes);
    made.omitted = made.count - MOST_ROADS;
    made.count = MOST_ROADS;
    qsort(made.roads, (size_t)made.count, sizeof(CityRoad), place_compare);
    return made;
}

int32_t city_roads_first_of(const CityRoads *roads, const Job *job, int32_t worker) {
    if (worker == job->plan.workers)
        return roads->count;
    const int32_t lane = region_of(&job->city, &job->model.city, &job->plan, worker).first;
    int32_t road = 0;
    while (road < roads->count && roads->roads[road].first_lane < lane)
        road++;
    return road;
}
