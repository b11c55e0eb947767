// The `v2v` section, but for its schedules.

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/search.h"
#include "sim/scenario/scenario.h"

static bool edges_read(const YamlNode *list, Topology *topology, Error *error) {
    const Bounds car = {0, topology->vehicles - 1, true};
    if (list->kind != YAML_LIST)
        return REFUSE(error, list->origin,
                      "v2v.topology.edges must be a list of [from, to], not %s",
                      yaml_node_describe(list).text);
    topology->kind = TOPOLOGY_EDGES;
    topology->edges = memory_allocate(list->count, sizeof(Edge));
    for (const YamlNode *item = list->items; item < list->items + list->count; item++) {
        double ends[2];
        if (!yaml_node_to_numbers(item, "[from, to]", 2, (Bounds[]){car, car}, ends, error))
            return false;
        if (ends[0] == ends[1])
            return REFUSE(error, item->origin, "car %.0f cannot have a link to itself", ends[0]);
        topology->edges[topology->edge_count++] =
            (Edge){.from = (int32_t)ends[0], .to = (int32_t)ends[1]};
    }
    qsort(topology->edges, list->count, sizeof(Edge), edge_compare);
    for (const Edge *edge = topology->edges + 1; edge < topology->edges + list->count; edge++)
        if (edge_compare(edge - 1, edge) == 0)
            return REFUSE(error, list->origin, "the edge [%d, %d] is listed twice", edge->from,
                          edge->to);
    return true;
}

static int needs_of(const Job *job, int32_t car) {
#define CONTROLLER_NEEDS(ID, name, Gains, hears, ...) hears,
    static const int needs[] = {CONTROLLERS(CONTROLLER_NEEDS)};
    const Controller controller = (Controller)job_car_model(job, car)->follower.controller;
    return job_car_follows(job, car) && controller < CONTROLLER_FIRST_FILE ? needs[controller] : 0;
}

// Well behind the leader and past any listed edges, only a car that is set apart can differ from
// those before it.
static int32_t next_to_check(const Job *job, int32_t car) {
    enum { FURTHEST_REACH = 100 };
    if (car < FURTHEST_REACH + job->plan.topology.edge_count + job->exception_count)
        return car + 1;
    const int32_t next =
        search_rank(job->exceptions, job->exception_count, sizeof(Exception), car + 1);
    return next < job->exception_count ? job->exceptions[next].position : job->model.vehicles;
}

// Adds what all the cars need to `*needs`.
static bool links_check(const Scenario *scenario, int *needs, Error *error) {
    const Job *job = &scenario->job;
    const Topology *topology = &job->plan.topology;
    for (int32_t car = 0; car < topology->vehicles; car = next_to_check(job, car)) {
        const int own = needs_of(job, car);
        const int32_t ahead = plan_car_ahead(&job->plan, car);
        const bool lacks_ahead =
            (own & HEARS_PREDECESSOR) && !topology_has_link(topology, ahead, car);
        const bool lacks_leader = (own & HEARS_LEADER) && !topology_has_link(topology, 0, car);
        const char *name =
            own ? key_specs[KEY_CONTROLLER].words[job_car_model(job, car)->follower.controller]
                : "";
        *needs |= own;
        if (lacks_leader && car == 0)
            return REFUSE(error, BLAME(&scenario->settings, KEY_FOLLOWS),
                          "%s needs a leader, so car 0 cannot use it; give cars.0.controller",
                          name);
        if (lacks_ahead || lacks_leader)
            return REFUSE(
                error,
                BLAME(&scenario->settings, KEY_TOPOLOGY, KEY_EDGES, KEY_CONTROLLER, KEY_CARS),
                "%s needs each car to hear the %s, but topology %s has no link from car %d to car "
                "%d; use plf, or the controller acc or idm",
                name, lacks_ahead ? "one ahead" : "leader",
                topology->kind == TOPOLOGY_EDGES ? "'edges'" : topology_names[topology->kind],
                lacks_ahead ? ahead : 0, car);
    }
    return true;
}

static bool topology_resolve(Scenario *scenario, Error *error) {
    Settings *settings = &scenario->settings;
    Topology *topology = &scenario->job.plan.topology;
    const int edges_rank = settings->of[KEY_EDGES].rank;
    if (edges_rank && edges_rank == settings->of[KEY_TOPOLOGY].rank)
        return REFUSE(error, BLAME(settings, KEY_EDGES),
                      "v2v.topology is a name or edges, not both");
    const bool has_edges = edges_rank > settings->of[KEY_TOPOLOGY].rank;
    settings_drop(settings, has_edges ? KEY_TOPOLOGY : KEY_EDGES);
    if (!has_edges)
        topology->kind = (TopologyKind)settings_word(settings, KEY_TOPOLOGY);
    return !has_edges || edges_read(settings->of[KEY_EDGES].node, topology, error);
}

// What a car on a network hears under each topology that has a meaning there, or else -1.
static int hears_of(TopologyKind kind) {
    switch (kind) {
    case TOPOLOGY_none:
        return 0;
    case TOPOLOGY_pf:
        return HEARS_PREDECESSOR;
    case TOPOLOGY_plf:
        return HEARS_PREDECESSOR | HEARS_LEADER;
    case TOPOLOGY_full:
    case TOPOLOGY_range:
        return HEARS_PREDECESSOR | HEARS_LEADER | HEARS_ANYONE;
    default:
        return -1;
    }
}

// A controller that may listen turns the radio on, unless the scenario has chosen a topology.
static bool mobile_topology_resolve(Scenario *scenario, int *needs, Error *error) {
    enum { USUAL_NEIGHBOURS = 16 };
    Settings *settings = &scenario->settings;
    Job *job = &scenario->job;
    Topology *topology = &job->plan.topology;
    for (int32_t car = 0; car < job->model.vehicles; car++)
        *needs |= needs_of(job, car);
    const bool has_defaults = qf_in_city(&job->model); // of its own
    if (!has_defaults &&
        (*needs || model_uses(&job->model, FEATURE_FILES) || job->has_external_cars))
        settings_derive(settings, KEY_TOPOLOGY, json_string("range"), "the default on a network");
    if (!topology_resolve(scenario, error))
        return false;
    const int hears = job->model.network.hears = hears_of(topology->kind);
    const Origin origin = BLAME(settings, KEY_TOPOLOGY, KEY_EDGES);
    if (hears < 0)
        return REFUSE(error, origin,
                      "on a network cars have no fixed order, so v2v.topology is one of range, pf, "
                      "plf and none");
    if ((*needs & ~hears & ~HEARS_ANYONE) || (*needs && !hears))
        return REFUSE(error, origin,
                      "a car's controller needs beacons that topology %s does not bring it; use "
                      "range, or the controller acc or idm",
                      topology_names[topology->kind]);
    if ((hears & HEARS_ANYONE) && !has_defaults)
        settings_derive(settings, KEY_NEIGHBOURS, json_integer(USUAL_NEIGHBOURS), "default");
    const int32_t most = hears & HEARS_ANYONE ? (int32_t)settings_number(settings, KEY_NEIGHBOURS)
                                              : (hears != 0) + (hears > HEARS_PREDECESSOR);
    topology->mobile_links = job->model.network.link_count = MIN(most, job->model.vehicles - 1);
    if ((hears & HEARS_ANYONE) && most < job->model.vehicles - 1 &&
        !settings_given(settings, KEY_NEIGHBOURS))
        scenario_note(scenario,
                      "of the cars in range, each hears the nearest %d; v2v.neighbours sets that",
                      most);
    return true;
}

uint32_t scenario_threshold(double probability) {
    return (uint32_t)round(probability * 0x1p31);
}

static bool burst_resolve(Settings *settings, Model *model, Error *error) {
    const double enter = settings_number(settings, KEY_BURST_ENTER);
    const double leave = settings_number(settings, KEY_BURST_LEAVE);
    if (isnan(enter) && isnan(leave) && !settings_given(settings, KEY_BURST_LOSS))
        return true;
    if (isnan(enter) || isnan(leave))
        return REFUSE(error, BLAME(settings, KEY_BURST_ENTER, KEY_BURST_LEAVE, KEY_BURST_LOSS),
                      "v2v.burst needs both enter and leave, each a probability for one tick");
    settings_derive(settings, KEY_BURST_LOSS, json_integer(1), "default");
    model->features |= enter > 0 ? FEATURE_CHANNEL : 0;
    model->radio.burst_start_threshold =
        enter > 0 ? scenario_threshold(enter / (enter + leave)) : 0;
    model->radio.burst_enter_threshold = scenario_threshold(enter);
    model->radio.burst_leave_threshold = scenario_threshold(leave);
    model->radio.burst_loss_threshold =
        scenario_threshold(settings_number(settings, KEY_BURST_LOSS));
    return true;
}

static RadioModel delays_resolve(const Scenario *scenario) {
    const Settings *settings = &scenario->settings;
    const int32_t per_tick = scenario->job.model.steps_per_tick;
    const double rate = settings_number(settings, KEY_CONTROL_RATE);
    const double delay_s = settings_number(settings, KEY_DELAY);
    const double jitter_s = settings_number(settings, KEY_JITTER);
    const int32_t least = (int32_t)scenario_step_at(scenario, delay_s);
    const int32_t extra = (int32_t)scenario_step_at(scenario, delay_s + jitter_s) - least;
    const int32_t waiting = extra / per_tick + 1;
    return (RadioModel){
        .delay_ticks = least / per_tick,
        .arrival_step = least % per_tick,
        .timeout_steps = (float)floor(settings_number(settings, KEY_TIMEOUT) * rate + 1e-6),
        // Contacts are looked for over the tick before the one that has just been stepped.
        .history_ticks = MAX(least / per_tick + 2 + (extra ? waiting : 0), 3),
        .slack_steps = (float)fmax(least - delay_s * rate, 0),
        .jitter_steps = (float)(jitter_s * rate),
        .most_jitter_steps = extra,
        .jitter_ticks = waiting,
    };
}

// `linear` and `consensus` take every car between them and a sender to keep their own gap.
static void spacings_warn(Scenario *scenario) {
    const Job *job = &scenario->job;
    for (int32_t car = 1; model_uses(&job->model, FEATURE_MIXED) && car < job->model.vehicles;
         car = next_to_check(job, car)) {
        const FollowerModel *own = &job_car_model(job, car)->follower;
        if (own->controller != CONTROLLER_LINEAR && own->controller != CONTROLLER_CONSENSUS)
            continue;
        const int32_t links = topology_sender_count(&job->plan.topology, car);
        if (links == 0 || (links == 1 && topology_has_link(&job->plan.topology, car - 1, car)))
            continue;
        for (int32_t position = 1; position < job->model.vehicles;
             position = next_to_check(job, position)) {
            const FollowerModel *other = &job_car_model(job, position)->follower;
            if (other->headway_s != own->headway_s || other->standstill_m != own->standstill_m ||
                other->controller == CONTROLLER_IDM) {
                scenario_note(scenario,
                              "car %d takes all the cars that it hears to keep its own gap, but "
                              "car %d keeps another; they may collide",
                              car, position);
                return;
            }
        }
        return; // it agrees with all, so all agree with each other
    }
}

static void radio_warn(Scenario *scenario, bool is_needed) {
    const Model *model = &scenario->job.model;
    const RadioModel *radio = &model->radio;
    const Topology *topology = &scenario->job.plan.topology;
    const int32_t oldest = (radio->delay_ticks + 1) * model->steps_per_tick + radio->arrival_step +
                           radio->most_jitter_steps - 1;
    if (is_needed && (float)oldest > radio->timeout_steps)
        scenario_note(scenario,
                      "v2v.timeout is shorter than the delay, the jitter and a tick together, so "
                      "beacons go stale even without loss");
    int32_t count = 0;
    const int32_t first = topology_first_unreached(topology, &count);
    if (count && !topology->is_mobile && (is_needed || topology->kind != TOPOLOGY_none))
        scenario_note(scenario, "car %d has no path from the leader over the radio%s", first,
                      count > 1 ? text_format(", nor do %d more", count - 1).text : "");
}

bool scenario_resolve_radio(Scenario *scenario, Error *error) {
    Settings *settings = &scenario->settings;
    Model *model = &scenario->job.model;
    model->radio = delays_resolve(scenario);
    model->radio.loss_threshold = scenario_threshold(settings_number(settings, KEY_LOSS));
    model->features |= model->radio.most_jitter_steps ? FEATURE_CHANNEL : 0;
    const bool is_mobile = scenario->job.plan.topology.is_mobile;
    model->radio.range_m = (float)fmin(settings_number(settings, KEY_RANGE), 1e9);
    if (settings_given(settings, KEY_RANGE) && !is_mobile)
        model->features |= FEATURE_CHANNEL | FEATURE_RANGE | FEATURE_OUTLINES;
    int needs = 0;
    if (!burst_resolve(settings, model, error) ||
        !(is_mobile ? mobile_topology_resolve(scenario, &needs, error)
                    : topology_resolve(scenario, error) && links_check(scenario, &needs, error)))
        return false;
    if (settings_given(settings, KEY_NEIGHBOURS) && !(model->network.hears & HEARS_ANYONE))
        scenario_note(scenario, "%s: v2v.neighbours is used only on a network, by topology range",
                      origin_describe(BLAME(settings, KEY_NEIGHBOURS)).text);
    radio_warn(scenario, needs);
    if (!is_mobile)
        spacings_warn(scenario);
    return true;
}
