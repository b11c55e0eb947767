#include "sim/road/track.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "sim/input/yaml_node.h"
#include "sim/road/polyline.h"
#include "sim/road/stops.h"

#define TOLERANCE_M 2e-4    // how far a waypoint that is passed over may lie from the line
#define JITTER_M 0.05       // a shorter step backwards is a logged car standing still
#define CORNER_RADIUS_M 0.7 // where there is room
#define ZIGZAG_RAD_PER_M 0.2
#define WIDEST_CELL_M 0.4
#define NOTABLE_CUT_M 0.05
#define REVERSAL_RAD (M_PI * 175 / 180)
#define FARTHEST_M 1e8
#define ROLL_BACK_M 0.8     // the most that is not a reversal
#define GPS_ROLL_BACK_M 3.2 // the same for latitude and longitude, which wander as far
#define GPS_JITTER_M 30.0
#define WIDEST_GPS_CELL_M 3.2
#define LOGGED_REVERSAL_RAD (M_PI * 150 / 180) // noise blunts it

enum { FEWEST_LOGGED_POINTS = 20 }; // fewer are drawn, and their corners are meant

const TableForm track_form = {
    .pairs = {{QUANTITY_X, QUANTITY_Y}, {QUANTITY_LONGITUDE, QUANTITY_LATITUDE}},
    .pair_count = 2,
    .key = "route.columns"};

static bool points_close(const Table *points, Ends ends) {
    if (ends != ENDS_UNSTATED)
        return ends == ENDS_CLOSED;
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
static bool points_zigzag(const Table *points, double short_m) {
    double undone = 0;
    double length_m = 0;
    for (const Row *at = points->rows + 1; at + 2 < points->rows + points->count; at++) {
        const double turn = turn_at(at - 1, at, at + 1);
        const double next = turn_at(at, at + 1, at + 2);
        length_m += distance_between(at, at + 1);
        if (turn * next < 0 && distance_between(at, at + 1) < short_m)
            undone += fmin(fabs(turn), fabs(next));
    }
    return undone > ZIGZAG_RAD_PER_M * length_m;
}

typedef struct {
    Table points; // those that matter
    bool closed;
    double cell_m; // over which they are averaged
    Stops stops;
} Track;

// How much the points may be changed.
typedef enum {
    AS_DRAWN,
    AS_LOGGED,   // they lose their stops
    AS_FROM_GPS, // and their noise may be of metres
} Cleaning;

// The points averaged over the narrowest cell (none, if possible) that calms them.
static Track track_clean(const Table *points, Ends ends, Cleaning cleaning) {
    const double reach_m = points->is_geographic ? GPS_ROLL_BACK_M : ROLL_BACK_M;
    const double widest_m = cleaning == AS_FROM_GPS ? WIDEST_GPS_CELL_M : WIDEST_CELL_M;
    Track track = {.closed = points_close(points, ends)};
    for (;; track.cell_m = fmax(2 * track.cell_m, WIDEST_CELL_M / 8)) {
        Table means = points_average(points, track.cell_m);
        if (cleaning != AS_DRAWN) {
            const StopLimits limits = {fmax(reach_m, 2 * track.cell_m),
                                       cleaning == AS_FROM_GPS ? GPS_JITTER_M : 0};
            track.stops = stops_remove(&means, limits);
            track.closed = points_close(&means, ends);
            if (track.closed)
                stops_join_ends(&means, reach_m);
        }
        track.points = points_distinct(&means, track.closed);
        free(means.rows);
        if (track.points.count > 2)
            points_straighten(&track.points, track.closed);
        if (track.cell_m >= widest_m ||
            !(track.stops.is_noisy || points_zigzag(&track.points, widest_m)))
            return track;
        free(track.points.rows);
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

// The lines of the corners that stand out; 0 for none.
typedef struct {
    int reversal, too_tight, deepest;
    double deepest_m; // by which the route passes inside that corner
} CornerFindings;

static CornerFindings corners_inspect(const Track *track) {
    const Table *points = &track->points;
    if (points->count < 2)
        return (CornerFindings){0};
    Corner *corners = corners_plan(points, track->closed);
    CornerFindings survey = {.deepest_m = NOTABLE_CUT_M};
    double excess = 0; // the turn that a car at full lock has not kept up with
    for (size_t i = 0; i < points->count && !survey.reversal; i++) {
        const int line = points->rows[i].line;
        const double turn = fabs(corners[i].turn);
        const double step_m = i ? distance_between(&points->rows[i - 1], &points->rows[i]) : 0;
        const double behind = copysign(fmax(fabs(excess) - step_m / TIGHTEST_RADIUS_M, 0), excess);
        excess = behind + (corner_radius_m(corners[i]) < TIGHTEST_RADIUS_M ? corners[i].turn : 0);
        const double cut_m = corners[i].inset_m * tan(turn / 4);
        if (turn > REVERSAL_RAD)
            survey.reversal = line;
        if (fabs(excess) > M_PI / 4 && !survey.too_tight)
            survey.too_tight = line;
        if (cut_m > survey.deepest_m) {
            survey.deepest_m = cut_m;
            survey.deepest = line;
        }
    }
    free(corners);
    return survey;
}

// Waypoints that a car can follow are taken as they are. Others may be a log with stops in it.
static Track track_choose(const Table *points, Ends ends, CornerFindings *survey) {
    const Track drawn = track_clean(points, ends, AS_DRAWN);
    *survey = corners_inspect(&drawn);
    const bool must_be_log = survey->reversal || points->is_geographic;
    const bool is_long = points->count >= FEWEST_LOGGED_POINTS;
    if (!must_be_log && !(survey->too_tight && is_long))
        return drawn;
    const Track logged =
        track_clean(points, ends, must_be_log && is_long ? AS_FROM_GPS : AS_LOGGED);
    const Stops stops = logged.stops;
    const bool reverses = stops.sharpest > (must_be_log ? LOGGED_REVERSAL_RAD : REVERSAL_RAD);
    const CornerFindings second = corners_inspect(&logged);
    const bool is_log = must_be_log || (stops.count && !second.reversal);
    if (is_log)
        *survey = second;
    if (reverses)
        survey->reversal = stops.sharpest_line;
    free(is_log ? drawn.points.rows : logged.points.rows);
    return is_log ? logged : drawn;
}

static void track_note(const char *path, const Track *track, CornerFindings survey, json_t *notes) {
    const Stops *stops = &track->stops;
    if (stops->count)
        NOTE(notes,
             "%s:%d: the car stands or rolls back here, or its position jitters, which the route "
             "leaves out (%d such place%s)",
             path, stops->first_line, stops->count, text_plural(stops->count));
    if (track->cell_m > 0)
        NOTE(notes, "%s: the waypoints are noisy, so they are averaged over every %g m", path,
             track->cell_m);
    if (survey.too_tight)
        NOTE(notes, "%s:%d: this corner is tighter than a QCar can turn, so cars will run wide",
             path, survey.too_tight);
    else if (survey.deepest)
        NOTE(notes,
             "%s:%d: corners are rounded so that cars can take them; the route passes %.2f m "
             "inside this one",
             path, survey.deepest, survey.deepest_m);
}

// A closed route starts in the middle of its first corner, which is as near as it gets to the first
// waypoint.
static void pieces_add(const Table *points, Curve *curve) {
    Corner *corners = corners_plan(points, curve->closed);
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
    free(corners);
}

bool track_to_curve(const char *path, const Table *points, Ends ends, Curve *curve, json_t *notes,
                    Error *error) {
    for (size_t i = 0; i < points->count; i++)
        if (distance_between(&(Row){0}, &points->rows[i]) > FARTHEST_M)
            return REFUSE(error, (Origin){path, points->rows[i].line, 0},
                          "this point is more than %g m from the origin", FARTHEST_M);
    CornerFindings survey;
    const Track track = track_choose(points, ends, &survey);
    const size_t needed = track.closed ? 3 : 2;
    const bool ok =
        (track.points.count >= needed ||
         REFUSE(error, (Origin){.source = path}, "%s route needs %zu distinct points, not %zu%s",
                track.closed ? "a closed" : "a", needed, track.points.count,
                points->is_geographic ? "" : TRACK_DEGREES_ADVICE)) &&
        (!survey.reversal ||
         REFUSE(error, (Origin){path, survey.reversal, 0},
                "the route doubles back here, and cars do not reverse; cut the file at this line, "
                "or if this is noise of a metre or more, smooth the log first"));
    if (ok) {
        curve->closed = track.closed;
        pieces_add(&track.points, curve);
        track_note(path, &track, survey, notes);
    }
    free(track.points.rows);
    return ok;
}
