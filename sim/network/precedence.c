#include "sim/network/precedence.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "sim/network/foes.h"

#define STRAIGHT_RAD 0.2
#define ONCOMING_RAD (M_PI * 5 / 6)

// The connectors that leave one lane.
typedef struct {
    int32_t first, count;
    int32_t phase;
} Approach;

typedef struct {
    const Route *route;
    const QfRoad *roads;
} Roads;

typedef struct {
    double net_rad, whole_rad;
} Turning;

static Turning turning_of(Roads roads, int32_t road) {
    const Waypoint *first = roads.route->waypoints + roads.roads[road].first_waypoint;
    Turning turning = {0, 0};
    for (const Waypoint *at = first + 1; at < first + roads.roads[road].waypoint_count; at++) {
        turning.net_rad += angle_to_radians(at->heading - at[-1].heading);
        turning.whole_rad += fabsf(angle_to_radians(at->heading - at[-1].heading));
    }
    return turning;
}

static double curvature_of(Roads roads, int32_t road) {
    return turning_of(roads, road).net_rad / network_road_m(roads.route, &roads.roads[road]);
}

// A lane is part of a roundabout if a car that keeps to its curvature comes back to it after about
// one circle.
static bool is_on_roundabout(Roads roads, int32_t lane) {
    const double curvature = lane == QF_NONE ? 0 : curvature_of(roads, lane);
    if (fabs(curvature) < 1e-3)
        return false;
    double left_m = 1.2 * 2 * M_PI / fabs(curvature);
    for (int32_t road = lane; roads.roads[road].next_count;) {
        const QfRoad *from = &roads.roads[road];
        left_m -= network_road_m(roads.route, from);
        road = from->first_next;
        for (int32_t next = road + 1; next < from->first_next + from->next_count; next++)
            if (fabs(curvature_of(roads, next) - curvature) <
                fabs(curvature_of(roads, road) - curvature))
                road = next;
        if (left_m < 0 || fabs(curvature_of(roads, road) / curvature - 1) > 0.5)
            return false;
        if (road == lane)
            return true;
    }
    return false;
}

// The lower, the better its claim to be the major road: the straighter, and then the longer.
static double minority_of(Roads roads, Approach approach, const Point *major) {
    const int32_t entry = roads.roads[approach.first].entry;
    const QfRoad *lane = &roads.roads[entry == QF_NONE ? approach.first : entry];
    double least = INFINITY;
    for (int32_t i = 0; major && i < lane->waypoint_count; i++) {
        const Point point = roads.route->points[lane->first_waypoint + i];
        least = fmin(least, hypot(point.x - major->x, point.y - major->y));
    }
    for (int32_t road = approach.first; !major && road < approach.first + approach.count; road++)
        least = fmin(least, floor(turning_of(roads, road).whole_rad / STRAIGHT_RAD) +
                                1.0 / (1 + lane->waypoint_count));
    return least;
}

static double angle_between(Roads roads, Approach a, Approach b) {
    const Waypoint *waypoints = roads.route->waypoints;
    return fabsf(angle_to_radians(waypoints[roads.roads[a.first].first_waypoint].heading -
                                  waypoints[roads.roads[b.first].first_waypoint].heading));
}

// The major approach comes first. Returns how many there are.
static int32_t approaches_list(const Model *model, Roads roads, int32_t junction,
                               const Point *major, Approach **list) {
    int32_t count = 0;
    for (int32_t road = 0; road < model->network.road_count; road++) {
        if (roads.roads[road].junction != junction)
            continue;
        if (!count || roads.roads[road].entry == QF_NONE ||
            roads.roads[road].entry != roads.roads[road - 1].entry)
            APPEND(*list, count) = (Approach){road, 0, QF_NONE};
        (*list)[count - 1].count++;
    }
    for (int32_t i = 1; i < count; i++) {
        const Approach own = (*list)[i];
        if (minority_of(roads, own, major) < minority_of(roads, **list, major)) {
            (*list)[i] = **list;
            **list = own;
        }
    }
    return count;
}

// Each approach shares its phase with the one that faces it, unless there are only those two.
static int32_t phases_assign(Roads roads, Approach *approaches, int32_t count) {
    int32_t phases = 0;
    for (int32_t i = 0; i < count; i++) {
        if (approaches[i].phase != QF_NONE)
            continue;
        approaches[i].phase = phases++;
        for (int32_t k = i + 1; count > 2 && k < count; k++) {
            if (approaches[k].phase == QF_NONE &&
                angle_between(roads, approaches[i], approaches[k]) > ONCOMING_RAD) {
                approaches[k].phase = approaches[i].phase;
                break;
            }
        }
    }
    return phases;
}

void precedence_settle(const Model *model, const Route *route, RoadNetwork *network,
                       int32_t junction, const Point *major) {
    enum { MOVEMENTS = 3 }; // straight on, a turn that crosses no way, and one that does
    const Roads roads = {route, network->roads};
    const int32_t rule = network->junctions[junction].rule;
    Approach *approaches = NULL;
    const int32_t count = approaches_list(model, roads, junction, major, &approaches);
    const int32_t phases = phases_assign(roads, approaches, count);
    network->junctions[junction].phases = MAX(phases, 2);
    for (const Approach *own = approaches; own < approaches + count; own++) {
        const bool circulates = !major && is_on_roundabout(roads, roads.roads[own->first].entry);
        const int32_t standing = circulates ? 0 : own->phase == 0 ? 1 : 2;
        for (int32_t index = own->first; index < own->first + own->count; index++) {
            QfRoad *road = &network->roads[index];
            const Turning turning = turning_of(roads, index);
            const int32_t movement = turning.whole_rad < STRAIGHT_RAD                          ? 0
                                     : foes_count(&model->network, network, index, QF_CROSSES) ? 2
                                                                                               : 1;
            road->turn = (float)turning.net_rad;
            road->phase = own->phase;
            road->rank = rule == QF_RULE_PRIORITY ? standing * MOVEMENTS + movement
                         : rule == QF_RULE_LIGHTS ? movement
                                                  : 0;
        }
    }
    free(approaches);
}
