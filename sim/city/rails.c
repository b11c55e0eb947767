// From a lane's centre line to the poses of a body on it. Both axles keep to the line, so a body
// overhangs the outside of a bend about as far as it cuts the inside.

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "sim/city/city_builder.h"

#define HALF_WHEELBASE_M 1.75
#define LEAST_SPACING_M 0.8

// A line, which beyond its ends goes straight on.
typedef struct {
    Pose *corners; // each with the heading of the stretch after it
    double *distances_m;
    int32_t count;
    double first_heading;
} Line;

static Line line_make(const CityBuilder *builder, SumoShape shape, const QfRailPoint *ends) {
    const Point *points = builder->network->points + shape.first;
    Line line = {.corners = memory_allocate((size_t)shape.count, sizeof(Pose)),
                 .distances_m = memory_allocate((size_t)shape.count, sizeof(double))};
    for (const Point *point = points; point < points + shape.count; point++) {
        Pose corner = {point->x - builder->city->origin.x, point->y - builder->city->origin.y, 0};
        if (line.count) {
            Pose *last = &line.corners[line.count - 1];
            const double length_m = hypot(corner.x - last->x, corner.y - last->y);
            if (length_m < 0.005)
                continue;
            corner.heading = last->heading = atan2(corner.y - last->y, corner.x - last->x);
            line.distances_m[line.count] = line.distances_m[line.count - 1] + length_m;
        }
        line.corners[line.count++] = corner;
    }
    line.first_heading = ends ? angle_to_radians(ends[0].heading) : line.corners->heading;
    if (ends)
        line.corners[line.count - 1].heading = angle_to_radians(ends[1].heading);
    return line;
}

static Point line_point(const Line *line, double at_m) {
    int32_t low = 0;
    for (int32_t high = line->count; high - low > 1;) {
        const int32_t middle = (low + high) / 2;
        *(line->distances_m[middle] <= at_m ? &low : &high) = middle;
    }
    const Pose corner = line->corners[low];
    const double heading = at_m < 0 ? line->first_heading : corner.heading;
    const double beyond_m = at_m - line->distances_m[low];
    return (Point){corner.x + beyond_m * cos(heading), corner.y + beyond_m * sin(heading)};
}

static QfRailPoint pose_at(const Line *line, double at_m, double scale) {
    const Point rear = line_point(line, at_m - HALF_WHEELBASE_M);
    const Point front = line_point(line, at_m + HALF_WHEELBASE_M);
    return (QfRailPoint){(float)(at_m * scale),
                         {(float)((rear.x + front.x) / 2), (float)((rear.y + front.y) / 2)},
                         angle_of(atan2(front.y - rear.y, front.x - rear.x))};
}

// A rail's length need not be its line's, so distances are scaled.
void rail_trace(CityBuilder *builder, QfRail *rail, SumoShape shape, const QfRailPoint *ends) {
    City *city = builder->city;
    int32_t *count = &builder->sizes->point_count;
    const Line line = line_make(builder, shape, ends);
    const double length_m = line.distances_m[line.count - 1];
    rail->first_point = *count;
    APPEND(city->points, *count) = ends ? ends[0] : pose_at(&line, 0, 0);
    city->points[*count - 1].at_m = 0;
    double last_m = 0;
    for (int32_t corner = !ends; corner < line.count - !ends; corner++) {
        const double before = corner ? line.corners[corner - 1].heading : line.first_heading;
        for (int i = -2; i <= 2 && fabs(angle_wrap(line.corners[corner].heading - before)) > 1e-3;
             i++) {
            const double at_m = line.distances_m[corner] + i * HALF_WHEELBASE_M / 2;
            const QfRailPoint pose =
                pose_at(&line, at_m, rail->length_m / fmax(length_m, LEAST_SPACING_M));
            if (at_m < last_m + LEAST_SPACING_M || at_m > length_m - LEAST_SPACING_M ||
                pose.at_m <= city->points[*count - 1].at_m || pose.at_m >= rail->length_m)
                continue;
            APPEND(city->points, *count) = pose;
            last_m = at_m;
        }
    }
    APPEND(city->points, *count) = ends ? ends[1] : pose_at(&line, length_m, 0);
    city->points[*count - 1].at_m = rail->length_m;
    rail->point_count = *count - rail->first_point;
    free(line.corners);
    free(line.distances_m);
}

void rail_skew(CityBuilder *builder, QfRail *rail, QfRailPoint start) {
    QfRailPoint *points = builder->city->points + rail->first_point;
    const Vector offset = {start.centre.x - points->centre.x, start.centre.y - points->centre.y};
    const float length_m = roundf(hypotf(rail->length_m, hypotf(offset.x, offset.y)) * 10 + 1) / 10;
    for (QfRailPoint *point = points; point < points + rail->point_count; point++) {
        const float share = point->at_m / rail->length_m;
        point->at_m = share * length_m;
        point->centre.x += (1 - share) * offset.x;
        point->centre.y += (1 - share) * offset.y;
    }
    rail->length_m = length_m;
}
