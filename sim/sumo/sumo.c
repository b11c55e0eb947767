#include "sim/sumo/sumo.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "sim/sumo/demand.h"

// An empty array keeps one byte, so none is NULL.
#define SHRINK(array, count)                                                                       \
    ((array) = memory_required(realloc((array), (count) ? (count) * sizeof *(array) : 1)))

static void arrays_shrink(SumoNetwork *network, SumoDemand *demand) {
    SHRINK(network->points, network->point_count);
    SHRINK(network->lanes, network->lane_count);
    SHRINK(network->edges, network->edge_count);
    SHRINK(network->turns, network->turn_count);
    SHRINK(network->connections, network->connection_count);
    SHRINK(network->junctions, network->junction_count);
    SHRINK(network->programs, network->program_count);
    SHRINK(demand->types, demand->type_count);
    SHRINK(demand->trips, demand->trip_count);
    SHRINK(demand->steps, demand->step_count);
    SHRINK(demand->names, demand->name_bytes);
}

static void reader_free(DemandReader *reader) {
    types_free(&reader->types);
    routes_free(&reader->routes);
    places_free(&reader->places);
    ids_free(&reader->vehicle_ids);
    ids_free(&reader->flow_ids);
    for (int32_t i = 0; i < reader->path_count; i++)
        free(reader->paths[i]);
    free(reader->paths);
    free(reader->entries);
    free(reader->flows);
    free(reader->waypoints);
}

bool sumo_read(SumoConfig *config, uint64_t seed, SumoNetwork *network, SumoDemand *demand,
               Error *error) {
    *network = (SumoNetwork){0};
    *demand = (SumoDemand){0};
    NetFile net;
    DemandReader reader = {.config = config,
                           .net = &net,
                           .demand = demand,
                           .types = {.omissions = config->omissions},
                           .routes = {.net = &net, .demand = demand},
                           .places = {.net = &net, .first_junction = SUMO_NONE},
                           .interval = {NAN, NAN}};
    bool is_read = net_file_read(&net, config, network, error);
    for (int32_t i = 0; is_read && i < config->additional_count; i++)
        is_read = demand_file_read(&reader, config->additionals[i], error);
    for (int32_t i = 0; is_read && i < config->route_count; i++)
        is_read = demand_file_read(&reader, config->routes[i], error);
    is_read = is_read && trips_make(&reader, seed, error);
    if (is_read) {
        lights_finish(&net.lights);
        arrays_shrink(network, demand);
    }
    reader_free(&reader);
    net_file_free(&net);
    return is_read;
}

char *sumo_trip_name(const SumoDemand *demand, int32_t trip) {
    const char *name = demand->names + demand->trips[trip].name;
    const int32_t number = demand->trips[trip].number;
    return text_join(name, "", number == SUMO_NONE ? "" : text_format(".%d", number).text);
}

void sumo_network_free(SumoNetwork *network) {
    for (int32_t i = 0; i < network->edge_count; i++)
        free(network->edges[i].id);
    for (int32_t i = 0; i < network->junction_count; i++)
        free(network->junctions[i].responses);
    for (int32_t i = 0; i < network->program_count; i++)
        program_free(&network->programs[i]);
    free(network->points);
    free(network->lanes);
    free(network->edges);
    free(network->turns);
    free(network->connections);
    free(network->junctions);
    free(network->programs);
    *network = (SumoNetwork){0};
}

void sumo_demand_free(SumoDemand *demand) {
    for (int32_t i = 0; i < demand->type_count; i++)
        free(demand->types[i].id);
    free(demand->types);
    free(demand->trips);
    free(demand->steps);
    free(demand->names);
    *demand = (SumoDemand){0};
}
