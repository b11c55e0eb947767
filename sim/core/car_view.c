#include "sim/core/car_view.h"

bool car_view_pull(Shard *shard, int32_t cars, Error *error) {
    const Fleet fleet = shard->data.fleet;
    const size_t tiles = (size_t)tiles_for(layout_slot(shard->data.shape.layout, cars - 1) + 1);
    const TilePlan last = fleet.plans[tiles - 1];
    const size_t estimates = model_uses(&shard->data.model, FEATURE_NOISE) ? tiles : 0;
    const size_t strays = model_uses(&shard->data.model, QF_FEATURE_STRAYS) ? tiles : 0;
    return shard_pull(shard, BUFFER_cars, fleet.cars, tiles * sizeof(CarTile), error) &&
           shard_pull(shard, BUFFER_estimates, fleet.estimates, estimates * sizeof(EstimateTile),
                      error) &&
           shard_pull(shard, BUFFER_strays, fleet.strays, strays * TILE_LANES * sizeof(qf_Stray),
                      error) &&
           shard_pull(shard, BUFFER_inboxes, fleet.inboxes,
                      (size_t)(last.first_inbox + last.link_count) * sizeof(InboxTile), error);
}

void car_view_take(const ShardData *data, int32_t car, int32_t links, CarView *view) {
    const int32_t tile = layout_slot(data->shape.layout, car) / TILE_LANES;
    const int lane = layout_slot(data->shape.layout, car) % TILE_LANES;
    const CarTile *cars = &data->fleet.cars[tile];
    const Belief belief = belief_of(&data->model, data->fleet, tile);
    *view = (CarView){.place = place_load(&cars->place, lane),
                      .believed_place = place_load(belief.place, lane),
                      .range = range_load(&cars->range, lane),
                      .measured_range = range_load(belief.range, lane),
                      .body = body_load(&cars->body, lane),
                      .believed_heading = belief.heading[lane],
                      .measured_speed = belief.speed[lane],
                      .command = command_load(&cars->command, lane),
                      .wariness = wariness_load(&cars->wariness, lane)};
    if (model_uses(&data->model, QF_FEATURE_STRAYS))
        view->sight = data->fleet.strays[tile * TILE_LANES + lane].sight;
    const TilePlan plan = data->fleet.plans[tile];
    for (int32_t link = 0; link < links; link++) {
        const InboxTile *inbox =
            link < plan.link_count ? &data->fleet.inboxes[plan.first_inbox + link] : NULL;
        view->inbox[link] = inbox && inbox->slot[lane] != NO_SLOT
                                ? (HeldBeacon){(int32_t)inbox->sender[lane], inbox->tick[lane],
                                               beacon_load(&inbox->beacon, lane)}
                                : (HeldBeacon){.sender = NO_SENDER};
    }
}
