#include "sim/recording/foxglove_messages.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "sim/recording/replay_capture.h"
#include "sim/recording/wall_scene.h"

#define MAP_FRAME "\"map\""
#define CAR_FRAME "\"car_%d\""
// JSON has no word for it, but Python and JavaScript both read this number as infinity.
#define INFINITE "1e999"

enum { DELETE_ALL = 1, LINE_LIST = 2 }; // of SceneEntityDeletionType, and of LineType

typedef struct {
    double red, green, blue;
} Colour;

// Before an item of a list.
static void comma_add(Bytes *to) {
    if (to->bytes[to->size - 1] != '[')
        bytes_append(to, ",", 1);
}

// Every message that has a timestamp begins with it.
static void stamped_open(Bytes *to, uint64_t time_ns) {
    bytes_print(to, "{\"timestamp\":{\"sec\":%" PRIu64 ",\"nsec\":%" PRIu64 "},",
                (uint64_t)(time_ns / NS_PER_S), (uint64_t)(time_ns % NS_PER_S));
}

static Text vector_text(double x, double y, double z) {
    return text_format("{\"x\":%.6f,\"y\":%.6f,\"z\":%g}", x, y, z);
}

static Text rotation_text(double heading) {
    return text_format("{\"x\":0,\"y\":0,\"z\":%.9f,\"w\":%.9f}", sin(heading / 2),
                       cos(heading / 2));
}

static Text pose_text(Pose pose, double z) {
    return text_format("{\"position\":%s,\"orientation\":%s}", vector_text(pose.x, pose.y, z).text,
                       rotation_text(pose.heading).text);
}

static Text colour_text(Colour colour) {
    return text_format("{\"r\":%.2f,\"g\":%.2f,\"b\":%.2f,\"a\":1}", colour.red, colour.green,
                       colour.blue);
}

void foxglove_transforms(Bytes *to, uint64_t time_ns, const CarFrame *frames, int32_t count) {
    bytes_print(to, "{\"transforms\":[");
    for (const CarFrame *frame = frames; frame < frames + count; frame++) {
        comma_add(to);
        stamped_open(to, time_ns);
        bytes_print(to,
                    "\"parent_frame_id\":" MAP_FRAME ",\"child_frame_id\":" CAR_FRAME
                    ",\"translation\":%s,\"rotation\":%s}",
                    frame->car, vector_text(frame->pose.x, frame->pose.y, 0).text,
                    rotation_text(frame->pose.heading).text);
    }
    bytes_print(to, "]}");
}

const char *foxglove_transforms_next(const char *text, int32_t *car) {
    const char *frame = strstr(text, "\"car_");
    char *end = NULL;
    if (frame)
        *car = (int32_t)strtol(strchr(frame, '_') + 1, &end, 10);
    return end;
}

void foxglove_pose(Bytes *to, uint64_t time_ns, Pose pose) {
    stamped_open(to, time_ns);
    bytes_print(to, "\"frame_id\":" MAP_FRAME ",\"pose\":%s}", pose_text(pose, 0).text);
}

void foxglove_scan(Bytes *to, uint64_t time_ns, int32_t car, const Equipment *equipment,
                   const float *distances) {
    const QfLidarModel *lidar = &equipment->lidar;
    const double fov = equipment->lidar_fov;
    stamped_open(to, time_ns);
    bytes_print(to,
                "\"frame_id\":" CAR_FRAME ",\"pose\":%s,\"start_angle\":%.9f,\"end_angle\":%.9f,"
                "\"intensities\":[],\"ranges\":[",
                car, pose_text((Pose){lidar->offset.x, lidar->offset.y, 0}, 0).text, -fov / 2,
                fov / 2 - fov / lidar->beams); // of the last beam
    for (int32_t beam = 0; beam < lidar->beams; beam++) {
        comma_add(to);
        bytes_print(to, isfinite(distances[beam]) ? "%.9g" : INFINITE, distances[beam]);
    }
    bytes_print(to, "]}");
}

// With the primitives that no entity here has. Its cubes, lines and texts must follow.
static void entity_open(Bytes *to, uint64_t time_ns, const char *frame, const char *id) {
    comma_add(to);
    stamped_open(to, time_ns);
    bytes_print(to,
                "\"frame_id\":%s,\"id\":%s,\"lifetime\":{\"sec\":0,\"nsec\":0},"
                "\"frame_locked\":true,\"metadata\":[],\"arrows\":[],\"spheres\":[],"
                "\"cylinders\":[],\"triangles\":[],\"models\":[],",
                frame, id);
}

// Each hue is the golden angle on from the last, so that neighbours differ.
static Colour car_colour(int32_t car) {
    const double hue = car * M_PI * (3 - sqrt(5));
    return (Colour){0.55 + 0.4 * cos(hue + 2 * M_PI / 3), 0.55 + 0.4 * cos(hue - 2 * M_PI / 3),
                    0.55 + 0.4 * cos(hue)};
}

void foxglove_bodies(Bytes *to, uint64_t time_ns, const Model *model, const CarFrame *frames,
                     int32_t count) {
    const double height_m = model->width_m / 2; // only for show, since the world is flat
    bytes_print(to, "{\"deletions\":[");
    stamped_open(to, time_ns);
    bytes_print(to, "\"type\":%d,\"id\":\"\"}],\"entities\":[", DELETE_ALL);
    for (const CarFrame *frame = frames; frame < frames + count; frame++) {
        const Text name = text_format(CAR_FRAME, frame->car);
        entity_open(to, time_ns, name.text, name.text);
        bytes_print(to, "\"lines\":[],\"cubes\":[{\"pose\":%s,\"size\":%s,\"color\":%s}],",
                    pose_text((Pose){0}, height_m / 2).text,
                    vector_text(model->length_m, model->width_m, height_m).text,
                    colour_text(car_colour(frame->car)).text);
        bytes_print(to,
                    "\"texts\":[{\"pose\":%s,\"billboard\":true,\"font_size\":%g,"
                    "\"scale_invariant\":false,\"color\":%s,\"text\":\"%d\"}]}",
                    pose_text((Pose){0}, 2 * height_m).text, height_m,
                    colour_text((Colour){1, 1, 1}).text, frame->car);
    }
    bytes_print(to, "]}");
}

// All of an entity's lines are one primitive, which a viewer draws at once.
static void lines_open(Bytes *to, const char *id, Colour colour) {
    entity_open(to, 0, MAP_FRAME, id);
    bytes_print(to,
                "\"cubes\":[],\"texts\":[],\"lines\":[{\"type\":%d,\"pose\":%s,\"thickness\":2,"
                "\"scale_invariant\":true,\"color\":%s,\"colors\":[],\"indices\":[],\"points\":[",
                LINE_LIST, pose_text((Pose){0}, 0).text, colour_text(colour).text);
}

static void lines_close(Bytes *to) {
    bytes_print(to, "]}]}");
}

static void line_add(Bytes *to, Point from, Point end) {
    comma_add(to);
    bytes_print(to, "%s,%s", vector_text(from.x, from.y, 0).text,
                vector_text(end.x, end.y, 0).text);
}

static Point point_at(const json_t *numbers, size_t index) {
    return (Point){json_number_value(json_array_get(numbers, index)),
                   json_number_value(json_array_get(numbers, index + 1))};
}

// Of an outline of a scene's, in which each corner has so many numbers, and the last two are a
// step.
static void outline_add(Bytes *to, const json_t *scene, const json_t *steps, size_t numbers) {
    const double unit_m = json_get_figure(scene, "unit_m");
    Point corner = point_at(json_object_get(scene, "origin"), 0);
    for (size_t i = 0; i < json_array_size(steps); i += numbers) {
        const Point step = point_at(steps, i + numbers - 2);
        const Point next = {corner.x + step.x * unit_m, corner.y + step.y * unit_m};
        if (i)
            line_add(to, corner, next);
        corner = next;
    }
}

static void roads_add(Bytes *to, const json_t *scene) {
    enum { ROAD_OUTLINE = 5 };
    const json_t *route = json_object_get(scene, "route");
    const json_t *roads = json_object_get(scene, "roads");
    lines_open(to, "\"roads\"", (Colour){0.5, 0.5, 0.5});
    for (size_t i = 1; i < json_array_size(route); i++)
        line_add(to, point_at(json_array_get(route, i - 1), 1),
                 point_at(json_array_get(route, i), 1));
    for (size_t i = 0; i < json_array_size(roads); i++)
        outline_add(to, scene, json_array_get(json_array_get(roads, i), ROAD_OUTLINE), 3);
    lines_close(to);
}

static void walls_add(Bytes *to, const json_t *walls) {
    const json_t *kinds[] = {json_object_get(walls, "solids"), json_object_get(walls, "lines")};
    lines_open(to, "\"walls\"", (Colour){0.8, 0.5, 0.2});
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
        for (size_t i = 0; i < json_array_size(kinds[kind]); i++)
            outline_add(to, walls, json_array_get(kinds[kind], i), 2);
    lines_close(to);
}

void foxglove_map(Bytes *to, const Scenario *scenario) {
    json_t *scene = replay_capture_describe_scene(&scenario->job);
    wall_scene_add(scene, &scenario->walls);
    bytes_print(to, "{\"deletions\":[],\"entities\":[");
    roads_add(to, scene);
    if (scenario->walls.count)
        walls_add(to, json_object_get(scene, "walls"));
    bytes_print(to, "]}");
    json_decref(scene);
}
