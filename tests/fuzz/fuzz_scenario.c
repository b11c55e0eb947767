// A scenario file, and then parts that are each a --set or, after a '<', the contents of any file
// called `other`: a track, a map, a profile or a controller.

#include <glob.h>
#include <string.h>

#include "base/build.h"
#include "base/memory.h"
#include "fuzz.h"
#include "sim/scenario/scenario.h"

enum { MOST_PARTS = 16 };

#define SMALL "route: {circle: 1}\n"

static const char *const texts[] = {
    SMALL "cars: {1: &a {controller: acc, gains: {kp: 1}}, 2: {<<: *a, model: lag, lag: 0.2}}",
    SMALL "cars: {0: {controller: external}, 3: {initial_gap: 0.5, headway: 1}}",
    SMALL "v2v: {topology: {edges: [[0, 1], [1, 2], [2, 3], [3, 4]]}, range: 3}",
    SMALL "v2v.outages: [{from: 0, to: 1, start: 1, end: 2}]" THEN "v2v.outages.0.end=3",
    SMALL THEN "sensors={fix_noise: 0.1, fix_rate: 5}" THEN "steering.controller=pure_pursuit",
    SMALL THEN "leader.sine.period=4" THEN "leader=null" THEN "run.workers=per_vehicle",
    SMALL "control_rate: 100\nduration: 9\nleader: {speed: 1, sine: {amplitude: 1, period: 3}}\n"
          "v2v: {rate: 1, delay: 1, jitter: 1, timeout: 1, burst: {enter: 1, leave: 1}}",
    SMALL "fleet: {vehicles: 2, length: 1, lag: 1, initial_speed: 1, max_speed: 1, max_brake: 1}\n"
          "followers: {controller: idm, headway: 1, standstill: 1, fallback: {time: 1}}",
    SMALL
    "v2v.falsify: [{from: 1, field: speed, kind: sine, value: 1, period: 1, start: 1, end: 2}]",
    SMALL "leader.follows: true\nv2v.topology: bd\nfollowers.controller: consensus",
    "route: {map: other.yaml, nodes: [0, 0]}\nfleet: {length: 0.1, width: 0.1}" THEN
    "<nodes: {0: [0, 0, 0], 1: [0, 2, 180]}\nedges: [[0, 1, 1], [1, 0, 1]]",
    SMALL "followers: {<<: [{controller: linear}, {gains: {k1: 1}}]}\n"
          "cars: {2: {headway: 1}, 3: {controller: idm}}",
    SMALL "v2v.outages: [{from: [0, 1], to: [2, 3], start: 1, end: 2}]",
    SMALL "cars.1.controller.file: other.c" THEN "<#include <math.h>\n/* a */ GAIN(k, 1)\n"
          "float control(Car *car, Gains gains) { return car->links[0].speed; }",
    SMALL "leader.profile: other.csv" THEN "<time,speed\n0,0.1\n5,0.4\n",
    SMALL "leader: {profile: other.csv, profile_start: 1}" THEN
          "<t;v\n-;km/h\n2024-11-13T12:13:20.5+01:00;1\n2024-11-13 11:13:25Z;2\n",
    SMALL "leader.profile: other.csv" THEN "<%time,field.twist.linear.x\n"
          "1731500000000000000,-0.01\n1731500001000000000,0.4\n",
    SMALL "leader: {profile: other.csv, profile_columns: [1, 3]}" THEN
          "<stamp.sec,stamp.nanosec,a_mph\n1731500000,5,1\n1731500001,0,2\n",
    "network: {map: other.yaml, junctions: [{at: [0, 0], rule: lights, green: 2, major: 2}]}\n"
    "traffic: [{nodes: [0, 1], vehicles: 2, every: 1, controller: ploeg}, {roam: true}]" THEN
    "<nodes: {0: [-2, 0, 0], 1: [2, 0, 0], 2: [0, -2, 90], 3: [0, 2, 90]}\n"
    "edges: [[0, 1], [2, 3], [2, 1, 1]]",
    "route.file: other.csv" THEN "<x,y\n0,0\n3,0\n3,3\n0,3\n0,0.1\n",
};

void target_write_seeds(void) {
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        seed_add_text(texts[i]);
        seed_end();
    }
    seed_add_text(SMALL "followers: {controller: {file: other.c}, gains: {kp: 1}}" THEN "<");
    seed_add_file("configs/controllers/ploeg.c");
    seed_end();
    glob_t examples;
    REQUIRE(glob(path_join(build_source_folder, "configs/*.yaml").text, 0, NULL, &examples) == 0);
    for (size_t i = 0; i < examples.gl_pathc; i++) {
        seed_add_file(examples.gl_pathv[i]);
        seed_end();
    }
    globfree(&examples);
    for (Key key = 0; key < KEY_COUNT; key++) {
        const char *usual = key_specs[key].usual;
        seed_add_text(
            text_format(SMALL THEN "%s=%s", key_specs[key].path, usual ? usual : "1").text);
        seed_end();
    }
}

static bool may_be_slow;

// A long route takes seconds here, so it mostly gives way to a straight.
STAND_IN(route_sample);
Route fake_route_sample(const Curve *curve) {
    Piece straight = {.length_m = 500};
    const Curve brief = {&straight, 1, curve->closed};
    return real_route_sample(may_be_slow || curve_length_m(curve) < 200 ? curve : &brief);
}

static void scenario_check(const Scenario *scenario) {
    json_t *config = settings_to_json(&scenario->settings);
    json_check(config);
    json_decref(config);
    const Job *job = &scenario->job;
    REQUIRE(job->ticks > 0 && job->model.steps_per_tick > 0 && job->model.radio.history_ticks > 0);
    REQUIRE(job->model.route.waypoint_count > 1);
    REQUIRE(qf_on_network(&job->model) == !job->model.leader.knot_count);
    for (int32_t car = 0; qf_on_network(&job->model) && car < job->model.vehicles; car++) {
        const QfTrip *trip = &job->network.trips[car];
        REQUIRE(trip->road >= 0 && trip->road < job->model.network.road_count);
        REQUIRE(trip->waypoint >= 0 &&
                trip->waypoint < job->network.roads[trip->road].waypoint_count);
    }
}

void target_run(Span input) {
    may_be_slow = input_is_chosen(input);
    char *parts[MOST_PARTS] = {0};
    size_t count = 0;
    for (Span part; count < MOST_PARTS && part_next(&input, &part); count++) {
        parts[count] = memcpy(memory_allocate(part.size + 1, 1), part.bytes, part.size);
        if (count == 0)
            file_offer("scenario", (Span){parts[0], part.size});
        else if (parts[count][0] == '<')
            file_offer("other", (Span){parts[count] + 1, part.size - 1});
    }
    Scenario scenario = {0};
    Error error = {0};
    bool ok = settings_read(&scenario.settings, "scenario.yaml", &error);
    for (size_t i = 1; ok && i < count; i++)
        ok =
            parts[i][0] == '<' || settings_override(&scenario.settings, parts[i], parts[i], &error);
    if (ok && scenario_resolve(&scenario, &error))
        scenario_check(&scenario);
    else
        refusal_check(&error);
    scenario_free(&scenario);
    for (size_t i = 0; i < count; i++)
        free(parts[i]);
}
