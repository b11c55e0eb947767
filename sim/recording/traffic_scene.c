#include "sim/recording/traffic_scene.h"

#include "sim/recording/traffic_frame.h"

typedef struct {
    const Job *job;
    double unit_m, tolerance_m;
    int64_t inner_corners; // of all roads so far
    const QfRoad *road;
    json_t *outline;
    json_int_t last[3]; // the latest corner
} Tracer;

static Point point_of(const Tracer *tracer, int32_t waypoint) {
    const QfRoad *road = tracer->road;
    const Point *points = tracer->job->route.points;
    if (waypoint < road->waypoint_count)
        return points[road->first_waypoint + waypoint];
    return points[road->next_count ? tracer->job->network.roads[road->first_next].first_waypoint
                                   : road->first_waypoint + road->waypoint_count - 1];
}

static void corner_add(Tracer *tracer, int32_t waypoint) {
    const Point origin = tracer->job->route.points[0];
    const Point point = point_of(tracer, waypoint);
    const json_int_t corner[] = {waypoint, llround((point.x - origin.x) / tracer->unit_m),
                                 llround((point.y - origin.y) / tracer->unit_m)};
    for (int i = 0; i < 3; i++) {
        json_array_append_new(tracer->outline, json_integer(corner[i] - tracer->last[i]));
        tracer->last[i] = corner[i];
    }
}

// Douglas and Peucker's method, for the corners between two waypoints. It measures from the point
// as far along the chord, so that the page can tell a place from a distance along the road.
static void corners_add_between(Tracer *tracer, int32_t first, int32_t last) {
    const Point from = point_of(tracer, first);
    const Point to = point_of(tracer, last);
    double most_m = tracer->tolerance_m;
    int32_t farthest = QF_NONE;
    for (int32_t waypoint = first + 1; waypoint < last; waypoint++) {
        const double share = (double)(waypoint - first) / (last - first);
        const Point point = point_of(tracer, waypoint);
        const double off_m = hypot(from.x + share * (to.x - from.x) - point.x,
                                   from.y + share * (to.y - from.y) - point.y);
        if (off_m > most_m) {
            most_m = off_m;
            farthest = waypoint;
        }
    }
    if (farthest == QF_NONE)
        return;
    tracer->inner_corners++;
    corners_add_between(tracer, first, farthest);
    corner_add(tracer, farthest);
    corners_add_between(tracer, farthest, last);
}

// NULL if they would have too many corners.
static json_t *roads_describe(const Job *job, double unit_m, double tolerance_m) {
    enum { MOST_INNER_CORNERS = 60000 };
    json_t *roads = json_array();
    int64_t inner_corners = 0;
    for (int32_t index = 0; index < job->model.network.road_count; index++) {
        const QfRoad *road = &job->network.roads[index];
        Tracer tracer = {job, unit_m, tolerance_m, inner_corners, road, .outline = json_array()};
        corner_add(&tracer, 0);
        corners_add_between(&tracer, 0, road->waypoint_count);
        corner_add(&tracer, road->waypoint_count);
        json_array_append_new(roads, json_pack("[iiiiio]", road->waypoint_count, road->first_next,
                                               road->next_count, road->junction, road->phase,
                                               tracer.outline));
        inner_corners = tracer.inner_corners;
        if (inner_corners > MOST_INNER_CORNERS) {
            json_decref(roads);
            return NULL;
        }
    }
    return roads;
}

static json_t *junctions_describe(const Job *job, double unit_m) {
    json_t *junctions = json_array();
    for (int32_t index = 0; index < job->model.network.junction_count; index++) {
        const QfJunction *own = &job->network.junctions[index];
        json_array_append_new(junctions,
                              json_pack("[sIIiii]", network_rule_names[own->rule],
                                        (json_int_t)llround(own->centre.x / unit_m),
                                        (json_int_t)llround(own->centre.y / unit_m), own->phases,
                                        own->green_ticks, own->amber_ticks));
    }
    return junctions;
}

json_t *traffic_scene_describe(const Job *job) {
    const Model *model = &job->model;
    const double unit_m = model->width_m / 200.0;
    json_t *roads = NULL;
    for (int doublings = 1; !roads; doublings++)
        roads = roads_describe(job, unit_m, ldexp(unit_m, doublings));
    return json_pack("{sf sf sf sf sf sf sf s[ff] so so}", "tick_s", job->tick_s, "length_m",
                     (double)model->length_m, "width_m", (double)model->width_m, "speed_step",
                     traffic_frame_speed_step(job), "standing_speed",
                     (double)qf_standing_speed(model), "spacing_m", job->route.spacing_m, "unit_m",
                     unit_m, "origin", job->route.points[0].x, job->route.points[0].y, "roads",
                     roads, "junctions", junctions_describe(job, unit_m));
}
