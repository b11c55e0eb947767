// Digests of the numbers in a city's files, by which runs of the same city are matched.

#include <math.h>

#include "agents/models/score.h"
#include "sim/city/city_builder.h"

uint64_t digest_with(uint64_t digest, double number) {
    return hash_mix(digest + (isnan(number) ? 0 : (uint64_t)llround(number * 1000 + 0.25) + 1));
}

static uint64_t digest_with_all(uint64_t digest, const double *numbers, size_t count) {
    for (size_t i = 0; i < count; i++)
        digest = digest_with(digest, numbers[i]);
    return digest;
}

#define DIGEST_ADD(...)                                                                            \
    digest = digest_with_all(digest, (const double[]){__VA_ARGS__},                                \
                             sizeof((const double[]){__VA_ARGS__}) / sizeof(double))

static uint64_t rules_digest(uint64_t digest, const SumoNetwork *network) {
    for (const SumoJunction *own = network->junctions;
         own < network->junctions + network->junction_count; own++)
        for (int32_t i = 0; i < own->request_count * own->request_count; i++)
            DIGEST_ADD(own->responses[i]);
    for (const SumoProgram *own = network->programs;
         own < network->programs + network->program_count; own++)
        for (const SumoPhase *phase = own->phases; phase < own->phases + own->phase_count; phase++)
            for (const char *state = phase->states; *state; state++)
                DIGEST_ADD(own->offset_s, phase->duration_s, *state);
    return digest;
}

uint64_t city_network_digest(const SumoNetwork *network, double begin_s) {
    uint64_t digest = rules_digest(digest_with(0, begin_s), network);
    for (const Point *own = network->points; own < network->points + network->point_count; own++)
        DIGEST_ADD(own->x, own->y);
    for (const SumoLane *own = network->lanes; own < network->lanes + network->lane_count; own++)
        DIGEST_ADD(own->edge, own->length_m, own->width_m, own->speed, own->classes,
                   network->edges[own->edge].is_in_roundabout);
    for (const SumoConnection *own = network->connections;
         own < network->connections + network->connection_count; own++)
        DIGEST_ADD(own->from_lane, own->to_lane, own->classes, own->length_m, own->speed,
                   own->wait_m, own->visibility_m, own->state, own->program, own->index,
                   own->request);
    return digest;
}

uint64_t city_demand_digest(const SumoDemand *demand) {
    uint64_t digest = 0;
    for (const SumoType *own = demand->types; own < demand->types + demand->type_count; own++)
        DIGEST_ADD(own->classes, own->length_m, own->width_m, own->min_gap_m, own->accel,
                   own->decel, own->emergency_decel, own->max_speed, own->tau_s, own->delta);
    for (const SumoTrip *own = demand->trips; own < demand->trips + demand->trip_count; own++)
        DIGEST_ADD(own->depart_s, own->type, own->first_edge, own->first_step, own->step_count,
                   own->speed_factor, own->depart_m, own->arrival_m, own->depart_speed, own->lane,
                   own->position_choice, own->speed_choice);
    for (int32_t step = 0; step < demand->step_count; step++)
        digest = hash_mix(digest + demand->steps[step] + 1);
    return digest;
}
