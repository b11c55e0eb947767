#include "sim/input/geodesy.h"

#include <math.h>

#include "sim/input/yaml_node.h"

#define EQUATOR_RADIUS_M 6378137.0
#define FLATTENING (1 / 298.257223563)
#define FARTHEST_M 3e5 // there the plane shortens a step by 0.11%

// From the Earth's centre: towards the equator at the first point's longitude, east, and the pole.
typedef struct {
    double out, east, polar;
} Geocentric;

static Geocentric geocentric(double longitude_rad, double latitude_rad) {
    const double eccentricity2 = FLATTENING * (2 - FLATTENING);
    const double sine = sin(latitude_rad);
    const double normal_m = EQUATOR_RADIUS_M / sqrt(1 - eccentricity2 * sine * sine);
    const double parallel_m = normal_m * cos(latitude_rad);
    return (Geocentric){parallel_m * cos(longitude_rad), parallel_m * sin(longitude_rad),
                        normal_m * (1 - eccentricity2) * sine};
}

bool geodesy_project(const char *path, Table *points, Error *error) {
    const double degree = M_PI / 180;
    const Row first = points->rows[0];
    const double first_latitude = first.values[1] * degree;
    const Geocentric start = geocentric(0, first_latitude);
    for (Row *row = points->rows; row < points->rows + points->count; row++) {
        const Origin origin = {path, row->line, 0};
        if (fabs(row->values[0]) > 360 || fabs(row->values[1]) > 90)
            return REFUSE(error, origin,
                          "latitude %g, longitude %g is no place on Earth; they must be decimal "
                          "degrees, each under its own name",
                          row->values[1], row->values[0]);
        const Geocentric at =
            geocentric((row->values[0] - first.values[0]) * degree, row->values[1] * degree);
        const double out_m = at.out - start.out;
        const double polar_m = at.polar - start.polar;
        if (hypot(hypot(out_m, polar_m), at.east) > FARTHEST_M)
            return REFUSE(error, origin,
                          "this point is more than %g km from the first; remove rows that have no "
                          "fix, or give a longer route in metres",
                          FARTHEST_M / 1000);
        row->values[0] = at.east;
        row->values[1] = polar_m * cos(first_latitude) - out_m * sin(first_latitude);
    }
    return true;
}
