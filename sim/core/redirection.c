#include "sim/core/redirection.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "agents/stages/stage_traffic.h"
#include "base/memory.h"

void redirection_reserve(Job *job, int32_t cars) {
    int32_t *count = &job->model.network.way_count;
    const int32_t room = cars * destination_most_roads(&job->model, &job->network);
    int32_t *ways = memory_allocate((size_t)*count + (size_t)room, sizeof *ways);
    if (*count)
        memcpy(ways, job->network.ways, (size_t)*count * sizeof *ways);
    free(job->network.ways);
    job->network.ways = ways;
    *count += room;
}

static Tile tile_of(const ShardData *data, int32_t car) {
    const int32_t slot = layout_slot(data->shape.layout, car);
    return (Tile){slot / TILE_LANES, slot % TILE_LANES, slot % TILE_LANES + 1};
}

Commitment redirection_commitment(const Job *job, const ShardData *data, int32_t car,
                                  int32_t tick) {
    const Fleet fleet = data->fleet;
    const Tile tile = tile_of(data, car);
    const int lane = tile.first_lane;
    const CarTile *cars = &fleet.cars[tile.index];
    const int32_t position = (int32_t)cars->identity.position[lane];
    const QfJourney *journey = qf_journey_of(&fleet, tile, lane);
    const QfDriver driver =
        qf_driver_of(&data->model, &fleet, job_car_model(job, position), position,
                     qf_presences_at(&data->model, &fleet, 0, tick), tick);
    const float *starts_m = driver.own->starts_m;
    int32_t kept = journey->claim.legs;
    while (kept < QF_LEGS && journey->legs[kept] != QF_NONE &&
           !qf_can_stop(&driver, starts_m[kept]))
        kept += 2;
    Commitment commitment = {
        .waypoint =
            MAX((int32_t)(cars->place.mark[lane] - fleet.courses[tile.index].first_mark[lane]), 0)};
    for (int32_t leg = 0; leg < MIN(kept, QF_LEGS) && journey->legs[leg] != QF_NONE; leg++)
        commitment.roads[commitment.count++] = journey->legs[leg];
    const QfRoad *last = &fleet.roads[commitment.roads[commitment.count - 1]];
    const double exit_m = last->junction != QF_NONE && last->next_count
                              ? network_road_m(&job->route, &fleet.roads[last->first_next])
                              : 0;
    // It goes on as it is until the next tick.
    const double line_m = starts_m[commitment.count] + exit_m - driver.own->speed * job->tick_s;
    commitment.overruns = commitment.count < QF_LEGS &&
                          journey->legs[commitment.count] == QF_NONE &&
                          !qf_can_stop(&driver, (float)line_m);
    return commitment;
}

// A claim ends with the way. A car that is to ask for another connector keeps its place in the
// order of requests, but others must see that it is ready for the new one before it gets it.
static void claim_adjust(QfNetwork network, QfJourney *journey, const int32_t old_legs[QF_LEGS]) {
    QfClaim *claim = &journey->claim;
    const int32_t last = network.ways[journey->way.first + journey->way.count - 1];
    claim->legs = MIN(claim->legs, journey->way.count + qf_is_connector(network, last));
    if (claim->legs == QF_LEGS || journey->legs[claim->legs] == old_legs[claim->legs])
        return;
    claim->is_ready = false;
    if (journey->legs[claim->legs] == QF_NONE)
        claim->ticket = QF_NONE;
}

bool redirection_send_car(const Job *job, Shard *shard, int32_t car, Commitment commitment,
                          int32_t node, Error *error) {
    const ShardData *data = &shard->data;
    const Fleet fleet = data->fleet;
    const QfNetwork network = qf_network_of(&data->model, &fleet);
    const Tile tile = tile_of(data, car);
    const int lane = tile.first_lane;
    QfJourney *journey = qf_journey_of(&fleet, tile, lane);
    QfCourseTile *course = &fleet.courses[tile.index];
    const int32_t first = data->model.network.way_count -
                          (car + 1) * destination_most_roads(&job->model, &job->network);
    QfWay way;
    if (!destination_way(&job->model, &job->network, commitment, node, fleet.ways + first, &way,
                         error) ||
        !shard_pull(shard, BUFFER_journeys, journey, sizeof *journey, error) ||
        !shard_pull(shard, BUFFER_courses, course, sizeof *course, error))
        return false;
    const QfJourney old = *journey;
    way.first = first;
    journey->way = way;
    journey->leg = 0;
    qf_legs_fill(network, journey, identity_load(&fleet.cars[tile.index].identity, lane), 1, course,
                 lane);
    claim_adjust(network, journey, old.legs);
    return shard_push(shard, BUFFER_ways, fleet.ways + first, (size_t)way.count * sizeof(int32_t),
                      error) &&
           shard_push(shard, BUFFER_journeys, journey, sizeof *journey, error) &&
           shard_push(shard, BUFFER_courses, course, sizeof *course, error);
}

bool redirection_set_light(Shard *shard, int32_t lane, int32_t light, Error *error) {
    int32_t *order = &shard->data.fleet.light_orders[lane];
    *order = light;
    return shard_push(shard, BUFFER_light_orders, order, sizeof *order, error);
}
