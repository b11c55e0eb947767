// One car's `sensors.lidar`.

#include <math.h>
#include <sys/param.h>

#include "base/memory.h"
#include "sim/scenario/scenario.h"

// A scan looks at every other car of its world.
enum { MAX_BEAMS = 16384, MAX_SCANNED_CARS = 10000 };

// X(name, least, most, whether it is whole)
#define LIDAR_FIGURES(X)                                                                           \
    X(beams, 0, MAX_BEAMS, true)                                                                   \
    X(fov, 1e-3, 6.2832, false)                                                                    \
    X(range, 0.01, 1000, false)                                                                    \
    X(min_range, 0, 1000, false)                                                                   \
    X(rate, 0.01, 10000, false)                                                                    \
    X(noise, 0, 100, false)                                                                        \
    X(relative_noise, 0, 1, false)

#define FIGURE_MEMBER(name, ...) double name;
typedef struct {
    LIDAR_FIGURES(FIGURE_MEMBER)
    double offset[2];
    int model;
} LidarSpec;

// docs/lidar.md says where these come from.
static const char *const model_names[] = {"ideal", "rplidar-a2", "f1tenth", NULL};
static const LidarSpec models[] = {
    {360, 2 * M_PI, 12, .rate = 10},
    {800, 2 * M_PI, 12, .min_range = 0.2, .rate = 10, .relative_noise = 0.01},
    {1080, 4.7, 30, .rate = 40, .noise = 0.01},
};

static bool figure_read(const YamlNode *map, const char *name, Bounds bounds, double *figure,
                        Error *error) {
    const YamlNode *given = yaml_node_given(map, name);
    return !given || yaml_node_to_number(given, text_format("sensors.lidar.%s", name).text, bounds,
                                         figure, error);
}

static bool spec_read(const YamlNode *map, LidarSpec *spec, Error *error) {
#define FIGURE_NAME(name, ...) #name,
    static const char *const keys[] = {"model", LIDAR_FIGURES(FIGURE_NAME) "offset", NULL};
    if (map->kind == YAML_SCALAR)
        return REFUSE(
            error, map->origin,
            "sensors.lidar must be a map, such as {model: rplidar-a2} or {beams: 360}, not %s",
            yaml_node_describe(map).text);
    const YamlNode *model = yaml_node_given(map, "model");
    const YamlNode *offset = yaml_node_given(map, "offset");
    const Bounds reach = {-100, 100, false};
    int chosen = 0;
    if (!yaml_node_expect_keys(map, "sensors.lidar", keys, error) ||
        (model && !yaml_node_to_word(model, "sensors.lidar.model", model_names, &chosen, error)))
        return false;
    *spec = models[chosen];
    spec->model = chosen;
#define FIGURE_READ(name, ...) figure_read(map, #name, (Bounds){__VA_ARGS__}, &spec->name, error) &&
    return LIDAR_FIGURES(FIGURE_READ)(!offset || yaml_node_to_numbers(offset, "[ahead, left]", 2,
                                                                      (Bounds[]){reach, reach},
                                                                      spec->offset, error)) &&
           (spec->min_range < spec->range ||
            REFUSE(error, map->origin,
                   "the lidar's min_range (%g m) must be below its range (%g m)", spec->min_range,
                   spec->range));
}

static json_t *spec_to_json(const LidarSpec *spec) {
    json_t *shown = json_pack("{ss}", "model", model_names[spec->model]);
#define FIGURE_SHOW(name, ...) json_set_figure(shown, #name, spec->name);
    LIDAR_FIGURES(FIGURE_SHOW)
    json_object_set_new(
        shown, "offset",
        json_pack("[oo]", json_figure(spec->offset[0]), json_figure(spec->offset[1])));
    return shown;
}

// Cars with the same beams share one part of the table.
static int32_t directions_add(Job *job, const Equipment *own) {
    for (int32_t i = -1; i < job->exception_count; i++) {
        const Equipment *other = i < 0 ? &job->equipment : &job->exceptions[i].equipment;
        if (other != own && other->lidar.beams == own->lidar.beams &&
            other->lidar_fov == own->lidar_fov)
            return other->lidar.first_fan;
    }
    int32_t *count = &job->model.surroundings.fan_count;
    const int32_t first = *count;
    while (*count < first + qf_fans_for(own->lidar.beams)) {
        QfFan fan;
        for (int32_t i = 0; i < QF_FAN_BEAMS; i++) {
            const double beam = (*count - first) * QF_FAN_BEAMS + i;
            fan.x[i] = (float)cos(own->lidar_fov * (beam / own->lidar.beams - 0.5));
            fan.y[i] = (float)sin(own->lidar_fov * (beam / own->lidar.beams - 0.5));
        }
        APPEND(job->beam_directions, *count) = fan;
    }
    return first;
}

bool scenario_resolve_lidar(Scenario *scenario, Settings *settings, Equipment *equipment,
                            Error *error) {
    Job *job = &scenario->job;
    const YamlNode *map = settings->of[KEY_LIDAR].node;
    LidarSpec spec = {0};
    if (!map)
        return true;
    if (!spec_read(map, &spec, error))
        return false;
    settings_complete(settings, KEY_LIDAR, spec_to_json(&spec));
    if (spec.beams == 0)
        return true;
    if (job->model.vehicles > MAX_SCANNED_CARS)
        return REFUSE(error, map->origin, "with a lidar, a world has at most %s cars",
                      text_count(MAX_SCANNED_CARS).text);
    if (spec.rate > settings_number(settings, KEY_CONTROL_RATE))
        scenario_note(scenario,
                      "the lidar's rate is above control_rate, so it scans in every control step");
    equipment->lidar_fov = spec.fov;
    equipment->lidar =
        (QfLidarModel){.beams = (int32_t)spec.beams,
                       .first_angle = (float)(-spec.fov / 2),
                       .angle_step = (float)(spec.fov / spec.beams),
                       .beams_per_rad = (float)(spec.beams / spec.fov),
                       .range_m = (float)spec.range,
                       .min_range_m = (float)spec.min_range,
                       .noise_m = (float)spec.noise,
                       .relative_noise = (float)spec.relative_noise,
                       .offset = {(float)spec.offset[0], (float)spec.offset[1]},
                       .phase_per_step = scenario_phase_per_step(scenario, spec.rate)};
    equipment->lidar.first_fan = directions_add(job, equipment);
    Model *model = &job->model;
    model->surroundings.most_beams =
        MAX(model->surroundings.most_beams, qf_fans_for(equipment->lidar.beams) * QF_FAN_BEAMS);
    job->plan.cars_see_all = true;
    model->features |= QF_FEATURE_LIDAR | (qf_on_network(model) ? 0 : FEATURE_OUTLINES);
    return true;
}
