// The `network` section: the map, and the rules of its junctions.

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "sim/network/precedence.h"
#include "sim/scenario/scenario.h"

Key scenario_first_given(const Settings *settings, Key first, Key last) {
    while (first <= last && !settings_given(settings, first))
        first++;
    return first <= last ? first : KEY_COUNT;
}

bool scenario_has_network(const Settings *settings) {
    return scenario_first_given(settings, KEY_NETWORK_MAP, KEY_TRAFFIC) != KEY_COUNT;
}

bool scenario_exclude_keys(Settings *settings, Key first, Key last, const char *other,
                           const char *advice, Error *error) {
    const Key given = scenario_first_given(settings, first, last);
    if (given != KEY_COUNT)
        return REFUSE(error, BLAME(settings, given), "%s does not go with %s; %s",
                      key_specs[given].path, other, advice);
    for (Key key = first; key <= last; key++)
        settings_drop(settings, key);
    return true;
}

static bool keys_exclude(Settings *settings, Key first, Key last, const char *advice,
                         Error *error) {
    return scenario_exclude_keys(settings, first, last, "network and traffic", advice, error);
}

// With nothing said of the radio there is none, and cars then need a controller that hears nobody.
static void defaults_derive(Settings *settings) {
    settings_derive(settings, KEY_NETWORK_MAP, json_string("sdcs"), "default");
    settings_derive(settings, KEY_RULE, json_string("priority"), "default");
    settings_derive(settings, KEY_GREEN, json_integer(8), "default");
    settings_derive(settings, KEY_AMBER, json_integer(2), "default");
    settings_derive(settings, KEY_CLEARANCE, json_real(0.01), "default");
    const bool has_radio = scenario_first_given(settings, KEY_TOPOLOGY, KEY_TIMEOUT) != KEY_COUNT;
    settings_derive(settings, KEY_TOPOLOGY, json_string(has_radio ? "range" : "none"),
                    "the default on a network");
    if (text_equal(settings_text(settings, KEY_TOPOLOGY), "none"))
        settings_derive(settings, KEY_CONTROLLER, json_string("idm"), "the default with no radio");
}

// The lights are timed in whole ticks, and a car needs three to be let in.
static void junction_rule(const Scenario *scenario, int rule, double green_s, double amber_s,
                          QfJunction *junction) {
    junction->rule = rule;
    junction->green_ticks = (int32_t)fmax(round(green_s / scenario->job.tick_s), 3);
    junction->amber_ticks = (int32_t)round(amber_s / scenario->job.tick_s);
}

static int32_t junction_nearest(const Job *job, Point point) {
    int32_t nearest = QF_NONE;
    double least_m = INFINITY;
    for (int32_t junction = 0; junction < job->model.network.junction_count; junction++) {
        const Point centre = network_point(&job->route, job->network.junctions[junction].centre);
        if (hypot(centre.x - point.x, centre.y - point.y) < least_m) {
            least_m = hypot(centre.x - point.x, centre.y - point.y);
            nearest = junction;
        }
    }
    return nearest;
}

static bool time_read(const Settings *settings, const YamlNode *entry, const char *name, Key usual,
                      double *time_s, Error *error) {
    const YamlNode *given = yaml_node_given(entry, name);
    *time_s = settings_number(settings, usual);
    return !given || yaml_node_to_number(given, name, key_specs[usual].bounds, time_s, error);
}

static bool entry_apply(Scenario *scenario, const RoadMap *map, const YamlNode *entry,
                        int32_t junction, Error *error) {
    const Settings *settings = &scenario->settings;
    Job *job = &scenario->job;
    const YamlNode *named = yaml_node_given(entry, "rule");
    const YamlNode *major = yaml_node_given(entry, "major");
    int rule = settings_word(settings, KEY_RULE);
    double green_s = 0;
    double amber_s = 0;
    size_t node = 0;
    if ((named && !yaml_node_to_word(named, "rule", key_specs[KEY_RULE].words, &rule, error)) ||
        !time_read(settings, entry, "green", KEY_GREEN, &green_s, error) ||
        !time_read(settings, entry, "amber", KEY_AMBER, &amber_s, error) ||
        (major && !road_map_find_node(map, major, &node, error)))
        return false;
    if (rule != QF_RULE_LIGHTS &&
        (yaml_node_given(entry, "green") || yaml_node_given(entry, "amber")))
        scenario_note(scenario, "%s: green and amber are not used, since the rule is %s",
                      origin_describe(entry->origin).text, key_specs[KEY_RULE].words[rule]);
    junction_rule(scenario, rule, green_s, amber_s, &job->network.junctions[junction]);
    const Point point = {map->nodes[node].pose.x, map->nodes[node].pose.y};
    precedence_settle(&job->model, &job->route, &job->network, junction, major ? &point : NULL);
    return true;
}

// `is_named` tells, for each junction, whether an earlier entry has it.
static bool entry_read(Scenario *scenario, const RoadMap *map, const YamlNode *entry,
                       bool *is_named, Error *error) {
    static const char *const keys[] = {"at", "rule", "green", "amber", "major", NULL};
    static const Bounds bounds[] = {{-1e6, 1e6, false}, {-1e6, 1e6, false}};
    const Job *job = &scenario->job;
    double at[2];
    if (!yaml_node_expect_keys(entry, "an entry of network.junctions", keys, error))
        return false;
    if (!yaml_node_given(entry, "at"))
        return REFUSE(error, entry->origin, "this needs 'at: [x, y]', a point near its junction");
    if (!yaml_node_to_numbers(yaml_node_given(entry, "at"), "[x, y]", 2, bounds, at, error))
        return false;
    const int32_t junction = junction_nearest(job, (Point){at[0], at[1]});
    if (junction == QF_NONE)
        return REFUSE(error, entry->origin,
                      "this map has no junction: no two of its ways conflict");
    const Point centre = network_point(&job->route, job->network.junctions[junction].centre);
    if (is_named[junction])
        return REFUSE(error, entry->origin,
                      "the nearest junction is the one at (%.2f, %.2f), which an earlier entry has",
                      centre.x, centre.y);
    is_named[junction] = true;
    if (hypot(centre.x - at[0], centre.y - at[1]) > 6 * job->model.length_m)
        scenario_note(scenario, "%s: the nearest junction is far from this point, at (%.2f, %.2f)",
                      origin_describe(entry->origin).text, centre.x, centre.y);
    return entry_apply(scenario, map, entry, junction, error);
}

// At a fork there is nothing to rule on, but that a car must have room beyond it.
static bool rules_resolve(Scenario *scenario, const RoadMap *map, Error *error) {
    Settings *settings = &scenario->settings;
    Job *job = &scenario->job;
    const QfNetworkModel *counts = &job->model.network;
    const int rule = settings_word(settings, KEY_RULE);
    for (int32_t junction = 0; junction < counts->junction_count + counts->fork_count; junction++) {
        const bool is_fork = junction >= counts->junction_count;
        junction_rule(scenario, is_fork && rule != QF_RULE_NONE ? QF_RULE_ARRIVAL : rule,
                      settings_number(settings, KEY_GREEN), settings_number(settings, KEY_AMBER),
                      &job->network.junctions[junction]);
        precedence_settle(&job->model, &job->route, &job->network, junction, NULL);
    }
    const YamlNode *list = settings->of[KEY_JUNCTIONS].node;
    if (list && list->kind != YAML_LIST && !yaml_node_is_empty(list))
        return REFUSE(error, list->origin,
                      "network.junctions must be a list, such as [{at: [0.1, 1.0], rule: lights}], "
                      "not %s",
                      yaml_node_describe(list).text);
    if (!list || !list->count)
        settings_drop(settings, KEY_JUNCTIONS);
    bool *is_named = memory_allocate((size_t)counts->junction_count, sizeof *is_named);
    bool ok = true;
    for (size_t i = 0; ok && list && i < list->count; i++)
        ok = list->items[i].kind == YAML_NULL ||
             entry_read(scenario, map, &list->items[i], is_named, error);
    free(is_named);
    return ok;
}

static bool sizes_check(const Scenario *scenario, Error *error) {
    const Settings *settings = &scenario->settings;
    const Model *model = &scenario->job.model;
    if (model->width_m > model->length_m)
        return REFUSE(error, BLAME(settings, KEY_WIDTH, KEY_LENGTH),
                      "on a network a car may not be wider than it is long");
    return (float)settings_number(settings, KEY_CLEARANCE) <= model->width_m ||
           REFUSE(error, BLAME(settings, KEY_CLEARANCE, KEY_WIDTH),
                  "network.clearance may be at most a car's width, which is %g m", model->width_m);
}

static void network_warn(Scenario *scenario) {
    const Settings *settings = &scenario->settings;
    const Job *job = &scenario->job;
    bool has_lights = false;
    for (int32_t junction = 0; junction < job->model.network.junction_count; junction++)
        has_lights |= job->network.junctions[junction].rule == QF_RULE_LIGHTS;
    if (!has_lights && scenario_first_given(settings, KEY_GREEN, KEY_AMBER) != KEY_COUNT)
        scenario_note(scenario,
                      "network.green and network.amber are not used, since no junction has lights");
    if (scenario_top_speed(scenario) * job->tick_s > 0.6 * job->model.length_m)
        scenario_note(scenario,
                      "cars look at each other once a tick, and may go %.2f m in one, so they may "
                      "collide; raise v2v.rate",
                      scenario_top_speed(scenario) * job->tick_s);
}

// Every chassis that steers itself along the roads.
static Driving driving_of(Scenario *scenario) {
    const Job *job = &scenario->job;
    Driving driving = {scenario_top_speed(scenario), {job->equipment.parts.chassis}, 1};
    for (const Exception *car = job->exceptions; car < job->exceptions + job->exception_count;
         car++) {
        const QfChassis *own = &car->equipment.parts.chassis;
        bool is_new = !car->has_pose;
        for (int32_t i = 0; i < driving.chassis_count; i++)
            // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): equal bits are what is asked
            is_new &= memcmp(own, &driving.chassis[i], sizeof *own) != 0;
        if (is_new && driving.chassis_count < MOST_MEASURED_CHASSIS)
            driving.chassis[driving.chassis_count++] = *own;
        else if (is_new)
            scenario_note(scenario,
                          "junctions are measured for the first %d kinds of steering, so cars of "
                          "the others may touch in bends",
                          MOST_MEASURED_CHASSIS);
    }
    return driving;
}

static bool roads_resolve(Scenario *scenario, const RoadMap *map, Error *error) {
    const Settings *settings = &scenario->settings;
    Job *job = &scenario->job;
    const Origin origin = BLAME(settings, KEY_NETWORK_MAP, KEY_TRAFFIC);
    const double spacing_m = network_spacing_m(job->model.length_m);
    if (!map->road_count || road_map_length_m(map) > spacing_m * MAX_WAYPOINTS / 2)
        return REFUSE(error, origin,
                      "this map has %.0f m of edges; for cars of this length it needs more than 0 "
                      "and at most %.0f",
                      road_map_length_m(map), spacing_m * MAX_WAYPOINTS / 2);
    job->model.network.clearance_m = (float)settings_number(settings, KEY_CLEARANCE);
    RoadGraph graph = road_graph_make(map, spacing_m, 0.04 * job->model.width_m);
    const Driving driving = driving_of(scenario);
    const bool ok =
        (network_build(map, &graph, &driving, &job->model, &job->route, &job->network, error) ||
         error_locate(error, origin_describe(origin).text)) &&
        rules_resolve(scenario, map, error) && scenario_resolve_trips(scenario, map, &graph, error);
    road_graph_free(&graph);
    return ok;
}

bool scenario_resolve_traffic(Scenario *scenario, Error *error) {
    Settings *settings = &scenario->settings;
    Job *job = &scenario->job;
    if (!keys_exclude(settings, KEY_ROUTE_MAP, KEY_ROUTE_STRAIGHT,
                      "each group of traffic has its own nodes", error) ||
        !keys_exclude(settings, KEY_VEHICLES, KEY_VEHICLES,
                      "each group of traffic has its own vehicles, such as traffic.0.vehicles",
                      error) ||
        !keys_exclude(settings, KEY_LEADER_SPEED, KEY_FOLLOWS,
                      "each group of traffic has its own speed", error))
        return false;
    defaults_derive(settings);
    job->model.features |= QF_FEATURE_NETWORK;
    job->model.leader.follows = job->plan.topology.is_mobile = true;
    return scenario_resolve_groups(scenario, error) && scenario_resolve_cars(scenario, error) &&
           sizes_check(scenario, error);
}

bool scenario_resolve_network(Scenario *scenario, Error *error) {
    RoadMap map = {0};
    const bool ok = scenario_resolve_traffic(scenario, error) &&
                    scenario_read_map(scenario, KEY_NETWORK_MAP, &map, error) &&
                    roads_resolve(scenario, &map, error);
    road_map_free(&map);
    if (ok)
        network_warn(scenario);
    return ok;
}
