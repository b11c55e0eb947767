#include "sim/recording/wall_scene.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"

// The second is enough for every cell of a race track, and is more than twice the first, since a
// wall always keeps both its ends.
enum { MOST_WALLS = 10000, MOST_CORNERS = 40000 };
static const double UNIT_M = 0.001;

typedef struct {
    const Wall *wall;
    double reach_m; // from its first point
} SizedWall;

static int larger_first(const void *first, const void *second) {
    const SizedWall *a = first;
    const SizedWall *b = second;
    if (a->reach_m != b->reach_m)
        return a->reach_m > b->reach_m ? -1 : 1;
    return (a->wall > b->wall) - (a->wall < b->wall);
}

// Along the axis on which they are farther apart.
static double points_apart_m(Point a, Point b) {
    return MAX(fabs(a.x - b.x), fabs(a.y - b.y));
}

static SizedWall *walls_sort(const Walls *walls) {
    SizedWall *sorted = memory_allocate(walls->count, sizeof *sorted);
    for (int32_t i = 0; i < walls->count; i++) {
        const Wall *wall = sorted[i].wall = &walls->items[i];
        for (int32_t corner = 1; corner < wall->count; corner++)
            sorted[i].reach_m =
                fmax(sorted[i].reach_m, points_apart_m(wall->points[0], wall->points[corner]));
    }
    qsort(sorted, walls->count, sizeof *sorted, larger_first);
    return sorted;
}

// The next corner that is kept, or the wall's count after its last.
static int32_t corner_after(const Wall *wall, int32_t corner, double tolerance_m) {
    int32_t next = corner + 1;
    while (next < wall->count - 1 &&
           points_apart_m(wall->points[corner], wall->points[next]) < tolerance_m)
        next++;
    return next;
}

static bool corners_fit(const SizedWall *walls, int32_t count, double tolerance_m) {
    int32_t corners = 0;
    for (const SizedWall *each = walls; each < walls + count; each++)
        for (int32_t i = 0; i < each->wall->count; i = corner_after(each->wall, i, tolerance_m))
            if (++corners > MOST_CORNERS)
                return false;
    return true;
}

static json_t *wall_describe(const Wall *wall, Point origin, double tolerance_m) {
    json_t *steps = json_array();
    json_int_t last[2] = {0};
    for (int32_t i = 0; i < wall->count; i = corner_after(wall, i, tolerance_m)) {
        const json_int_t corner[] = {llround((wall->points[i].x - origin.x) / UNIT_M),
                                     llround((wall->points[i].y - origin.y) / UNIT_M)};
        for (int axis = 0; axis < 2; axis++) {
            json_array_append_new(steps, json_integer(corner[axis] - last[axis]));
            last[axis] = corner[axis];
        }
    }
    return steps;
}

void wall_scene_add(json_t *scene, const Walls *walls) {
    if (!json_is_object(scene) || !walls->count)
        return;
    SizedWall *sorted = walls_sort(walls);
    const int32_t count = MIN(walls->count, MOST_WALLS);
    double tolerance_m = UNIT_M;
    while (!corners_fit(sorted, count, tolerance_m))
        tolerance_m *= 1.5;
    const Point origin = sorted[0].wall->points[0];
    json_t *solids = json_array();
    json_t *lines = json_array();
    for (int32_t i = 0; i < count; i++)
        json_array_append_new(sorted[i].wall->encloses_solid ? solids : lines,
                              wall_describe(sorted[i].wall, origin, tolerance_m));
    free(sorted);
    json_object_set_new(scene, "walls",
                        json_pack("{s[ff] sf sf si so so}", "origin", origin.x, origin.y, "unit_m",
                                  UNIT_M, "tolerance_m", tolerance_m, "left_out",
                                  walls->count - count, "solids", solids, "lines", lines));
}
