// The `obstacles` section.

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "sim/obstacles/occupancy_map.h"
#include "sim/scenario/scenario.h"

// A float holds a point to a quarter of a millimetre within this distance of the first waypoint.
#define EXACT_REACH_M 2048

#define COORDINATE                                                                                 \
    { -1e7, 1e7, false }
#define SIZE                                                                                       \
    { 1e-4, 1e4, false }

static Point *wall_add(Walls *walls, int32_t count) {
    Point *points = memory_allocate((size_t)count, sizeof *points);
    APPEND(walls->items, walls->count) = (Wall){points, count, false};
    return points;
}

static void line_add(Walls *walls, const double *ends) {
    Point *points = wall_add(walls, 2);
    points[0] = (Point){ends[0], ends[1]};
    points[1] = (Point){ends[2], ends[3]};
}

static void box_add(Walls *walls, const double *box) {
    Point *points = wall_add(walls, 5);
    for (int i = 0; i < 5; i++) {
        const double ahead = ((i + 1) & 2 ? -0.5 : 0.5) * box[2];
        const double left = (i & 2 ? -0.5 : 0.5) * box[3];
        points[i] = (Point){box[0] + ahead * cos(box[4]) - left * sin(box[4]),
                            box[1] + ahead * sin(box[4]) + left * cos(box[4])};
    }
}

// As a polygon whose sides are within 0.02 mm of it.
static void circle_add(Walls *walls, const double *circle) {
    const int32_t sides = (int32_t)fmax(ceil(M_PI * sqrt(circle[2] / 4e-5)), 8);
    Point *points = wall_add(walls, sides + 1);
    for (int32_t i = 0; i <= sides; i++) {
        const double angle = 2 * M_PI * (i % sides) / sides;
        points[i] = (Point){circle[0] + circle[2] * cos(angle), circle[1] + circle[2] * sin(angle)};
    }
}

static const struct Shape {
    Key key;
    const char *form;
    size_t count;
    Bounds bounds[5];
    void (*add)(Walls *walls, const double *numbers);
} shapes[] = {
    {KEY_WALLS, "[x1, y1, x2, y2]", 4, {COORDINATE, COORDINATE, COORDINATE, COORDINATE}, line_add},
    {KEY_BOXES,
     "[x, y, length, width, heading in radians]",
     5,
     {COORDINATE, COORDINATE, SIZE, SIZE, {-7, 7, false}},
     box_add},
    {KEY_CIRCLES, "[x, y, radius]", 3, {COORDINATE, COORDINATE, SIZE}, circle_add},
};

static bool shapes_read(Scenario *scenario, const struct Shape *shape, int64_t *edges,
                        Error *error) {
    const YamlNode *list = scenario->settings.of[shape->key].node;
    Walls *walls = &scenario->walls;
    if (list && !yaml_node_is_empty(list) &&
        (list->kind != YAML_LIST || (list->count && list->items->kind == YAML_SCALAR)))
        return REFUSE(error, list->origin, "%s must be a list of lists, as in [%s]",
                      key_specs[shape->key].path, shape->form);
    if (!list || !list->count)
        settings_drop(&scenario->settings, shape->key);
    for (size_t i = 0; list && i < list->count; i++) {
        double numbers[COUNT_OF(shape->bounds)];
        if (list->items[i].kind == YAML_NULL)
            continue;
        if (!yaml_node_to_numbers(&list->items[i], shape->form, shape->count, shape->bounds,
                                  numbers, error))
            return false;
        shape->add(walls, numbers);
        if ((*edges += walls->items[walls->count - 1].count - 1) > MAX_WALL_EDGES)
            return REFUSE(error, list->items[i].origin,
                          "more than the limit of %s straight edges in all the obstacles",
                          text_count(MAX_WALL_EDGES).text);
    }
    return true;
}

// Its digest is of the outlines, so that the same map in another format is the same scenario.
static bool map_read(Scenario *scenario, Error *error) {
    const Settings *settings = &scenario->settings;
    const Walls *walls = &scenario->walls;
    const Path path = settings_path(settings, KEY_OBSTACLE_MAP);
    Path image = {""};
    const bool ok =
        scenario_require_file(scenario, BLAME(settings, KEY_OBSTACLE_MAP), path.text, error) &&
        occupancy_map_read(path.text, &scenario->walls, &image, error);
    if (!ok)
        return false;
    json_array_append_new(scenario->files, json_string_nocheck(image.text));
    uint64_t digest = 0;
    for (const Wall *wall = walls->items; wall < walls->items + walls->count; wall++)
        for (const Point *point = wall->points; point < wall->points + wall->count; point++)
            digest = scenario_digest_add(scenario_digest_add(digest, point->x), point->y);
    json_set_text(scenario->inputs, key_specs[KEY_OBSTACLE_MAP].path, text_hex(digest).text);
    if (!walls->count)
        scenario_note(scenario, "%s has no occupied cell; see its negate and occupied_thresh",
                      path.text);
    return true;
}

bool scenario_resolve_obstacles(Scenario *scenario, Error *error) {
    Job *job = &scenario->job;
    if (settings_given(&scenario->settings, KEY_OBSTACLE_MAP) && !map_read(scenario, error))
        return false;
    int64_t edges = 0;
    for (int32_t i = 0; i < scenario->walls.count; i++)
        edges += scenario->walls.items[i].count - 1;
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        if (!shapes_read(scenario, &shapes[i], &edges, error))
            return false;
    job->walls = wall_index_build(&scenario->walls, job->route.points[0]);
    job->model.surroundings.chain_count = job->walls.chain_count;
    job->model.surroundings.node_count = job->walls.node_count;
    job->model.features |= job->walls.chain_count ? QF_FEATURE_WALLS : 0;
    if (job->walls.reach_m > EXACT_REACH_M)
        scenario_note(scenario,
                      "obstacles lie up to %.1f km from the first waypoint, where they are not "
                      "exact to a millimetre",
                      job->walls.reach_m / 1000);
    return true;
}
