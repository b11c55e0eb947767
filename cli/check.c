// qfleet check

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cli/command.h"
#include "cli/scenario_arguments.h"
#include "monitor/metrics/columns.h"
#include "sim/hosts/placement.h"

// A map gets a row for each value in it.
static void rows_add(json_t *rows, const char *path, const json_t *value, const YamlNode *node,
                     Origin origin) {
    enum { LONGEST_SHOWN = 48 };
    const char *key = NULL;
    json_t *inner = NULL;
    json_t *places = json_object(); // of the node's keys, of which there may be thousands
    for (size_t i = 0; node && node->kind == YAML_MAP && i < node->count; i++)
        if (node->items[i].kind != YAML_NULL)
            json_object_set_new(places, node->items[i].key, json_integer((json_int_t)i));
    json_object_foreach ((json_t *)value, key, inner) {
        const json_t *place = json_object_get(places, key);
        const YamlNode *given = node && place ? &node->items[json_integer_value(place)] : NULL;
        rows_add(rows, text_format("%s.%s", path, key).text, inner, given,
                 given ? given->origin : (Origin){.source = "default"});
    }
    json_decref(places);
    const bool has_groups = text_equal(path, key_specs[KEY_TRAFFIC].path);
    for (size_t i = 0; has_groups && node && i < json_array_size(value); i++)
        rows_add(rows, text_format("%s.%zu", path, i).text, json_array_get(value, i),
                 &node->items[i], origin);
    if (!value || json_is_object(value) || has_groups)
        return;
    char *text = json_to_text(value);
    const bool is_long = json_is_array(value) && strlen(text) > LONGEST_SHOWN;
    json_t *row = json_object();
    json_set_text(row, "key", path);
    json_set_text(row, "value",
                  is_long ? text_format("%.*s ... (%zu in all)", text_fit(text, LONGEST_SHOWN / 2),
                                        text, json_array_size(value))
                                .text
                          : text);
    json_set_text(row, "from", origin_describe(origin).text);
    json_array_append_new(rows, row);
    free(text);
}

static void settings_print(const Settings *settings) {
    static const TextColumn columns[] = {{"key", "key", UNIT_ID, true},
                                         {"value", "value", UNIT_ID, true},
                                         {"from", "from", UNIT_ID, true}};
    json_t *rows = json_array();
    for (Key key = 0; key < KEY_COUNT; key++)
        rows_add(rows, key_specs[key].path, settings->of[key].value, settings->of[key].node,
                 settings->of[key].origin);
    columns_print(stdout, columns, COUNT_OF(columns), rows);
    json_decref(rows);
}

static void readings_print(json_t *readings) {
    const char *key = NULL;
    json_t *lines = NULL;
    json_object_foreach (readings, key, lines) {
        printf("\n%s is read as:\n", key);
        for (size_t i = 0; i < json_array_size(lines); i++)
            printf("  %s\n", json_string_value(json_array_get(lines, i)));
    }
}

static void network_print(const Job *job) {
    const QfNetworkModel *counts = &job->model.network;
    printf("  network  %.1f m of road, with %d junction%s\n", job->route.length_m,
           counts->junction_count, text_plural(counts->junction_count));
    for (int32_t index = 0; index < counts->junction_count; index++) {
        const QfJunction *junction = &job->network.junctions[index];
        const Point centre = network_point(&job->route, junction->centre);
        int ways = 0;
        for (int32_t road = 0; road < counts->road_count; road++)
            ways += job->network.roads[road].junction == index;
        printf("    %d at (%.2f, %.2f): %s, %d ways through\n", index, centre.x, centre.y,
               key_specs[KEY_RULE].words[junction->rule], ways);
    }
}

static void city_print(const Job *job) {
    const QfCityModel *sizes = &job->model.city;
    printf("  city     %s lanes of %.1f km in all, with %s junctions\n",
           text_count(sizes->lane_count).text, job->route.length_m / 1000,
           text_count(sizes->junction_count).text);
    printf("  demand   %s trips; about %s on the road at once if they flow freely\n",
           text_count(job->model.vehicles).text, text_count(job->city.expected_cars).text);
}

static void fleet_print(const Job *job) {
    if (qf_on_network(&job->model))
        network_print(job);
    else
        printf("  route    %.3f m, %s\n", job->route.length_m,
               job->plan.closed ? "closed" : "open");
    printf("  fleet    %s cars in all; %s radio links in each world\n",
           text_count((double)job->plan.worlds * job->plan.topology.vehicles).text,
           text_count((double)topology_link_count(&job->plan.topology)).text);
}

static void plan_print(Scenario *scenario, const Placement *placement) {
    const Job *job = &scenario->job;
    printf("\nThe scenario is valid.\n");
    (qf_in_city(&job->model) ? city_print : fleet_print)(job);
    const int threads = job->run.engine.cpu_threads;
    const bool has_threads =
        job->run.engine.backend == BACKEND_NATIVE && (threads > 1 || qf_in_city(&job->model));
    printf("  backend  %s on %s, %d worker%s%s\n", backend_names[job->run.engine.backend],
           placement->device_name.text, job->plan.workers, text_plural(job->plan.workers),
           has_threads ? text_format(" of up to %d thread%s", threads, text_plural(threads)).text
                       : "");
    printf("  memory   %s predicted\n", text_bytes(placement->memory_bytes).text);
    fflush(stdout);
    scenario_notes_log(scenario);
}

// With the digits that give the same doubles as a program gets in a run, where JSON has the
// lengths.
static void waypoints_print(const Route *route) {
    printf("s,x,y,heading,curvature\n");
    const int32_t count = route->model.waypoint_count;
    for (int32_t i = 0; i < count + route->model.closed; i++) {
        const Waypoint waypoint = route->waypoints[i % count];
        const bool is_last = i == count - !route->model.closed;
        printf("%.15g,%.17g,%.17g,%.17g,%.17g\n", is_last ? route->length_m : i * route->spacing_m,
               route->points[i % count].x, route->points[i % count].y,
               angle_to_radians(waypoint.heading), waypoint.curvature);
    }
}

typedef struct {
    ScenarioArguments scenario;
    bool prints_waypoints;
} CheckArguments;

enum { OPTION_WAYPOINTS = 2000 };

static error_t option_parse(int option, char *value, struct argp_state *state) {
    CheckArguments *arguments = state->input;
    if (option == ARGP_KEY_INIT)
        state->child_inputs[0] = &arguments->scenario;
    else if (option == OPTION_WAYPOINTS)
        arguments->prints_waypoints = true;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static bool route_require(const Scenario *scenario, Error *error) {
    return !qf_on_network(&scenario->job.model) ||
           FAIL(error, STATUS_USAGE, "--waypoints needs a scenario with a route, not a network");
}

static bool scenario_check(Scenario *scenario, Error *error) {
    Placement placement;
    HostResources resources = host_resources_here();
    int device = 0;
    if (!placement_check(scenario, error))
        return false;
    if (placement_wants_probe(scenario, &device)) {
        scenario->job.run.kernel_features = scenario->job.model.features;
        probe_in_child(device,
                       scenario->job.controller_files || qf_in_city(&scenario->job.model)
                           ? &scenario->job
                           : NULL,
                       &resources.probe);
    }
    if (!placement_spread(scenario, &resources, &placement, error))
        return false;
    settings_print(&scenario->settings);
    readings_print(scenario->readings);
    plan_print(scenario, &placement);
    return true;
}

int command_check(int argc, char **argv) {
    const struct argp parser = {
        .options = (struct argp_option[]){{"waypoints", OPTION_WAYPOINTS, 0, 0,
                                           "Print only the route's waypoints, as CSV", 0},
                                          {0}},
        .parser = option_parse,
        .args_doc = "CONFIG",
        .doc =
            "Validate a scenario. Print every effective value and where it came from, and predict "
            "the run's memory.\vExample: qfleet check studio --set fleet.vehicles=8",
        .children = (struct argp_child[]){{.argp = &scenario_argp}, {0}}};
    CheckArguments arguments = {0};
    argp_parse(&parser, argc, argv, 0, NULL, &arguments);
    Scenario scenario;
    Error error;
    const bool ok = scenario_arguments_load(&arguments.scenario, &scenario, &error) &&
                    (arguments.prints_waypoints ? route_require(&scenario, &error)
                                                : scenario_check(&scenario, &error));
    if (ok && arguments.prints_waypoints)
        waypoints_print(&scenario.job.route);
    scenario_free(&scenario);
    scenario_arguments_free(&arguments.scenario);
    return ok ? STATUS_OK : command_fail(&error);
}
