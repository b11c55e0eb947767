// A route's file. Alone it is read as a track, open, closed and as its ends suggest; with a second
// part it is a map, and that part is route.nodes.

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "fuzz.h"
#include "sim/input/geodesy.h"
#include "sim/road/road_map.h"
#include "sim/road/track.h"

void target_write_seeds(void) {
    static const char *const texts[] = {
        "0,0\n2,0\n2,2\n0,2\n0,0.1\n",
        "A title\n\n\"t\";\"X (m)\";\"Y (m)\"\r\n0;0,5;0\r\n1;1,5;0,2\r\n2;2;1\r\n;;\r\n",
        "# x [m] y [m]\n0 0\n0.1 0.01\n0.2 -0.01\n0.3 0.02\n0.4 -0.02\n0.39 0\n# rest\n1 0\n",
        "x_mm\ty_mm\n1e3\t-2\n#DIV/0!\t4\n",
        "x,y\n[cm],[cm]\n0,0\n100,0\n200,0\n185,1\n201,2\n199,-2\n202,1\n300,0\n400,9\n",
        "%time,field.latitude,field.longitude\n1,-17,179.9999\n2,,\n3,-17,-179.9999\n",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        seed_add_text(texts[i]);
        seed_end();
    }
    seed_add_text("nodes: {0: [0, 0, 0], 1: [1, 0, 0], 2: [1, 1, 180], 3: [2, 1, 90]}\n"
                  "edges: [[0, 1], [1, 2, 0.5], [2, 0, 0.5], [1, 3, 1]]" THEN "[0, 0, 2, 3]");
    seed_end();
    seed_add_file("configs/maps/sdcs.yaml");
    seed_add_text(THEN "[10, 4, 20, 13, 10]");
    seed_end();
}

// A scenario refuses the lengths that are passed over here.
static void curve_check(const Curve *curve, double longest_m) {
    const double length_m = curve_length_m(curve);
    REQUIRE(isfinite(length_m));
    if (length_m < 0.5 || length_m > longest_m)
        return;
    const Route route = route_sample(curve);
    for (int32_t i = 0; i < route.model.waypoint_count; i++)
        REQUIRE(isfinite(route.waypoints[i].curvature) &&
                hypot(route.points[i].x, route.points[i].y) < 2e8);
    free(route.waypoints);
    free(route.points);
}

static void track_try(double longest_m) {
    Table points;
    Error error = {0};
    json_t *notes = json_array();
    const bool is_read = table_read("route.csv", &track_form, &points, notes, &error) &&
                         (!points.is_geographic || geodesy_project("route.csv", &points, &error));
    for (Ends ends = ENDS_OPEN; is_read && ends <= ENDS_UNSTATED; ends++) {
        Curve curve = {0};
        if (track_to_curve("route.csv", &points, ends, &curve, notes, &error))
            curve_check(&curve, longest_m);
        else
            refusal_check(&error);
        free(curve.pieces);
    }
    if (!is_read)
        refusal_check(&error);
    json_check(notes);
    json_decref(notes);
    free(points.rows);
}

static void map_try(const char *nodes, double longest_m) {
    RoadMap map;
    YamlNode stops = {0};
    MapPath path = {0};
    Curve curve = {0};
    Error error = {0};
    if (road_map_read("route.yaml", &map, &error) &&
        document_parse_argument("route.nodes", nodes, &stops, &error) &&
        road_map_find_path(&map, &stops, "route.nodes", &path, &error)) {
        for (size_t i = 0; i < path.count; i++)
            road_map_add_to_curve(&map, &map.roads[path.roads[i]], &curve);
        curve.closed = path.is_closed;
        curve_check(&curve, longest_m);
    } else {
        refusal_check(&error);
    }
    free(path.roads);
    free(curve.pieces);
    yaml_node_free(&stops);
    road_map_free(&map);
}

void target_run(Span input) {
    const double longest_m = input_is_chosen(input) ? MAX_ROUTE_M : 50;
    Span rest = input;
    Span file;
    part_next(&rest, &file);
    file_offer("route", file);
    if (!rest.bytes) {
        track_try(longest_m);
        return;
    }
    char *nodes = memory_required(strndup(rest.bytes, rest.size));
    map_try(nodes, longest_m);
    free(nodes);
}
