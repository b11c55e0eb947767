#include "gpu/native_step.h"

void fleet_step_lanes(const Model model, const Fleet fleet, const Launch launch, int32_t tile) {
    for (int lane = 0; lane < TILE_LANES; lane++)
        qf_lane_step(&model, &fleet, launch, tile, lane);
}
