#include "sim/road/route.h"

#include <math.h>

#include "base/memory.h"

#define CURVED_SPACING_M 0.02
#define STRAIGHT_SPACING_M 0.25

Angle angle_of(double radians) {
    return (Angle)llround(radians / (2 * M_PI) * 0x1p32);
}

double angle_wrap(double radians) {
    return remainder(radians, 2 * M_PI);
}

static Pose piece_pose(const Piece *piece, double distance_m) {
    const double half_turn = piece->curvature * distance_m / 2;
    const double chord = half_turn == 0 ? distance_m : distance_m * sin(half_turn) / half_turn;
    const Pose start = piece->start;
    return (Pose){start.x + chord * cos(start.heading + half_turn),
                  start.y + chord * sin(start.heading + half_turn), start.heading + 2 * half_turn};
}

Pose curve_add(Curve *curve, Pose start, double length_m, double curvature) {
    const Piece piece = {start, length_m, curvature};
    if (length_m <= 0)
        return start;
    APPEND(curve->pieces, curve->count) = piece;
    return piece_pose(&piece, length_m);
}

double curve_length_m(const Curve *curve) {
    double length_m = 0;
    for (size_t i = 0; i < curve->count; i++)
        length_m += curve->pieces[i].length_m;
    return length_m;
}

// The mean over the waypoint's neighbours, which stays bounded at the tightest corner.
static void curvatures_fill(Route *route) {
    const int32_t count = route->model.waypoint_count;
    for (int32_t i = 0; i < count; i++) {
        const int32_t before = i > 0 || route->model.closed ? i - 1 : i;
        const int32_t after = i < count - 1 || route->model.closed ? i + 1 : i;
        const Angle turn = route->waypoints[after % count].heading -
                           route->waypoints[(before + count) % count].heading;
        route->waypoints[i].curvature =
            (float)(angle_to_radians(turn) / ((after - before) * route->spacing_m));
    }
}

Route route_sample(const Curve *curve) {
    const bool straight = curve->count == 1 && curve->pieces[0].curvature == 0;
    const double spacing_m = straight ? STRAIGHT_SPACING_M : CURVED_SPACING_M;
    return route_sample_in(curve, fmin(ceil(curve_length_m(curve) / spacing_m), MAX_WAYPOINTS));
}

Route route_sample_in(const Curve *curve, double steps) {
    const double length_m = curve_length_m(curve);
    const int32_t count = (int32_t)steps + !curve->closed;
    Route route = {
        .model = {count, curve->closed, (float)(length_m / steps), (float)(steps / length_m)},
        .is_one_piece = curve->count == 1,
        .length_m = length_m,
        .spacing_m = length_m / steps,
        .waypoints = memory_allocate((size_t)count, sizeof(Waypoint)),
        .points = memory_allocate((size_t)count, sizeof(Point))};
    const Piece *piece = curve->pieces;
    double piece_start_m = 0;
    for (int32_t i = 0; i < count; i++) {
        const double distance_m = i * route.spacing_m;
        while (piece < curve->pieces + curve->count - 1 &&
               distance_m > piece_start_m + piece->length_m)
            piece_start_m += piece++->length_m;
        const Pose pose = piece_pose(piece, distance_m - piece_start_m);
        const long long x = llround(pose.x / METRES_PER_COORDINATE);
        const long long y = llround(pose.y / METRES_PER_COORDINATE);
        route.points[i] =
            (Point){(double)x * METRES_PER_COORDINATE, (double)y * METRES_PER_COORDINATE};
        route.waypoints[i] = (Waypoint){(Coordinate)x, (Coordinate)y, angle_of(pose.heading), 0};
    }
    curvatures_fill(&route);
    return route;
}
