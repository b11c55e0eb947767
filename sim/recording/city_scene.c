#include "sim/recording/city_scene.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "monitor/collect/replay_buffer.h"
#include "sim/recording/city_roads.h"

// With the frames' 8 MB, base 64 makes 18.4 MB of these.
enum { MOST_MAP_BYTES = 4800000, MOST_ID_BYTES = 1000000 };
#define LEAST_TOLERANCE_M 0.1

typedef struct {
    const City *city;
    double unit_m, tolerance_m;
    unsigned char *bytes;
    size_t size;
    int64_t x, y, lane, connector; // the latest of each
    int32_t *corners;              // of the rail in hand
    int32_t corner_count;
} MapWriter;

static void number_add(MapWriter *writer, int64_t number) {
    uint64_t bits = number < 0 ? ~((uint64_t)number << 1) : (uint64_t)number << 1;
    for (; bits > 127; bits >>= 7)
        APPEND(writer->bytes, writer->size) = (unsigned char)(bits | 128);
    APPEND(writer->bytes, writer->size) = (unsigned char)bits;
}

static void step_add(MapWriter *writer, int64_t *latest, int64_t number) {
    number_add(writer, number - *latest);
    *latest = number;
}

// Douglas and Peucker's method, measuring from the point as far along the chord.
static void corners_find(MapWriter *writer, int32_t first, int32_t last) {
    const QfRailPoint *points = writer->city->points;
    const Vector from = points[first].centre;
    const Vector to = points[last].centre;
    double most_m2 = writer->tolerance_m * writer->tolerance_m;
    int32_t farthest = QF_NONE;
    for (int32_t point = first + 1; point < last; point++) {
        const double share =
            (points[point].at_m - points[first].at_m) / (points[last].at_m - points[first].at_m);
        const double off_x = from.x + share * (to.x - from.x) - points[point].centre.x;
        const double off_y = from.y + share * (to.y - from.y) - points[point].centre.y;
        if (off_x * off_x + off_y * off_y > most_m2) {
            most_m2 = off_x * off_x + off_y * off_y;
            farthest = point;
        }
    }
    if (farthest == QF_NONE)
        return;
    corners_find(writer, first, farthest);
    writer->corners[writer->corner_count++] = farthest;
    corners_find(writer, farthest, last);
}

static void corners_add(MapWriter *writer, QfRail rail, bool has_ends) {
    const int32_t last = rail.first_point + rail.point_count - 1;
    writer->corners[0] = rail.first_point;
    writer->corner_count = has_ends;
    corners_find(writer, rail.first_point, last);
    if (has_ends)
        writer->corners[writer->corner_count++] = last;
    number_add(writer, writer->corner_count);
    for (int32_t i = 0; i < writer->corner_count; i++) {
        const Vector place = writer->city->points[writer->corners[i]].centre;
        step_add(writer, &writer->x, llround(place.x / writer->unit_m));
        step_add(writer, &writer->y, llround(place.y / writer->unit_m));
    }
}

// The true shapes of connectors are the first thing to go.
static void lane_add(MapWriter *writer, const QfCityLane *lane) {
    number_add(writer, lane->rail.classes ? llround(fmax(10 * lane->rail.width_m, 1)) : 0);
    if (!lane->rail.classes)
        return;
    corners_add(writer, lane->rail, true);
    step_add(writer, &writer->connector, lane->next_count ? lane->first_next : writer->connector);
    number_add(writer, lane->next_count);
    const int64_t end[] = {writer->x, writer->y};
    for (int32_t i = 0; i < lane->next_count; i++) {
        const QfConnector *way = &writer->city->connectors[lane->first_next + i];
        const bool is_makeshift = way->flags & QF_IS_MAKESHIFT;
        number_add(writer, 2 * (int64_t)(way->exit - way->entry) + is_makeshift);
        if (is_makeshift || writer->tolerance_m > LEAST_TOLERANCE_M)
            number_add(writer, 0);
        else
            corners_add(writer, way->rail, false);
        writer->x = end[0];
        writer->y = end[1];
    }
}

// False if they do not fit.
static bool roads_add(MapWriter *writer, const CityRoads *roads) {
    for (int32_t index = 0; index < roads->count && writer->size <= MOST_MAP_BYTES; index++) {
        const CityRoad road = roads->roads[index];
        const QfCityLane *lanes = &writer->city->lanes[road.first_lane];
        step_add(writer, &writer->lane, road.first_lane);
        number_add(writer, llround(100 * fmin(road.limit, 1e4)));
        number_add(writer, lanes->lane_count);
        if (!roads->has_lanes)
            corners_add(writer, lanes[lanes->lane_count / 2].rail, true);
        for (int32_t number = 0; roads->has_lanes && number < lanes->lane_count; number++)
            lane_add(writer, &lanes[number]);
    }
    return writer->size <= MOST_MAP_BYTES;
}

// 1 if a place is to the left of the end of a lane, and -1 if it is to the right.
static int side_of(const City *city, QfRail rail, int32_t point) {
    const QfRailPoint end = city->points[rail.first_point + rail.point_count - 1];
    const Vector place = city->points[point].centre;
    const double heading = angle_to_radians(end.heading);
    return cos(heading) * (place.y - end.centre.y) > sin(heading) * (place.x - end.centre.x) ? 1
                                                                                             : -1;
}

// Where traffic keeps right, an edge's next lane and the way back both lie to the left.
static bool keeps_left(const City *city, const QfCityModel *sizes) {
    int64_t votes = 0;
    for (const QfCityLane *lane = city->lanes; lane < city->lanes + sizes->lane_count; lane++)
        if (lane->number)
            votes +=
                side_of(city, lane[-1].rail, lane->rail.first_point + lane->rail.point_count - 1);
    for (int32_t i = 0; i < sizes->connector_count; i++) {
        const QfCityLane *entry = &city->lanes[city->connectors[i].entry];
        const QfCityLane *exit = &city->lanes[city->connectors[i].exit];
        if (exit->end_junction == entry->start_junction)
            votes += side_of(city, entry->rail, exit->rail.first_point);
    }
    return votes < 0;
}

json_t *city_scene_describe(const Job *job) {
    const City *city = &job->city;
    const CityRoads roads = city_roads_make(job);
    int32_t *corners = memory_allocate((size_t)job->model.city.point_count, sizeof *corners);
    MapWriter writer = {0};
    for (int doublings = 0; !doublings || !roads_add(&writer, &roads); doublings++) {
        const double tolerance_m = ldexp(LEAST_TOLERANCE_M, doublings);
        free(writer.bytes);
        writer = (MapWriter){city, fmax(LEAST_TOLERANCE_M / 2, tolerance_m / 8), tolerance_m,
                             .corners = corners};
    }
    json_t *regions = json_array();
    for (int32_t worker = 0; worker < job->plan.workers; worker++)
        json_array_append_new(regions, json_integer(city_roads_first_of(&roads, job, worker)));
    json_t *scene = json_pack("{sf sf s[ff] sf sf sb si si si sb so so}", "tick_s", job->tick_s,
                              "begin_s", city->begin_s, "origin", city->origin.x, city->origin.y,
                              "unit_m", writer.unit_m, "tolerance_m", writer.tolerance_m,
                              "keeps_left", keeps_left(city, &job->model.city), "road_count",
                              roads.count, "omitted_roads", roads.omitted, "lane_count",
                              job->model.city.lane_count, "has_lanes", roads.has_lanes, "regions",
                              regions, "city_map", replay_bytes_to_json(writer.bytes, writer.size));
    free(writer.bytes);
    free(corners);
    free(roads.roads);
    return scene;
}

void city_scene_add_ids(json_t *scene, const Job *job, const json_t *edge_ids) {
    if (!scene || !edge_ids)
        return;
    const CityRoads roads = city_roads_make(job);
    char *ids = memory_allocate(MOST_ID_BYTES, 1);
    char *end = ids;
    for (int32_t road = 0; end && road < roads.count; road++) {
        const int32_t edge = job->city.lanes[roads.roads[road].first_lane].edge;
        end = memccpy(end, json_string_value(json_array_get(edge_ids, (size_t)edge)), 0,
                      (size_t)(ids + MOST_ID_BYTES - end));
    }
    if (end)
        json_object_set_new(scene, "road_ids", replay_bytes_to_json(ids, (size_t)(end - ids)));
    free(ids);
    free(roads.roads);
}
