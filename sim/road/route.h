// A route. Every kind is first a curve of straights and arcs, and then sampled evenly.
#pragma once

#include <stddef.h>

#include "agents/models/model.h"

typedef struct {
    double x, y, heading;
} Pose;

typedef struct {
    Pose start;
    double length_m, curvature;
} Piece;

typedef struct {
    Piece *pieces;
    size_t count;
    bool closed;
} Curve;

// Adds a piece, unless it has no length, and returns the pose at its end.
Pose curve_add(Curve *curve, Pose start, double length_m, double curvature);
double curve_length_m(const Curve *curve);

// From -pi to pi.
double angle_wrap(double radians);
Angle angle_of(double radians);

enum { MAX_WAYPOINTS = 1 << 21 }; // beyond which a route's spacing widens instead
#define MAX_ROUTE_M 1e7
#define TIGHTEST_RADIUS_M 0.4 // a little under what a QCar can turn

typedef struct {
    double x, y;
} Point;

typedef struct {
    RouteModel model;
    double length_m, spacing_m;
    bool is_one_piece; // a straight or a circle
    Waypoint *waypoints;
    Point *points; // the waypoints' coordinates in metres, which do not wrap
} Route;

// The curve must have a length, of at most MAX_ROUTE_M. The caller frees the two arrays.
Route route_sample(const Curve *curve);
Route route_sample_in(const Curve *curve, double steps); // with that whole number of them

// A Place's mark wraps at 2^32. This is the whole count for one that is near `near`.
static inline int64_t route_unwrap(int64_t near, uint32_t mark) {
    return near + (int32_t)(mark - (uint32_t)near);
}

// From the route's start, over all laps.
static inline double route_distance_m(const Route *route, int64_t near, uint32_t mark,
                                      float along) {
    return (double)route_unwrap(near, mark) * route->spacing_m + along;
}
