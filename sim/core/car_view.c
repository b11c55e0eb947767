#include "sim/core/car_view.h"

bool car_view_pull(Shard *shard, int32_t cars, Error *error) {
    const Fleet fleet = shard->data.fleet;
    const size_t tiles = (size_t)tiles_for(layout_slot(shard->data.shape.layout, cars - 1) + 1);
    const TilePlan last = fleet.plans[tiles - 1];
    const size_t estimates = model_uses(&shard->data.model, FEATURE_NOISE) ? tiles : 0;
    const size_t strays = model_uses(&shard->data.model, QF_FEATURE_STRAYS) ? tiles : 0;
    const Model *model = &shard->data.model;
    const size_t courses = qf_on_network(model) ? tiles : 0;
    const size_t neighbours = courses * (size_t)(QF_FIRST_LINK + model->network.link_count);
    return shard_pull(shard, BUFFER_courses, fleet.courses, courses * sizeof(QfCourseTile),
                      error) &&
           shard_pull(shard, BUFFER_neighbours, fleet.neighbours,
                      neighbours * sizeof(QfNeighbourTile), error) &&
           shard_pull(shard, BUFFER_cars, fleet.cars, tiles * sizeof(CarTile), error) &&
           shard_pull(shard, BUFFER_estimates, fleet.estimates, estimates * sizeof(EstimateTile),
                      error) &&
           shard_pull(shard, BUFFER_stray_tiles, fleet.stray_tiles, strays * sizeof(uint32_t),
                      error) &&
           shard_pull(shard, BUFFER_strays, fleet.strays, strays * TILE_LANES * sizeof(qf_Stray),
                      error) &&
           shard_pull(shard, BUFFER_inboxes, fleet.inboxes,
                      (size_t)(last.first_inbox + last.link_count) * sizeof(InboxTile), error);
}

static void neighbours_take(const ShardData *data, int32_t tile, int lane, int32_t links,
                            HeldBeacon *held_beacons) {
    for (int32_t link = 0; link < links; link++)
        held_beacons[link] = held_beacon_of(qf_neighbour_load(
            qf_neighbours_of(&data->model, &data->fleet, tile) + QF_FIRST_LINK + link, lane));
}

void car_view_take(const ShardData *data, int32_t car, int32_t links, CarView *view) {
    const int32_t tile = layout_slot(data->shape.layout, car) / TILE_LANES;
    const int lane = layout_slot(data->shape.layout, car) % TILE_LANES;
    HeldBeacon *held_beacons = (HeldBeacon *)(view + 1);
    *view = car_view_of(data, tile, lane);
    if (qf_on_network(&data->model)) {
        neighbours_take(data, tile, lane, links, held_beacons);
        return;
    }
    const TilePlan plan = data->fleet.plans[tile];
    for (int32_t link = 0; link < links; link++) {
        const InboxTile *inbox =
            link < plan.link_count ? &data->fleet.inboxes[plan.first_inbox + link] : NULL;
        held_beacons[link] = inbox && inbox->slot[lane] != NO_SLOT
                                 ? (HeldBeacon){(int32_t)inbox->sender[lane], inbox->tick[lane],
                                                .beacon = beacon_load(&inbox->beacon, lane)}
                                 : (HeldBeacon){.sender = NO_SENDER};
    }
}
