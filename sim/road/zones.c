#include "sim/road/zones.h"

#include <math.h>
#include <sys/param.h>

#include "base/memory.h"
#include "monitor/metrics/results.h"
#include "sim/road/grid.h"

// The waypoint that stands for a run of them.
static int32_t middle_of(const Zones *zones, const Route *route, int32_t run) {
    return MIN((run << zones->shift) + (1 << zones->shift) / 2, route->model.waypoint_count - 1);
}

static bool is_near_another_stretch(const Zones *zones, const Route *route, const Grid *grid,
                                    int32_t run, double reach_m) {
    const int32_t own = middle_of(zones, route, run);
    const Point here = route->points[own];
    // First the earlier runs in its own cell: on a route of many laps, the last lap is soon among
    // them, whereas a cell nearby may hold every lap and none within reach.
    int32_t chains[1 + GRID_NEIGHBOURS] = {grid->next[run]};
    grid_search(grid, here, chains + 1);
    for (size_t i = 0; i < COUNT_OF(chains); i++) {
        for (int32_t other = chains[i]; other >= 0; other = grid->next[other]) {
            const int32_t waypoint = middle_of(zones, route, other);
            const Point there = route->points[waypoint];
            if (zones_part(zones, &route->model, own, waypoint) &&
                hypot(there.x - here.x, there.y - here.y) <= reach_m)
                return true;
        }
    }
    return false;
}

double zones_diagonal_m(const Model *model) {
    return hypot((double)model->length_m, (double)model->width_m);
}

Zones zones_find(const Route *route, const Model *model) {
    if (route->is_one_piece)
        return (Zones){0};
    const double diagonal_m = zones_diagonal_m(model);
    Zones zones = {.shift = (int)fmax(floor(log2(diagonal_m / 4 / route->spacing_m)), 0)};
    const double reach_m = diagonal_m + 2 * OFF_ROUTE_M + ldexp(route->spacing_m, zones.shift);
    // Further along than this, a point is within reach only if the route has turned right round.
    zones.apart = (int32_t)ceil(M_PI / 2 * reach_m / route->spacing_m);
    zones.count = ((route->model.waypoint_count - 1) >> zones.shift) + 1;
    zones.flags = memory_allocate((size_t)zones.count, sizeof *zones.flags);
    Grid grid = grid_make(zones.count);
    grid_reset(&grid, zones.count, reach_m);
    for (int32_t run = 0; run < zones.count; run++)
        grid_add(&grid, run, route->points[middle_of(&zones, route, run)]);
    bool any = false;
    for (int32_t run = 0; run < zones.count; run++)
        any |= zones.flags[run] = is_near_another_stretch(&zones, route, &grid, run, reach_m);
    grid_free(&grid);
    zones.count = any ? zones.count : 0;
    return zones;
}
