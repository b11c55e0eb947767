#include "sim/core/traffic_builder.h"

#include "agents/stages/stage_traffic.h"

void traffic_builder_fill_tables(const Job *job, const ShardData *data) {
    shard_data_fill(data, BUFFER_roads, job->network.roads);
    shard_data_fill(data, BUFFER_foes, job->network.foes);
    shard_data_fill(data, BUFFER_junctions, job->network.junctions);
    shard_data_fill(data, BUFFER_ways, job->network.ways);
    shard_data_fill(data, BUFFER_trips, job->network.trips);
}

int32_t traffic_builder_first_waypoint(const Job *job, int32_t position) {
    const QfTrip *trip = &job->network.trips[position];
    return job->network.roads[trip->road].first_waypoint + trip->waypoint;
}

void traffic_builder_add_car(const Job *job, ShardData *data, int32_t slot, int32_t world) {
    const Model *model = &data->model;
    const Fleet fleet = data->fleet;
    const int lane = slot % TILE_LANES;
    const Tile tile = {slot / TILE_LANES, lane, lane + 1};
    const Identity who = identity_load(&fleet.cars[tile.index].identity, lane);
    const QfTrip *trip = &job->network.trips[who.position];
    const bool drives = world != QF_NONE && !trip->depart_tick;
    QfJourney *journey = qf_journey_of(&fleet, tile, lane);
    QfCourseTile *course = &fleet.courses[tile.index];
    *journey = (QfJourney){!drives           ? QF_WAITING
                           : trip->is_placed ? QF_STRAYING
                                             : QF_DRIVING,
                           trip->way,
                           trip->leg,
                           {trip->road},
                           .ahead = QF_NONE,
                           .awaited = QF_NONE,
                           .leader = (int32_t)who.position};
    qf_course_store(course, lane,
                    (QfCourse){world, mask_of(drives), trip->mark - (uint32_t)trip->waypoint,
                               .wanted_speed = 1, .ahead = QF_NONE, .junction = QF_NONE});
    qf_legs_fill(qf_network_of(model, &fleet), journey, who, 1, course, lane);
    qf_claim_cover(qf_network_of(model, &fleet), journey, 0);
    range_store(&fleet.cars[tile.index].range, lane, (Range){QF_FAR_M, 0});
    qf_car_set_speed(model, &fleet, tile, lane, drives ? trip->initial_speed : 0);
    for (int32_t i = 0; i < QF_FIRST_LINK + model->network.link_count; i++)
        qf_neighbour_store(qf_neighbours_of(model, &fleet, tile.index) + i, lane,
                           qf_no_neighbour());
    if (world != QF_NONE)
        qf_presence_show(model, &fleet, tile, lane, 0);
}
