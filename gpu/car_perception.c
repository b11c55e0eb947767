#include "agents/step.h"
#include "gpu/shard_data.h"

void shard_data_perceive_car(const ShardData *data, int32_t slot, int32_t tick) {
    const Model *model = &data->model;
    const Tile car = {slot / TILE_LANES, slot % TILE_LANES, slot % TILE_LANES + 1};
    const Moment now = {tick, 0};
    stage_sense(model, &data->fleet, (QfSpan){car, car.index + 1}, now);
    stage_receive(model, &data->fleet, car, now);
    if (model_uses(model, QF_FEATURE_LIDAR))
        qf_stage_scan(model, &data->fleet, car, now);
}
