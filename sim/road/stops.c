// A stop shows as cusps, points at which the path turns back: two for rolling back, and many for
// jitter. A circle about the first grows until it holds them all. If the path then goes through the
// circle, and does not leave by the way that it came, all within becomes the mean of the cusps.

#include "sim/road/stops.h"

#include <stdlib.h>

#include "base/memory.h"
#include "sim/road/polyline.h"

#define SAME_POINT_M 1e-3
#define CUSP_RAD (M_PI * 95 / 180)
#define THROUGH_RAD (M_PI / 3)
#define GROWTH 1.5

enum {
    STEPS_TO_REACH = 10, // by which the circle grows
    JITTER_CUSPS = 4,    // the fewest that are not a manoeuvre
    JITTER_POINTS = 8,   // on each side of the circle, among which to seek them
    JITTER_STEPS = 7,    // the radius of jitter, in its own steps
    CLEAR_POINTS = 2,    // on each side of a stop, without a cusp
};

typedef struct {
    const Row *rows;
    size_t count;
    double *cusp_steps_m; // for each row: at a cusp its shorter step, and elsewhere 0
    StopLimits limits;
    size_t settled; // no stop reaches back past this row
} Log;

// Rows `first` to `last` stay within a circle.
typedef struct {
    size_t first, last;
    size_t cusps;
    Row centre;    // of the cusps
    double step_m; // their mean
} Span;

static void span_count_cusps(const Log *log, Span *span) {
    span->cusps = 0;
    for (size_t i = span->first; i <= span->last; i++) {
        if (log->cusp_steps_m[i] == 0)
            continue;
        const double share = 1 / (double)++span->cusps;
        span->step_m += (log->cusp_steps_m[i] - span->step_m) * share;
        for (int axis = 0; axis < 2; axis++)
            span->centre.values[axis] +=
                (log->rows[i].values[axis] - span->centre.values[axis]) * share;
    }
}

// With `margin` more rows on each side.
static Span span_around(const Log *log, size_t cusp, double radius_m, size_t margin) {
    const Row *rows = log->rows;
    Span span = {cusp, cusp, .centre = rows[cusp]};
    while (span.first > log->settled &&
           distance_between(&rows[span.first - 1], &rows[cusp]) <= radius_m)
        span.first--;
    while (span.last + 1 < log->count &&
           distance_between(&rows[span.last + 1], &rows[cusp]) <= radius_m)
        span.last++;
    for (; margin > 0; margin--) {
        span.first -= span.first > log->settled;
        span.last += span.last + 1 < log->count;
    }
    span_count_cusps(log, &span);
    return span;
}

// Between the way in and the way out; 0 at an end of the log.
static double span_turn(const Log *log, Span span) {
    if (span.first == 0 || span.last + 1 == log->count)
        return 0;
    return fabs(turn_at(&log->rows[span.first - 1], &span.centre, &log->rows[span.last + 1]));
}

static bool is_jitter(const Log *log, size_t cusp, double radius_m) {
    const Span near = span_around(log, cusp, radius_m, JITTER_POINTS);
    return near.cusps >= JITTER_CUSPS &&
           radius_m <= fmin(JITTER_STEPS * near.step_m, log->limits.jitter_m);
}

// The narrowest stop about a cusp. If there is none, `span` is the widest that was tried.
static bool stop_find(const Log *log, size_t cusp, Span *span) {
    for (int step = -STEPS_TO_REACH;; step++) {
        const double radius_m = log->limits.roll_back_m * pow(GROWTH, step);
        if (step > 0 && !is_jitter(log, cusp, radius_m))
            return false;
        *span = span_around(log, cusp, radius_m, 0);
        const Span wider = span_around(log, cusp, GROWTH * radius_m, CLEAR_POINTS);
        const bool is_all = span->first == 0 && span->last + 1 == log->count;
        if (wider.cusps == span->cusps && span_turn(log, *span) < THROUGH_RAD && !is_all)
            return true;
    }
}

// What seemed a stop of its own may have been the start of this one.
static bool stop_find_or_widen(const Log *log, size_t cusp, Span *span) {
    const Log whole = {log->rows, log->count, log->cusp_steps_m, log->limits, 0};
    return stop_find(log, cusp, span) ||
           (log->settled && span->first == log->settled && stop_find(&whole, cusp, span));
}

static void repeats_drop(Table *points) {
    size_t kept = 0;
    for (size_t i = 0; i < points->count; i++)
        if (!kept || distance_between(&points->rows[kept - 1], &points->rows[i]) >= SAME_POINT_M)
            points->rows[kept++] = points->rows[i];
    points->count = kept;
}

Stops stops_remove(Table *points, StopLimits limits) {
    repeats_drop(points);
    const Row *rows = points->rows;
    Log log = {rows, points->count, memory_allocate(points->count, sizeof(double)), limits, 0};
    for (size_t i = 1; i + 1 < log.count; i++)
        if (fabs(turn_at(&rows[i - 1], &rows[i], &rows[i + 1])) > CUSP_RAD)
            log.cusp_steps_m[i] = fmin(distance_between(&rows[i - 1], &rows[i]),
                                       distance_between(&rows[i], &rows[i + 1]));
    Stops stops = {0};
    Row *kept = memory_allocate(log.count, sizeof *kept);
    size_t count = 0;
    for (size_t i = 0; i < log.count; i++) {
        Span span = {.first = i, .last = i};
        if (log.cusp_steps_m[i] > 0 && stop_find_or_widen(&log, i, &span)) {
            while (count && kept[count - 1].line >= rows[span.first].line)
                count--;
            kept[count++] = span.centre;
            stops.first_line = stops.count ? stops.first_line : rows[i].line;
            stops.count += span.first >= log.settled;
            log.settled = span.last + 1;
            i = span.last;
            continue;
        }
        const double turn = span.cusps ? span_turn(&log, span) : 0;
        stops.is_noisy |= span.cusps >= JITTER_CUSPS && turn < THROUGH_RAD;
        if (turn > stops.sharpest) {
            stops.sharpest = turn;
            stops.sharpest_line = rows[i].line;
        }
        for (; i < span.last; i++)
            kept[count++] = rows[i];
        kept[count++] = rows[i];
    }
    free(log.cusp_steps_m);
    free(points->rows);
    points->rows = kept;
    points->count = count;
    return stops;
}

void stops_join_ends(Table *points, double reach_m) {
    const Row *rows = points->rows;
    for (; points->count > 3; points->count--) {
        const Row *last = &rows[points->count - 1];
        const double turn =
            fmax(fabs(turn_at(last - 1, last, rows)), fabs(turn_at(last, rows, rows + 1)));
        if (turn < THROUGH_RAD / 2 || distance_between(last, rows) > reach_m)
            return;
    }
}
