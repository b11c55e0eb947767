// The `route` section.

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "sim/input/geodesy.h"
#include "sim/road/track.h"
#include "sim/scenario/scenario.h"

static bool map_curve(Scenario *scenario, Curve *curve, Error *error) {
    const Settings *settings = &scenario->settings;
    const YamlNode *stops = settings->of[KEY_ROUTE_NODES].node;
    RoadMap map = {0};
    MapPath path = {0};
    const bool is_read = scenario_read_map(scenario, KEY_ROUTE_MAP, &map, error);
    const bool ok = is_read && road_map_find_path(&map, stops, "route.nodes", &path, error);
    if (is_read && !ok && !settings_given(settings, KEY_ROUTE_NODES))
        origin_error_fill(error, BLAME(settings, KEY_ROUTE_MAP),
                          "this map needs its own route.nodes");
    for (size_t i = 0; ok && i < path.count; i++)
        road_map_add_to_curve(&map, &map.roads[path.roads[i]], curve);
    curve->closed = path.is_closed;
    free(path.roads);
    road_map_free(&map);
    return ok;
}

static bool file_curve(Scenario *scenario, Curve *curve, Error *error) {
    Settings *settings = &scenario->settings;
    const Path path = settings_path(settings, KEY_ROUTE_FILE);
    const Ends ends = !settings_given(settings, KEY_ROUTE_CLOSED)    ? ENDS_UNSTATED
                      : settings_is_true(settings, KEY_ROUTE_CLOSED) ? ENDS_CLOSED
                                                                     : ENDS_OPEN;
    Table points;
    bool ok = scenario_read_table(scenario, KEY_ROUTE_FILE, KEY_ROUTE_COLUMNS, track_form, &points,
                                  error);
    if (ok && points.is_geographic) {
        NOTE(json_object_get(scenario->readings, key_specs[KEY_ROUTE_FILE].path),
             "x and y are metres east and north of latitude %.7f, longitude %.7f",
             points.rows[0].values[1], points.rows[0].values[0]);
        ok = geodesy_project(path.text, &points, error);
    }
    ok = ok && track_to_curve(path.text, &points, ends, curve, scenario->notes, error);
    settings_derive(settings, KEY_ROUTE_CLOSED, json_boolean(curve->closed),
                    "how near the file's ends are");
    free(points.rows);
    return ok;
}

// Each key, and the kind of route that it belongs to.
static const struct {
    Key key, kind;
} route_keys[] = {{KEY_ROUTE_MAP, KEY_ROUTE_MAP},          {KEY_ROUTE_NODES, KEY_ROUTE_MAP},
                  {KEY_ROUTE_FILE, KEY_ROUTE_FILE},        {KEY_ROUTE_CLOSED, KEY_ROUTE_FILE},
                  {KEY_ROUTE_COLUMNS, KEY_ROUTE_FILE},     {KEY_ROUTE_CIRCLE, KEY_ROUTE_CIRCLE},
                  {KEY_ROUTE_STRAIGHT, KEY_ROUTE_STRAIGHT}};

// A kind given on the command line replaces the file's. Two kinds from one source are a mistake.
static bool kind_choose(Settings *settings, Key *kind, Error *error) {
    size_t chosen = 0;
    for (size_t i = 1; i < COUNT_OF(route_keys); i++)
        if (route_keys[i].key != KEY_ROUTE_CLOSED && route_keys[i].key != KEY_ROUTE_COLUMNS &&
            settings->of[route_keys[i].key].rank > settings->of[route_keys[chosen].key].rank)
            chosen = i;
    *kind = route_keys[chosen].kind;
    for (size_t i = 0; i < COUNT_OF(route_keys); i++) {
        const Key key = route_keys[i].key;
        if (route_keys[i].kind == *kind)
            continue;
        if (settings_given(settings, key) &&
            settings->of[key].rank >= settings->of[route_keys[chosen].key].rank)
            return REFUSE(error, BLAME(settings, key),
                          "%s does not go with %s; a route is one of: map and nodes, file (and "
                          "closed, columns), circle, straight",
                          key_specs[key].path, key_specs[route_keys[chosen].key].path);
        settings_drop(settings, key);
    }
    return true;
}

bool scenario_resolve_route(Scenario *scenario, Error *error) {
    Settings *settings = &scenario->settings;
    Key kind = KEY_ROUTE_MAP;
    if (!kind_choose(settings, &kind, error))
        return false;
    const double size_m = settings_number(settings, kind);
    Curve curve = {.closed = kind == KEY_ROUTE_CIRCLE};
    bool ok = true;
    if (kind == KEY_ROUTE_MAP)
        ok = map_curve(scenario, &curve, error);
    else if (kind == KEY_ROUTE_FILE)
        ok = file_curve(scenario, &curve, error);
    else if (kind == KEY_ROUTE_CIRCLE)
        curve_add(&curve, (Pose){size_m, 0, M_PI / 2}, 2 * M_PI * size_m, 1 / size_m);
    else
        curve_add(&curve, (Pose){0}, size_m, 0);

    const double length_m = curve_length_m(&curve);
    if (ok && (length_m < 0.5 || length_m > MAX_ROUTE_M))
        ok = REFUSE(error, BLAME(settings, kind, KEY_ROUTE_NODES),
                    "the route is %g m long; it must be from 0.5 to %g m%s", length_m, MAX_ROUTE_M,
                    kind == KEY_ROUTE_FILE && length_m < 0.5 ? TRACK_DEGREES_ADVICE : "");
    if (ok) {
        scenario->job.route = route_sample(&curve);
        scenario->job.model.route = scenario->job.route.model;
        scenario->job.plan.closed = curve.closed;
        scenario->job.model.features |= curve.closed ? 0 : FEATURE_OPEN_ROUTE;
    }
    free(curve.pieces);
    return ok;
}
