// The `v2v` section.

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "sim/scenario.h"

static bool edges_read(const Node *list, Topology *topology, Error *error) {
    const Bounds car = {0, topology->vehicles - 1, true};
    if (list->kind != YAML_LIST)
        return REFUSE(error, list->origin,
                      "v2v.topology.edges must be a list of [from, to], not %s",
                      node_describe(list).text);
    topology->kind = TOPOLOGY_EDGES;
    topology->edges = memory_allocate(list->count, sizeof(Edge));
    for (const Node *item = list->items; item < list->items + list->count; item++) {
        double ends[2];
        if (!node_to_numbers(item, "[from, to]", 2, (Bounds[]){car, car}, ends, error))
            return false;
        if (ends[0] == ends[1])
            return REFUSE(error, item->origin, "car %.0f cannot have a link to itself", ends[0]);
        topology->edges[topology->edge_count++] = (Edge){(int32_t)ends[0], (int32_t)ends[1]};
    }
    qsort(topology->edges, list->count, sizeof(Edge), edge_compare);
    for (const Edge *edge = topology->edges + 1; edge < topology->edges + list->count; edge++)
        if (edge_compare(edge - 1, edge) == 0)
            return REFUSE(error, list->origin, "the edge [%d, %d] is listed twice", edge->from,
                          edge->to);
    return true;
}

static bool controller_hears_predecessor(const Model *model) {
#define CONTROLLER_HEARS(ID, name, hears) hears,
    static const bool hears[] = {CONTROLLERS(CONTROLLER_HEARS)};
    return hears[model->follower.controller];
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
    else if (!edges_read(settings->of[KEY_EDGES].node, topology, error))
        return false;

    if (!controller_hears_predecessor(&scenario->job.model))
        return true;
    for (int32_t car = 1; car < topology->vehicles; car++)
        if (!topology_sender_count(topology, car) || topology_sender(topology, car, 0) != car - 1)
            return REFUSE(
                error, BLAME(settings, KEY_TOPOLOGY, KEY_EDGES, KEY_CONTROLLER),
                "%s needs each car to hear the one ahead, but topology %s has no link from "
                "car %d to car %d; use pf or plf, or the controller acc or idm",
                settings_text(settings, KEY_CONTROLLER),
                has_edges ? "'edges'" : topology_names[topology->kind], car - 1, car);
    return true;
}

bool scenario_resolve_radio(Scenario *scenario, Error *error) {
    const Settings *settings = &scenario->settings;
    Model *model = &scenario->job.model;
    if (settings_number(settings, KEY_JITTER) != 0)
        return REFUSE(error, BLAME(settings, KEY_JITTER),
                      "v2v.jitter is not available in this version; it must be 0");
    const uint64_t seed = (uint64_t)settings_number(settings, KEY_SEED);
    const int32_t delay_steps =
        (int32_t)scenario_step_at(scenario, settings_number(settings, KEY_DELAY));
    const double timeout_steps =
        floor(settings_number(settings, KEY_TIMEOUT) * settings_number(settings, KEY_CONTROL_RATE) +
              1e-6);
    model->radio = (RadioModel){
        .loss_threshold = (uint32_t)round(settings_number(settings, KEY_LOSS) * 0x1p31),
        .seed_low = (uint32_t)seed,
        .seed_high = (uint32_t)(seed >> 32),
        .delay_ticks = delay_steps / model->steps_per_tick,
        .arrival_step = delay_steps % model->steps_per_tick,
        .timeout_steps = (float)timeout_steps,
        .history_ticks = delay_steps / model->steps_per_tick + 2,
    };
    if (controller_hears_predecessor(model) &&
        delay_steps + model->steps_per_tick - 1 > timeout_steps)
        scenario_note(scenario,
                      "v2v.timeout is shorter than the delay plus a tick, so beacons go stale "
                      "even without loss");
    return topology_resolve(scenario, error);
}
