#include "sim/network/swept_area.h"

#include <math.h>
#include <stdlib.h>

#include "agents/control/steering.h"
#include "agents/models/vehicle.h"
#include "agents/traffic/bodies.h"
#include "base/memory.h"

// In which a car settles on its line before an edge, and which it looks at beyond.
#define RUN_UP_M 2.0
#define SHORTEST_STEP_S 0.01f

// Poses that differ by under a tenth of the clearance are as one.
static void pose_add(SweptArea *area, int32_t point, Vector offset, Angle heading) {
    const Vector direction = direction_of(heading);
    const float slack_m = 0.1f * fmaxf(area->model->network.clearance_m, 0.01f);
    for (int32_t i = area->first_poses[point]; i >= 0 && area->poses; i = area->poses[i].next) {
        const SweptPose *known = &area->poses[i];
        const float turned = sqrtf(qf_squared_distance(known->direction, direction));
        if (sqrtf(qf_squared_distance(known->offset, offset)) + turned * area->model->length_m / 2 <
            slack_m)
            return;
    }
    APPEND(area->poses, area->pose_count) =
        (SweptPose){offset, direction, area->first_poses[point]};
    area->first_poses[point] = area->pose_count - 1;
    area->reach_m = fmax(area->reach_m, hypotf(offset.x, offset.y));
}

// Finer steps would change no pose that matters, and so must change no junction.
static Model trial_model(const Model *model) {
    Model trial = *model;
    trial.step_s = fmaxf(model->step_s, SHORTEST_STEP_S);
    return trial;
}

static QfChassis trial_chassis(const Model *model, QfChassis chassis) {
    if (model->step_s >= SHORTEST_STEP_S)
        return chassis;
    const double lags = -log1p(-(double)chassis.servo_blend) * SHORTEST_STEP_S / model->step_s;
    chassis.servo_blend = (float)-expm1(-lags);
    chassis.servo_mean_blend = (float)(1 + expm1(-lags) / lags);
    return chassis;
}

static float steering_wanted(const Model *model, QfChassis chassis, const Waypoint *waypoints,
                             Place place, Body body) {
    if (model_uses(model, FEATURE_PURSUIT))
        return pursuit_command(
            model, chassis, waypoints, place, body.heading,
            route_advance(&model->route, place.waypoint, qf_pursuit_reach(model, chassis, place)));
    const Place axle =
        place_locate(&model->route, waypoints, stanley_front_axle(chassis, place, body.heading));
    return stanley_command(model, axle, body.heading, body.speed);
}

// Along `path`, keeping the poses at the points from `first` to `last`. A pose is taken back to
// where the car was level with its point.
static void path_drive(SweptArea *area, QfChassis chassis, Indices path, int32_t first,
                       int32_t last, float speed) {
    Model model = trial_model(area->model);
    chassis = trial_chassis(area->model, chassis);
    model.route = (RouteModel){path.count, false, (float)area->graph->spacing_m,
                               (float)(1 / area->graph->spacing_m)};
    Waypoint *waypoints = memory_allocate((size_t)path.count, sizeof *waypoints);
    for (int32_t i = 0; i < path.count; i++)
        waypoints[i] = area->graph->points[path.items[i]].waypoint;
    Place place = place_project(
        place_anchor(waypoints, (Place){.origin_x = waypoints->x, .origin_y = waypoints->y}));
    Body body = {place.path_heading, speed, .travel = speed * model.step_s};
    const double most_steps = 4.0 * path.count * model.route.spacing_m / body.travel + 1;
    for (int64_t step = 0; first <= last; step++) {
        const bool is_lost = (double)step > most_steps;
        for (; first <= last && (first <= place.waypoint || is_lost); first++) {
            const Vector across = direction_of(waypoints[first].heading + 0x40000000U);
            const float off_m =
                is_lost ? 0 : within(place.cross_track, -model.length_m, model.length_m);
            pose_add(area, path.items[first], (Vector){off_m * across.x, off_m * across.y},
                     waypoints[first].heading + (is_lost ? 0 : body.heading - place.path_heading));
        }
        const float wanted =
            steering_limit(chassis, steering_wanted(&model, chassis, waypoints, place, body));
        const Motion motion =
            body_move(chassis, body, qf_servo_command(chassis, body.steering, wanted));
        body = motion.body;
        place.x += motion.shift.x;
        place.y += motion.shift.y;
        place = place_locate(&model.route, waypoints, place);
    }
    free(waypoints);
}

// Up to `count` points on from one, by the branch that `choice` picks wherever there are several.
static Indices branch_follow(const RoadGraph *graph, int32_t point, int way, int32_t count,
                             int choice) {
    Indices points = {0};
    while (points.count < count && road_graph_degree(graph, point, way)) {
        int32_t link = graph->points[point].first_links[way];
        for (int skip = choice % road_graph_degree(graph, point, way); skip > 0; skip--)
            link = graph->links[link].next_link;
        point = APPEND(points.items, points.count) = graph->links[link].to;
    }
    return points;
}

// From each way in and to each way out, slowly and at the top speed.
static void edge_drive(SweptArea *area, QfChassis chassis, Indices edge, double top_speed) {
    enum { BRANCHES = 4 };
    const RoadGraph *graph = area->graph;
    const int32_t run_up = (int32_t)ceil(RUN_UP_M / graph->spacing_m);
    const double slowest = graph->spacing_m / 10 / trial_model(area->model).step_s;
    for (int drive = 0; drive < 2 * BRANCHES; drive++) {
        const Indices before = branch_follow(graph, edge.items[0], BACKWARDS, run_up, drive / 2);
        const Indices after =
            branch_follow(graph, edge.items[edge.count - 1], FORWARDS, run_up, drive / 2);
        Indices path = {memory_allocate((size_t)edge.count + 2 * (size_t)run_up, sizeof(int32_t)),
                        0};
        for (int32_t i = before.count - 1; i >= 0; i--)
            path.items[path.count++] = before.items[i];
        for (int32_t i = 0; i < edge.count + after.count; i++)
            path.items[path.count++] = i < edge.count ? edge.items[i] : after.items[i - edge.count];
        path_drive(area, chassis, path, before.count, before.count + edge.count - 1,
                   (float)fmax(drive % 2 ? top_speed : top_speed / 3, slowest));
        free(before.items);
        free(after.items);
        free(path.items);
    }
}

SweptArea swept_area_measure(const RoadGraph *graph, const Model *model, const Driving *driving) {
    SweptArea area = {graph, model, memory_allocate((size_t)graph->count, sizeof(int32_t)),
                      .grid = grid_make(graph->count)};
    for (int32_t point = 0; point < graph->count; point++)
        area.first_poses[point] = -1;
    for (size_t edge = 0; edge < graph->edge_count; edge++)
        for (int32_t i = 0; i < driving->chassis_count; i++)
            edge_drive(&area, driving->chassis[i], graph->edges[edge], driving->top_speed);
    // Pure pursuit cuts bends by so much that a car which starts on its road is somewhere else.
    for (int32_t point = 0; model_uses(model, FEATURE_PURSUIT) && point < graph->count; point++)
        if (area.first_poses[point] >= 0)
            pose_add(&area, point, (Vector){0, 0}, graph->points[point].waypoint.heading);
    const double clearance_m = model->network.clearance_m;
    area.reach_m =
        2 * area.reach_m + hypot(model->length_m + clearance_m, model->width_m + clearance_m);
    grid_reset(&area.grid, graph->count, area.reach_m);
    for (int32_t point = 0; point < graph->count; point++)
        if (area.first_poses[point] >= 0)
            grid_add(&area.grid, point, graph->points[point].point);
    return area;
}

void swept_area_free(SweptArea *area) {
    free(area->first_poses);
    free(area->poses);
    grid_free(&area->grid);
}

void swept_area_near(const SweptArea *area, int32_t point, Indices *near) {
    const Point here = area->graph->points[point].point;
    int32_t chains[GRID_NEIGHBOURS];
    grid_search(&area->grid, here, chains);
    near->count = 0;
    for (int i = 0; i < GRID_NEIGHBOURS; i++) {
        for (int32_t other = chains[i]; other >= 0; other = area->grid.next[other]) {
            const Point there = area->graph->points[other].point;
            const Point off = {there.x - here.x, there.y - here.y};
            if (off.x * off.x + off.y * off.y <= area->reach_m * area->reach_m)
                near->items[near->count++] = other;
        }
    }
}

bool swept_area_overlaps(const SweptArea *area, int32_t a, int32_t b) {
    const Point from = area->graph->points[a].point;
    const Point to = area->graph->points[b].point;
    for (int32_t i = area->first_poses[a]; i >= 0; i = area->poses[i].next) {
        for (int32_t k = area->first_poses[b]; k >= 0; k = area->poses[k].next) {
            const SweptPose *own = &area->poses[i];
            const SweptPose *other = &area->poses[k];
            const Vector offset = {(float)(to.x - from.x) + other->offset.x - own->offset.x,
                                   (float)(to.y - from.y) + other->offset.y - own->offset.y};
            if (qf_is_within(qf_separation(area->model, offset, own->direction, other->direction),
                             area->model->network.clearance_m))
                return true;
        }
    }
    return false;
}
