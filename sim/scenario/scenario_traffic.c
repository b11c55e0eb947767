// The `traffic` section: groups of cars, and the trip of each.

#include <math.h>
#include <stdlib.h>

#include "agents/step.h"
#include "base/memory.h"
#include "sim/network/starts.h"
#include "sim/network/ways.h"
#include "sim/scenario/scenario.h"

// Each car looks at every other of its world.
enum { MAX_TRAFFIC = 10000 };

static bool number_read(const YamlNode *entry, const char *key, Bounds bounds, double *number,
                        json_t *shown, Error *error) {
    const YamlNode *given = yaml_node_given(entry, key);
    if (given && !yaml_node_to_number(given, key, bounds, number, error))
        return false;
    json_set_figure(shown, key, *number);
    return true;
}

static bool kind_read(const YamlNode *entry, Group *group, Error *error) {
    const YamlNode *roam = yaml_node_given(entry, "roam");
    bool roams = false;
    if (roam && !yaml_node_to_boolean(roam, "roam", &roams, error))
        return false;
    group->nodes = yaml_node_given(entry, "nodes");
    const bool is_placed = yaml_node_given(entry, "pose");
    if (is_placed && (roams || group->nodes || yaml_node_given(entry, "at")))
        return REFUSE(error, entry->origin, "a group with a 'pose' has no 'nodes', 'roam' or 'at'");
    if (is_placed)
        return !yaml_node_given(entry, "speed") ||
               REFUSE(error, yaml_node_given(entry, "speed")->key_origin,
                      "a car with a 'pose' has no route, and so wants no 'speed'");
    if (roams == (group->nodes != NULL))
        return REFUSE(error, entry->origin,
                      "a group of traffic has either 'nodes: [...]' or 'roam: true'%s",
                      roams ? ", not both" : ", or else a 'pose'");
    return !roams || !yaml_node_given(entry, "at") ||
           REFUSE(error, yaml_node_given(entry, "at")->key_origin,
                  "cars that roam are spread over the map, so they have no 'at'");
}

// `shown` gets the defaults of what it leaves out.
static bool group_read(const YamlNode *entry, Group *group, json_t *shown, Error *error) {
    static const char *const keys[] = {"nodes", "roam",   "vehicles", "speed",
                                       "at",    "depart", "every",    CAR_ENTRY_NAMES};
    const Bounds time = {0, 1e8, false};
    double vehicles = 1;
    *group = (Group){entry, .speed = 0.4};
    const bool ok =
        yaml_node_expect_keys(entry, "a group of traffic", keys, error) &&
        kind_read(entry, group, error) &&
        number_read(entry, "vehicles", (Bounds){0, MAX_TRAFFIC, true}, &vehicles, shown, error) &&
        (yaml_node_given(entry, "pose") ||
         number_read(entry, "speed", (Bounds){0, 100, false}, &group->speed, shown, error)) &&
        number_read(entry, "depart", time, &group->depart_s, shown, error) &&
        number_read(entry, "every", time, &group->every_s, shown, error) &&
        (!group->nodes ||
         number_read(entry, "at", (Bounds){0, 1e7, false}, &group->at_m, shown, error));
    group->count = ok ? (int32_t)vehicles : 0;
    return ok;
}

bool scenario_resolve_groups(Scenario *scenario, Error *error) {
    Settings *settings = &scenario->settings;
    const YamlNode *list = settings->of[KEY_TRAFFIC].node;
    const Origin origin = list ? list->origin : BLAME(settings, KEY_NETWORK_MAP, KEY_RULE);
    if (list && list->kind == YAML_MAP && list->count)
        return REFUSE(error, origin, "traffic is a list of groups, so each needs a '-' before it");
    if (!list || list->kind != YAML_LIST)
        return REFUSE(error, origin,
                      "a network needs traffic: a list of groups, such as [{nodes: [10, 4, 20, "
                      "10]}, {roam: true, vehicles: 6}]");
    json_t *shown = json_array();
    settings_complete(settings, KEY_TRAFFIC, shown);
    int32_t *vehicles = &scenario->job.model.vehicles;
    for (const YamlNode *entry = list->items; entry < list->items + list->count; entry++) {
        json_t *values = yaml_node_to_json(entry);
        json_array_append_new(shown, values);
        if (entry->kind == YAML_NULL)
            continue;
        Group *group = &APPEND(scenario->groups, scenario->group_count);
        if (!group_read(entry, group, values, error))
            return false;
        group->first = *vehicles;
        if ((*vehicles += group->count) > MAX_TRAFFIC)
            return REFUSE(error, entry->origin, "more than the limit of %s cars in one network",
                          text_count(MAX_TRAFFIC).text);
    }
    return *vehicles || REFUSE(error, origin, "traffic has no car");
}

const Group *scenario_group_of(const Scenario *scenario, int32_t car) {
    for (const Group *own = scenario->groups; own < scenario->groups + scenario->group_count; own++)
        if (car >= own->first && car < own->first + own->count)
            return own;
    return NULL;
}

double scenario_top_speed(const Scenario *scenario) {
    double top = 0;
    for (const Group *own = scenario->groups; own < scenario->groups + scenario->group_count; own++)
        for (int32_t car = own->first; car < own->first + own->count; car++)
            top = fmax(
                top, fmin(fmax(QF_CLOSING_UP * own->speed, job_initial_speed(&scenario->job, car)),
                          job_car_model(&scenario->job, car)->vehicle.max_speed));
    return top;
}

// Of a car from the one before it in its group.
static double pitch_of(const Scenario *scenario, const Group *group, Itinerary itinerary,
                       int32_t car) {
    const Exception *exception = job_exception(&scenario->job, car);
    const double gap_m = exception ? exception->initial_gap_m
                                   : settings_number(&scenario->settings, KEY_INITIAL_GAP);
    const double room_m = itinerary.length_m - (itinerary.way.is_closed ? 0 : group->at_m);
    return isnan(gap_m) ? room_m / group->count : scenario->job.model.length_m + gap_m;
}

static bool group_place(Scenario *scenario, const Group *group, Itinerary itinerary, Error *error) {
    Job *job = &scenario->job;
    if (group->at_m >= itinerary.length_m)
        return REFUSE(error, yaml_node_find(group->entry, "at")->origin,
                      "at is %g m, but this route is %.2f m long", group->at_m, itinerary.length_m);
    const bool is_closed = itinerary.way.is_closed;
    const int32_t last = group->first + group->count - 1;
    double needed_m = is_closed ? pitch_of(scenario, group, itinerary, group->first) : group->at_m;
    const bool takes_turns = group->every_s > 0;
    int32_t fitting = takes_turns && !is_closed ? group->count : 1;
    for (int32_t car = last; car > group->first; car--)
        fitting += (needed_m += pitch_of(scenario, group, itinerary, car)) <
                   itinerary.length_m + (is_closed ? 1e-6 : -1e-6);
    if (fitting < group->count)
        return REFUSE(error, yaml_node_find(group->entry, "vehicles")->origin,
                      "%d cars need %.1f m but this route is %.1f m long; at most %d fit%s",
                      group->count, needed_m, itinerary.length_m, fitting,
                      is_closed ? "" : ", unless 'every' has them depart in turn");
    double distance_m = group->at_m;
    for (int32_t car = last; car >= group->first; car--) {
        ways_place(&job->network, &job->route, itinerary, distance_m, &job->network.trips[car]);
        distance_m += takes_turns ? 0 : pitch_of(scenario, group, itinerary, car);
    }
    return true;
}

static bool group_route(Scenario *scenario, const Group *group, const RoadMap *map,
                        const RoadGraph *graph, Error *error) {
    Job *job = &scenario->job;
    MapPath path = {0};
    Indices points = {0};
    Itinerary itinerary;
    bool ok = road_map_find_path(map, group->nodes, "nodes", &path, error);
    for (size_t i = 0; ok && i < path.count && points.count <= MAX_WAYPOINTS; i++)
        road_graph_follow(graph, path.roads[i], &points);
    if (ok && (points.count < 2 || points.count > MAX_WAYPOINTS))
        ok = REFUSE(error, group->nodes->origin, "a route must go somewhere, and at most %.0f m",
                    MAX_WAYPOINTS * job->route.spacing_m);
    ok = ok &&
         (ways_add(&job->model, &job->network, &job->route, points, path.is_closed, &itinerary) ||
          REFUSE(error, group->nodes->origin,
                 "this route goes round a loop that lies within one junction, where its cars would "
                 "have nowhere to wait")) &&
         group_place(scenario, group, itinerary, error);
    free(path.roads);
    free(points.items);
    return ok;
}

static void group_schedule(Scenario *scenario, const Group *group) {
    Job *job = &scenario->job;
    for (int32_t car = group->first; car < group->first + group->count; car++) {
        const double depart_s = group->depart_s + (car - group->first) * group->every_s;
        const double max_speed = job_car_model(job, car)->vehicle.max_speed;
        QfTrip *trip = &job->network.trips[car];
        trip->depart_tick = (int32_t)fmin(ceil(depart_s / job->tick_s - 1e-6), INT32_MAX);
        trip->speed = (float)group->speed;
        trip->initial_speed = (float)job_initial_speed(job, car);
        if (trip->speed > max_speed)
            scenario_note(scenario, "%s: this group wants %g m/s, but max_speed is %g m/s",
                          origin_describe(group->entry->origin).text, group->speed, max_speed);
        if (trip->depart_tick >= job->ticks)
            scenario_note(scenario, "%s: the run ends before %s of this group departs",
                          origin_describe(group->entry->origin).text,
                          job->network.trips[group->first].depart_tick >= job->ticks ? "any car"
                                                                                     : "the last");
    }
}

// Lanes are measured for the car that needs the most room.
static bool roaming_cars_place(Scenario *scenario, Error *error) {
    Job *job = &scenario->job;
    const Model *model = &job->model;
    double gap_m = 0;
    double braking_m = 0;
    for (int32_t car = 0; car < model->vehicles; car++) {
        const CarModel *own = job_car_model(job, car);
        const double speed =
            starts_roams(&job->network.trips[car]) ? job_initial_speed(job, car) : 0;
        gap_m = fmax(gap_m, own->follower.standstill_m);
        braking_m = fmax(braking_m, speed * (QF_EASING_S + speed / own->vehicle.max_brake));
    }
    const double pitch_m = model->length_m + gap_m + qf_stop_margin(model);
    starts_set_capacities(model, &job->route, &job->network, pitch_m);
    const int32_t room = starts_spread(model, &job->route, &job->network, pitch_m, braking_m);
    int32_t roaming = 0;
    for (const Group *own = scenario->groups; own < scenario->groups + scenario->group_count;
         own++) {
        for (int32_t car = own->first; car < own->first + own->count; car++)
            roaming += starts_roams(&job->network.trips[car]);
        if (roaming > room)
            return REFUSE(error, own->entry->origin,
                          "%d cars are to roam, but at most %d fit on this map outside its "
                          "junctions",
                          roaming, room);
    }
    return true;
}

// A car has no claim as it enters, so it must be able to stop at its first line.
static void initial_speed_limit(Scenario *scenario, int32_t car) {
    const Job *job = &scenario->job;
    const VehicleModel *vehicle = &job_car_model(job, car)->vehicle;
    QfTrip *trip = &job->network.trips[car];
    const double lost = vehicle->max_brake * (qf_drive_lag_s(&job->model, vehicle) + job->tick_s);
    const double room_m = starts_room_m(&job->route, &job->network, trip);
    const double most = sqrt(lost * lost + 2 * vehicle->max_brake * room_m) - lost;
    if (trip->initial_speed <= most)
        return;
    trip->initial_speed = (float)most;
    scenario_note(scenario,
                  "car %d starts at %.2f m/s, so that it can stop at the line %.2f m ahead", car,
                  most, room_m);
}

// Such a car is there from the start, so another that would be on top of it waits for room.
static bool make_way_for_placed(Scenario *scenario, int32_t car, int32_t other) {
    QfTrip *trips = scenario->job.network.trips;
    if (trips[car].is_placed == trips[other].is_placed)
        return false;
    const int32_t placed = trips[car].is_placed ? car : other;
    trips[car + other - placed].depart_tick = 1;
    scenario_note(scenario, "car %d would start on top of car %d, so it waits for room",
                  car + other - placed, placed);
    return true;
}

// Flows may share a start. The later then waits for room, as any car does after tick 0.
static bool starts_check(Scenario *scenario, Error *error) {
    const Job *job = &scenario->job;
    for (int32_t car = 0; car < job->model.vehicles; car++) {
        int32_t other = QF_NONE;
        do
            other = starts_find_overlap(&job->model, &job->route, &job->network, car);
        while (other != QF_NONE && make_way_for_placed(scenario, car, other));
        initial_speed_limit(scenario, car);
        if (other == QF_NONE && starts_in_conflict(&job->model, &job->route, &job->network, car)) {
            job->network.trips[car].depart_tick = 1;
            scenario_note(scenario,
                          "car %d would start across another in a junction, so it waits for room",
                          car);
        }
        if (other == QF_NONE)
            continue;
        const bool is_placed = job->network.trips[car].is_placed;
        if (!is_placed && (scenario_group_of(scenario, car)->every_s > 0 ||
                           scenario_group_of(scenario, other)->every_s > 0)) {
            job->network.trips[car].depart_tick = 1;
            continue;
        }
        const Point point = starts_point(&job->route, &job->network, &job->network.trips[car]);
        return REFUSE(error, scenario_group_of(scenario, car)->entry->origin,
                      "car %d starts on top of car %d, at (%.2f, %.2f); give one of them another "
                      "%s",
                      car, other, point.x, point.y, is_placed ? "'pose'" : "'at' or 'depart'");
    }
    return true;
}

bool scenario_resolve_trips(Scenario *scenario, const RoadMap *map, const RoadGraph *graph,
                            Error *error) {
    Job *job = &scenario->job;
    job->network.trips = memory_allocate((size_t)job->model.vehicles, sizeof(QfTrip));
    for (const Group *own = scenario->groups; own < scenario->groups + scenario->group_count;
         own++) {
        if (own->nodes && !group_route(scenario, own, map, graph, error))
            return false;
        group_schedule(scenario, own);
    }
    return scenario_resolve_poses(scenario, error) && roaming_cars_place(scenario, error) &&
           starts_check(scenario, error);
}
