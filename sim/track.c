#include "sim/track.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "sim/node.h"

#define TOLERANCE_M 2e-4    // how far a waypoint that is passed over may lie from the line
#define JITTER_M 0.05       // a shorter step backwards is a logged car standing still
#define CORNER_RADIUS_M 0.7 // where there is room
#define ZIGZAG_RAD_PER_M 0.2
#define WIDEST_CELL_M 0.4
#define NOTABLE_CUT_M 0.05
#define REVERSAL_RAD (M_PI * 175 / 180)
#define FARTHEST_M 1e8

#define METRES " m metre metres meter meters pos position coord coordinate ref "
#define NOT_METRES                                                                                 \
    " mm cm km ft feet inch inches px pixels lat lon latitude longitude millimetres millimeters "  \
    "centimetres centimeters dm inch inches yd yards "
const Column track_columns[2] = {
    {"x (in metres)", " x ", METRES, NOT_METRES, .key = "route.columns"},
    {"y (in metres)", " y ", METRES, NOT_METRES, .key = "route.columns"}};

static double distance_between(const Row *a, const Row *b) {
    return hypot(b->values[0] - a->values[0], b->values[1] - a->values[1]);
}

static double bearing_between(const Row *a, const Row *b) {
    return atan2(b->values[1] - a->values[1], b->values[0] - a->values[0]);
}

static double turn_at(const Row *before, const Row *at, const Row *after) {
    return angle_wrap(bearing_between(at, after) - bearing_between(before, at));
}

bool track_looks_closed(const Table *points) {
    double length_m = 0;
    double first_m = 0;
    double last_m = 0;
    size_t segments = 0;
    for (size_t i = 1; i < points->count; i++) {
        const double segment_m = distance_between(&points->rows[i - 1], &points->rows[i]);
        if (segment_m < TOLERANCE_M)
            continue;
        first_m = segments++ ? first_m : segment_m;
        last_m = segment_m;
        length_m += segment_m;
    }
    if (!segments)
        return false;
    const double segment_m = fmax(length_m / (double)segments, fmax(first_m, last_m));
    const double opening_m = distance_between(&points->rows[0], &points->rows[points->count - 1]);
    return opening_m <= 2 * segment_m && opening_m <= length_m / 10;
}

// Whether `next` adds nothing after `before` (which may be NULL) and `at`.
static bool is_standing_still(const Row *before, const Row *at, const Row *next) {
    const double step_m = distance_between(at, next);
    return step_m < 5 * TOLERANCE_M ||
           (before && step_m < JITTER_M && fabs(turn_at(before, at, next)) > 2 * M_PI / 3);
}

static Table points_distinct(const Table *points, bool closed) {
    Table kept = {.rows = memory_allocate(points->count + 1, sizeof(Row))};
    Row *rows = kept.rows;
    for (size_t i = 0; i < points->count; i++)
        if (!kept.count || !is_standing_still(kept.count > 1 ? &rows[kept.count - 2] : NULL,
                                              &rows[kept.count - 1], &points->rows[i]))
            rows[kept.count++] = points->rows[i];
    while (closed && kept.count > 2 &&
           is_standing_still(&rows[kept.count - 2], &rows[kept.count - 1], &rows[0]))
        kept.count--;
    return kept;
}

// Drops points that lie on a straight line, so that a corner has room to be rounded however densely
// its sides are drawn. One pass: from each kept point, the bearings that pass near all points since
// form a shrinking fan.
static void points_straighten(Table *points, bool closed) {
    Row *rows = points->rows;
    if (closed) // points_distinct left room
        rows[points->count++] = rows[0];
    size_t kept = 1;
    for (size_t next = 1; next < points->count;) {
        const Row anchor = rows[kept - 1];
        const double axis = bearing_between(&anchor, &rows[next]);
        double low = -M_PI;
        double high = M_PI;
        double reached_m = 0;
        for (; next < points->count; next++) {
            const double reach_m = distance_between(&anchor, &rows[next]);
            const double bearing = angle_wrap(bearing_between(&anchor, &rows[next]) - axis);
            if (bearing < low || bearing > high || reach_m < reached_m)
                break;
            low = fmax(low, bearing - TOLERANCE_M / reach_m);
            high = fmin(high, bearing + TOLERANCE_M / reach_m);
            reached_m = reach_m;
        }
        rows[kept++] = rows[next - 1];
    }
    points->count = kept - closed;
}

// Each run of points within `cell_m` of its first becomes their mean.
static Table points_average(const Table *points, double cell_m) {
    Table means = {.rows = memory_allocate(points->count, sizeof(Row))};
    for (size_t first = 0, end = 0; first < points->count; first = end) {
        Row mean = points->rows[first];
        for (end++; end < points->count &&
                    distance_between(&points->rows[first], &points->rows[end]) < cell_m;
             end++)
            for (int axis = 0; axis < 2; axis++)
                mean.values[axis] += (points->rows[end].values[axis] - mean.values[axis]) /
                                     (double)(end - first + 1);
        means.rows[means.count++] = mean;
    }
    return means;
}

// Whether short segments keep turning one way and straight back, as noise or rounding makes them.
static bool points_zigzag(const Table *points) {
    double undone = 0;
    double length_m = 0;
    for (const Row *at = points->rows + 1; at + 2 < points->rows + points->count; at++) {
        const double turn = turn_at(at - 1, at, at + 1);
        const double next = turn_at(at, at + 1, at + 2);
        length_m += distance_between(at, at + 1);
        if (turn * next < 0 && distance_between(at, at + 1) < WIDEST_CELL_M)
            undone += fmin(fabs(turn), fabs(next));
    }
    return undone > ZIGZAG_RAD_PER_M * length_m;
}

// The points that matter, averaged over the narrowest cell (none, if possible) that calms them.
static Table points_clean(const Table *points, bool closed, double *cell_m) {
    for (*cell_m = 0;; *cell_m = fmax(2 * *cell_m, WIDEST_CELL_M / 8)) {
        const Table means = points_average(points, *cell_m);
        Table kept = points_distinct(&means, closed);
        free(means.rows);
        if (kept.count > 2)
            points_straighten(&kept, closed);
        if (*cell_m >= WIDEST_CELL_M || !points_zigzag(&kept))
            return kept;
        free(kept.rows);
    }
}

typedef struct {
    double turn;
    double wanted_m, inset_m; // from the waypoint to each end of its arc
} Corner;

// Neighbouring corners share the segment between them in proportion to what each wants of it.
static Corner *corners_plan(const Table *points, bool closed) {
    const size_t count = points->count;
    const Row *rows = points->rows;
    Corner *corners = memory_allocate(count, sizeof *corners);
    for (size_t i = !closed; i < count - !closed; i++) {
        corners[i].turn = turn_at(&rows[(i + count - 1) % count], &rows[i], &rows[(i + 1) % count]);
        corners[i].inset_m = corners[i].wanted_m = CORNER_RADIUS_M * tan(fabs(corners[i].turn) / 2);
    }
    for (size_t i = 0; i < count - !closed; i++) {
        Corner *ends[] = {&corners[i], &corners[(i + 1) % count]};
        const double wanted_m = ends[0]->wanted_m + ends[1]->wanted_m;
        const double room_m = distance_between(&rows[i], &rows[(i + 1) % count]);
        for (int end = 0; end < 2 && wanted_m > room_m; end++)
            ends[end]->inset_m = fmin(ends[end]->inset_m, ends[end]->wanted_m * room_m / wanted_m);
    }
    return corners;
}

static double corner_radius_m(Corner corner) {
    return corner.wanted_m > 0 ? CORNER_RADIUS_M * corner.inset_m / corner.wanted_m : INFINITY;
}

static bool corners_check(const char *path, const Table *points, const Corner *corners, Text *note,
                          Error *error) {
    double deepest_m = NOTABLE_CUT_M;
    double excess = 0; // the turn that a car at full lock has not kept up with
    for (size_t i = 0; i < points->count; i++) {
        const Origin origin = {path, points->rows[i].line, 0};
        const double turn = fabs(corners[i].turn);
        if (turn > REVERSAL_RAD)
            return REFUSE(error, origin, "the route doubles back here, and cars do not reverse");
        const double step_m = i ? distance_between(&points->rows[i - 1], &points->rows[i]) : 0;
        const double behind = copysign(fmax(fabs(excess) - step_m / TIGHTEST_RADIUS_M, 0), excess);
        excess = behind + (corner_radius_m(corners[i]) < TIGHTEST_RADIUS_M ? corners[i].turn : 0);
        const double cut_m = corners[i].inset_m * tan(turn / 4);
        if (fabs(excess) > M_PI / 4 && isfinite(deepest_m)) {
            deepest_m = INFINITY;
            *note = text_format(
                "%s: this corner is tighter than a QCar can turn, so cars will run wide",
                origin_describe(origin).text);
        } else if (cut_m > deepest_m) {
            deepest_m = cut_m;
            *note =
                text_format("%s: corners are rounded so that cars can take them; the route passes "
                            "%.2f m inside this one",
                            origin_describe(origin).text, cut_m);
        }
    }
    return true;
}

// A closed route starts in the middle of its first corner, which is as near as it gets to the first
// waypoint.
static void pieces_add(const Table *points, const Corner *corners, Curve *curve) {
    const size_t count = points->count;
    for (size_t i = 0; i < count - !curve->closed; i++) {
        const Row *from = &points->rows[i];
        const Row *to = &points->rows[(i + 1) % count];
        const Corner left = corners[i];
        const Corner met = corners[(i + 1) % count];
        const double bearing = bearing_between(from, to);
        Pose pose = {from->values[0] + left.inset_m * cos(bearing),
                     from->values[1] + left.inset_m * sin(bearing), bearing};
        if (left.inset_m > 0) {
            const double radius_m = copysign(corner_radius_m(left), left.turn);
            const double middle = bearing - left.turn / 2;
            const Pose apex = {pose.x + radius_m * (sin(middle) - sin(bearing)),
                               pose.y - radius_m * (cos(middle) - cos(bearing)), middle};
            curve_add(curve, apex, radius_m * left.turn / 2, 1 / radius_m);
        }
        pose = curve_add(curve, pose, distance_between(from, to) - left.inset_m - met.inset_m, 0);
        if (met.inset_m > 0) {
            const double radius_m = copysign(corner_radius_m(met), met.turn);
            curve_add(curve, pose, radius_m * met.turn / 2, 1 / radius_m);
        }
    }
}

bool track_to_curve(const char *path, const Table *points, Curve *curve, Text *note, Error *error) {
    *note = (Text){""};
    for (size_t i = 0; i < points->count; i++)
        if (distance_between(&(Row){0}, &points->rows[i]) > FARTHEST_M)
            return REFUSE(error, (Origin){path, points->rows[i].line, 0},
                          "this point is more than %g m from the origin", FARTHEST_M);
    double cell_m = 0;
    const Table kept = points_clean(points, curve->closed, &cell_m);
    if (cell_m > 0)
        *note = text_format("%s: the waypoints are noisy, so they are averaged over every %g m",
                            path, cell_m);
    const size_t needed = curve->closed ? 3 : 2;
    bool ok = kept.count >= needed ||
              REFUSE(error, (Origin){.source = path}, "%s route needs %zu distinct points, not %zu",
                     curve->closed ? "a closed" : "a", needed, kept.count);
    if (ok) {
        Corner *corners = corners_plan(&kept, curve->closed);
        ok = corners_check(path, &kept, corners, note, error);
        if (ok)
            pieces_add(&kept, corners, curve);
        free(corners);
    }
    free(kept.rows);
    return ok;
}
