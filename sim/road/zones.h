// Conflict zones: where a route comes near another stretch of itself. Only there can two cars touch
// that are far apart along it.
#pragma once

#include "sim/road/route.h"

typedef struct {
    bool *flags;   // for each run of 2^shift waypoints, whether it is in a zone
    int32_t count; // of flags; 0 for a route without zones
    int shift;
    int32_t apart; // more waypoints than this lie between two stretches
} Zones;

// Of a car's body: no two touch if their centres are further apart.
double zones_diagonal_m(const Model *model);

// For cars of the model's size. The caller frees `flags`.
Zones zones_find(const Route *route, const Model *model);

static inline bool zones_hold(const Zones *zones, int32_t waypoint) {
    return zones->flags[waypoint >> zones->shift];
}

// The same for any from one waypoint to `count` further on, or back.
static inline bool zones_hold_any(const Zones *zones, const RouteModel *route, int32_t waypoint,
                                  int32_t count) {
    const int32_t way = count < 0 ? -1 : 1;
    for (int32_t left = way * count; !zones_hold(zones, waypoint); left--) {
        if (left <= 0)
            return false;
        waypoint += way;
        waypoint = waypoint < 0                       ? route->waypoint_count - 1
                   : waypoint < route->waypoint_count ? waypoint
                                                      : 0;
    }
    return true;
}

// Whether two waypoints are on different stretches.
static inline bool zones_part(const Zones *zones, const RouteModel *route, int32_t a, int32_t b) {
    const int32_t between = a > b ? a - b : b - a;
    return between > zones->apart &&
           (!route->closed || route->waypoint_count - between > zones->apart);
}
