// The kernel: a thin caller of tile_step, in the shape that suits the device.

#define FLEET_PARAMETER(type, name) , __global type *name
#define FLEET_ARGUMENT(type, name) name,

__kernel void fleet_step(const Model model, const Launch launch FLEET_BUFFERS(FLEET_PARAMETER)) {
    const Fleet fleet = {FLEET_BUFFERS(FLEET_ARGUMENT) launch.slot_tiles};
    const long item = get_global_id(0);
#ifdef VECTORISE_LANES
    // A CPU driver leaves a kernel of this size scalar across work-items, so each work-item takes
    // an equal run of whole tiles and the compiler vectorises the loops over lanes.
    tiles_step(&model, fleet, launch, item, get_global_size(0));
#else
    const int lane = (int)(item % TILE_LANES);
    const Tile tile = {(int)(item / TILE_LANES), lane, lane + 1};
    if (tile.index < launch.tile_count)
        tile_step(&model, fleet, launch, tile);
#endif
}
