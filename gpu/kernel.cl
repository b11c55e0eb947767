// The kernel: a thin caller of tiles_step, in the shape that suits the device.

#define FLEET_PARAMETER(type, name) , __global type *name
#define FLEET_ARGUMENT(type, name) name,

__kernel void fleet_step(const Model model, const Launch launch, const uint first_ticket,
                         const uint parts, __global uint *tickets FLEET_BUFFERS(FLEET_PARAMETER)) {
    const Fleet fleet = {FLEET_BUFFERS(FLEET_ARGUMENT) launch.slot_tiles, launch.ring_ticks};
#if QF_FOR_NETWORKS == 2 && defined(VECTORISE_LANES)
    for (uint part; (part = atomic_inc(tickets) - first_ticket) < parts;)
        qf_city_part_step(&model, &fleet, launch, part, parts);
#elif QF_FOR_NETWORKS == 2
    qf_city_part_step(&model, &fleet, launch, get_global_id(0), get_global_size(0));
#elif defined(VECTORISE_LANES)
    // A CPU driver leaves a kernel of this size scalar across work-items, so a work-item takes
    // whole tiles and the compiler vectorises the loops over lanes. Each is a thread, and takes
    // parts by ticket until none is left, so that a slow core holds nobody up.
    for (uint part; (part = atomic_inc(tickets) - first_ticket) < parts;)
        part_step(&model, &fleet, launch, part, parts);
#else
    const long item = get_global_id(0);
    const Tile car = {(int)(item / TILE_LANES), (int)(item % TILE_LANES),
                      (int)(item % TILE_LANES) + 1};
    const QfSpan span = {car, car.index + 1};
    if (car.index < launch.tile_count)
        tiles_step(&model, &fleet, launch, span);
#endif
}
