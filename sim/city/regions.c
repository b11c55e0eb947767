#include "sim/city/regions.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

// The first lane of a worker's region, which may be past the last worker.
static int32_t region_start(const City *city, const QfCityModel *sizes, const Plan *plan,
                            int32_t worker) {
    double total = 0;
    for (int32_t junction = 0; junction < sizes->junction_count; junction++)
        total += city->loads[junction];
    const double before =
        total * plan_weight(plan, 0, worker) / plan_weight(plan, 0, plan->workers);
    int32_t junction = 0;
    for (double sum = 0; junction < sizes->junction_count &&
                         (worker == plan->workers || sum + city->loads[junction] / 2 < before);
         junction++)
        sum += city->loads[junction];
    int32_t lane = 0;
    while (lane < sizes->lane_count && city->lanes[lane].end_junction < junction)
        lane++;
    return lane;
}

Region region_of(const City *city, const QfCityModel *sizes, const Plan *plan, int32_t worker) {
    return (Region){region_start(city, sizes, plan, worker),
                    region_start(city, sizes, plan, worker + 1)};
}

// Carries each junction's distance along the lanes, or against them, while it is within `most_m`.
// Connectors count for nothing, so no distance is more than a car's own.
static void distances_spread(const City *city, const QfCityModel *sizes, float *distances_m,
                             float most_m, bool forward) {
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (const QfCityLane *lane = city->lanes; lane < city->lanes + sizes->lane_count; lane++) {
            const float via_m = distances_m[forward ? lane->start_junction : lane->end_junction] +
                                lane->rail.length_m;
            float *known_m = &distances_m[forward ? lane->end_junction : lane->start_junction];
            if (via_m <= most_m && via_m < *known_m && lane->rail.classes) {
                *known_m = via_m;
                has_changed = true;
            }
        }
    }
}

// Its cars read the visits at the junctions within their horizon, and at those behind them. A visit
// is made by a car within the horizon before its junction, or by one whose tail has not cleared it.
bool *region_needs(const City *city, const QfCityModel *sizes, Region region) {
    const float horizon_m = sizes->horizon_m + 1;
    const float tail_m = 2 * sizes->longest_m + 15;
    float *after_m = memory_allocate((size_t)sizes->junction_count, sizeof *after_m);
    float *before_m = memory_allocate((size_t)sizes->junction_count, sizeof *before_m);
    for (int32_t junction = 0; junction < sizes->junction_count; junction++)
        after_m[junction] = INFINITY;
    for (int32_t lane = region.first; lane < region.end; lane++)
        after_m[city->lanes[lane].end_junction] = 0;
    distances_spread(city, sizes, after_m, horizon_m, true);
    for (int32_t lane = region.first; lane < region.end; lane++)
        after_m[city->lanes[lane].start_junction] = 0;
    for (int32_t junction = 0; junction < sizes->junction_count; junction++)
        before_m[junction] = after_m[junction] = isinf(after_m[junction]) ? INFINITY : 0;
    distances_spread(city, sizes, before_m, horizon_m, false);
    distances_spread(city, sizes, after_m, tail_m, true);
    bool *needs = memory_allocate((size_t)sizes->lane_count, sizeof *needs);
    for (int32_t lane = 0; lane < sizes->lane_count; lane++)
        needs[lane] = !isinf(before_m[city->lanes[lane].end_junction]) ||
                      !isinf(after_m[city->lanes[lane].start_junction]);
    free(after_m);
    free(before_m);
    return needs;
}
