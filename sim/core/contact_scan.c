#include "sim/core/contact_scan.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

ContactScan contact_scan_make(const Job *job, Block block, Shard *shard) {
    return (ContactScan){job, block, shard, .contacts = contacts_make(job, block)};
}

void contact_scan_free(ContactScan *scan) {
    contacts_free(&scan->contacts);
    free(scan->movements.items);
}

static bool is_whole(const ContactScan *scan) {
    return scan->block.count >= scan->job->model.vehicles;
}

static bool may_stray(const ContactScan *scan) {
    return model_uses(&scan->job->model, QF_FEATURE_STRAYS);
}

// What the shard has of one world, over the tick that ends at `tick`.
typedef struct {
    int32_t tick; // the world's own
    int32_t first_car, count;
    int32_t first_slot, stride;
    const BeaconTile *truths[2];
    const Outline *outlines[2]; // NULL without zones or external cars
} WorldView;

// `world` counts from the shard's first. The view has no tick yet.
static WorldView view_of(const ContactScan *scan, int32_t world) {
    const ShardData *data = &scan->shard->data;
    const WorldSlots slots = layout_world(data->shape.layout, world);
    return (WorldView){.first_car = scan->block.first + world * data->model.vehicles,
                       .count = MIN(scan->block.count, data->model.vehicles),
                       .first_slot = slots.first,
                       .stride = slots.stride};
}

// `tick` is the shard's.
static void view_set_tick(const ContactScan *scan, WorldView *view, int32_t tick) {
    const ShardData *data = &scan->shard->data;
    view->tick = tick - shard_start_tick(data, view->first_slot);
    for (int end = 0; end < 2; end++) {
        view->truths[end] = shard_ring_tile(data, shard_truths(data), tick - 1 + end, 0);
        if (scan->job->zones.count || may_stray(scan))
            view->outlines[end] = outlines_at(&data->model, &data->fleet, tick - 1 + end);
    }
}

static inline CarState state_load(const WorldView *view, int end, uint32_t slot) {
    const int lane = (int)(slot % TILE_LANES);
    const Beacon truth = beacon_load(view->truths[end] + slot / TILE_LANES, lane);
    return (CarState){truth.mark, truth.along, truth.speed,
                      view->outlines[end] ? view->outlines[end][slot] : (Outline){0}};
}

static inline Movement movement_load(const WorldView *view, int32_t index) {
    const uint32_t slot = (uint32_t)(view->first_slot + index * view->stride);
    return (Movement){view->tick, view->first_car + index, state_load(view, 0, slot),
                      state_load(view, 1, slot)};
}

// The tick at which the kernel found a car of the world close, or 0.
static int32_t close_tick(const ContactScan *scan, const WorldView *view) {
    const int32_t *ticks = scan->shard->data.fleet.close_ticks + view->first_slot;
    int32_t tick = 0;
    for (int32_t index = 0; index < view->count; index++)
        tick |= ticks[(size_t)index * view->stride];
    return tick;
}

// The same test, for the last tick. The first car of a part of a world is at its end in any case.
static bool has_close_car(const ContactScan *scan, const WorldView *view) {
    if (may_stray(scan)) // the car that has swerved may be in another part
        return true;
    const bool is_ring = is_whole(scan) && plan_car_ahead(&scan->job->plan, 0) > 0;
    Movement ahead = movement_load(view, is_ring ? view->count - 1 : 0);
    for (int32_t index = !is_ring; index < view->count; index++) {
        const Movement own = movement_load(view, index);
        if (movement_is_close(&scan->job->model, &own, &ahead))
            return true;
        ahead = own;
    }
    return false;
}

// How many cars at each end of a part of a world may be near a close car of another part.
static int32_t end_cars(const ContactScan *scan) {
    return is_whole(scan) ? 0 : MIN(scan->block.count, CONTACT_PLACES + 1);
}

static inline bool passes_zone(const Job *job, const WorldView *view, int32_t index) {
    const uint32_t slot = (uint32_t)(view->first_slot + index * view->stride);
    const uint32_t from = view->truths[0][slot / TILE_LANES].mark[slot % TILE_LANES];
    const uint32_t to = view->truths[1][slot / TILE_LANES].mark[slot % TILE_LANES];
    return zones_hold_any(&job->zones, &job->model.route, view->outlines[0][slot].waypoint,
                          (int32_t)(to - from));
}

// A car whose state is not finite is left out; that fails the run by itself.
static void world_scan(ContactScan *scan, const WorldView *view, bool has_close) {
    const Job *job = scan->job;
    const int32_t ends = has_close ? view->count : end_cars(scan);
    for (int32_t index = 0; index < view->count; index++) {
        if (!job->zones.count && index == ends)
            index = MAX(index, view->count - ends);
        if (index == view->count)
            break;
        if (index >= ends && index < view->count - ends && !passes_zone(job, view, index))
            continue;
        const Movement car = movement_load(view, index);
        const float all = car.from.along + car.to.along + car.from.speed + car.to.speed +
                          car.from.outline.x + car.to.outline.x + car.from.outline.y +
                          car.to.outline.y;
        if (magnitude(all) < 1e8f)
            *movements_extend(&scan->movements, 1) = car;
    }
    if (!is_whole(scan))
        return;
    contacts_find(&scan->contacts, scan->movements.items, (int32_t)scan->movements.count);
    scan->movements.count = 0;
}

static bool truths_pull(const ContactScan *scan, int32_t tick, Block slots, Error *error) {
    const ShardData *data = &scan->shard->data;
    const size_t tiles = (size_t)(tiles_for(slots.first + slots.count) - slots.first / TILE_LANES);
    return shard_pull(scan->shard, shard_truths(data),
                      shard_ring_tile(data, shard_truths(data), tick, slots.first),
                      tiles * sizeof(BeaconTile), error);
}

static bool outlines_pull(const ContactScan *scan, Error *error) {
    return !may_stray(scan) || shard_pull_all(scan->shard, BUFFER_outlines, error);
}

// With zones every tick is pulled, so the one before is here already.
static bool states_pull(const ContactScan *scan, int32_t tick, bool any_close, Error *error) {
    const ShardData *data = &scan->shard->data;
    const Block all = {0, shard_first_ghost_slot(data->shape)};
    const Block ends[] = {{0, end_cars(scan)},
                          {scan->block.count - end_cars(scan), end_cars(scan)}};
    if (qf_on_network(&data->model)) // a part of a world is pulled at every tick, for its peers
        return !is_whole(scan) || shard_pull_all(scan->shard, BUFFER_presences, error);
    if (scan->job->zones.count)
        return truths_pull(scan, tick, all, error) &&
               shard_pull(scan->shard, BUFFER_outlines,
                          outlines_at(&data->model, &data->fleet, tick),
                          (size_t)all.count * sizeof(Outline), error);
    if (any_close)
        return truths_pull(scan, tick - 1, all, error) && truths_pull(scan, tick, all, error) &&
               outlines_pull(scan, error);
    return is_whole(scan) ||
           (truths_pull(scan, tick, ends[0], error) && truths_pull(scan, tick, ends[1], error));
}

// Sets `*any_close`, and if so pulls the cars' `close_ticks`.
static bool close_cars_pull(ContactScan *scan, bool *any_close, Error *error) {
    const uint32_t before = scan->close_count;
    if (!shard_pull_all(scan->shard, BUFFER_close_count, error))
        return false;
    scan->close_count = *scan->shard->data.fleet.close_count;
    *any_close = scan->close_count != before;
    return !*any_close || shard_pull_all(scan->shard, BUFFER_close_ticks, error);
}

// How a world is known to have a close car.
typedef enum { NONE_IS_CLOSE, AS_MARKED, BY_TEST } Closeness;

// The first worker of a world that is shared has all its cars, but the marks of only its own.
static void traffic_scan(ContactScan *scan, int32_t car, int32_t tick, bool is_marked) {
    const ShardData *data = &scan->shard->data;
    const int32_t world = car / data->model.vehicles;
    if (is_whole(scan) ? is_marked : scan->block.first % data->model.vehicles == 0)
        contacts_find_in_traffic(&scan->contacts, scan->block.first + car, tick,
                                 qf_presences_at(&data->model, &data->fleet, world, tick - 1),
                                 qf_presences_at(&data->model, &data->fleet, world, tick));
}

// A bit for each world of a group: whether at least two of its cars pass through zones in the tick
// that ends at the shard's `tick`. It reads whole tiles, which a scan of each world would not.
static uint32_t crowded_worlds(const ContactScan *scan, int32_t group, int32_t tick) {
    const int32_t vehicles = scan->job->model.vehicles;
    WorldView view = {.first_slot = group * vehicles * TILE_LANES, .stride = 1};
    view_set_tick(scan, &view, tick);
    uint32_t some = 0;
    uint32_t several = 0;
    for (int32_t position = 0; position < vehicles; position++) {
        uint32_t passing = 0;
        for (int lane = 0; lane < TILE_LANES; lane++)
            passing |= (uint32_t)passes_zone(scan->job, &view, position * TILE_LANES + lane)
                       << lane;
        several |= some & passing;
        some |= passing;
    }
    return several;
}

// Likewise, whether a car is marked as close.
static uint32_t marked_worlds(const ContactScan *scan, int32_t group) {
    const int32_t vehicles = scan->job->model.vehicles;
    const int32_t *ticks =
        scan->shard->data.fleet.close_ticks + (size_t)group * vehicles * TILE_LANES;
    uint32_t marked = 0;
    for (int32_t position = 0; position < vehicles; position++, ticks += TILE_LANES)
        for (int lane = 0; lane < TILE_LANES; lane++)
            marked |= (uint32_t)(ticks[lane] != 0) << lane;
    return marked;
}

static uint32_t wanted_worlds(const ContactScan *scan, int32_t group, int32_t tick,
                              Closeness closeness) {
    if (closeness == BY_TEST || group >= scan->shard->data.shape.layout.group_count)
        return UINT32_MAX;
    return (scan->job->zones.count ? crowded_worlds(scan, group, tick) : 0) |
           (closeness == AS_MARKED ? marked_worlds(scan, group) : 0);
}

// At the shard's `tick`; or for 0, the worlds that are marked, each at the tick of its mark.
static void worlds_scan(ContactScan *scan, int32_t tick, Closeness closeness) {
    uint32_t wanted = UINT32_MAX;
    for (int32_t car = 0, world = 0; car < scan->block.count;
         car += scan->job->model.vehicles, world++) {
        if (world % TILE_LANES == 0)
            wanted = wanted_worlds(scan, world / TILE_LANES, tick, closeness);
        if (!(wanted >> world % TILE_LANES & 1))
            continue;
        WorldView view = view_of(scan, world);
        const int32_t start = shard_start_tick(&scan->shard->data, view.first_slot);
        const int32_t marked = closeness == AS_MARKED ? close_tick(scan, &view) : 0;
        const int32_t own = tick ? tick - start : marked;
        if (own < 1 || start + own <= scan->finished_tick)
            continue;
        if (qf_on_network(&scan->job->model)) {
            traffic_scan(scan, car, own, marked);
            continue;
        }
        view_set_tick(scan, &view, start + own);
        world_scan(scan, &view, closeness == BY_TEST ? has_close_car(scan, &view) : marked);
    }
}

// Once the cars have sensed at `tick`.
static bool marks_scan(ContactScan *scan, int32_t tick, Error *error) {
    bool any_close = false;
    if (!close_cars_pull(scan, &any_close, error))
        return false;
    if (tick <= scan->finished_tick || (!any_close && !scan->job->zones.count && is_whole(scan)))
        return true;
    if (!states_pull(scan, tick, any_close, error))
        return false;
    worlds_scan(scan, tick, any_close ? AS_MARKED : NONE_IS_CLOSE);
    return true;
}

bool contact_scan_tick(ContactScan *scan, Error *error) {
    return marks_scan(scan, scan->shard->ticks_done - 1, error);
}

bool contact_scan_perceived(ContactScan *scan, Error *error) {
    return marks_scan(scan, scan->shard->ticks_done, error);
}

// Each world with a close car has stopped at a tick of its own. Their marks are then cleared, since
// a world that has finished the leap will not write them again.
static bool stopped_worlds_scan(ContactScan *scan, Error *error) {
    const ShardData *data = &scan->shard->data;
    if (!shard_pull_all(scan->shard, shard_truths(data), error) || !outlines_pull(scan, error) ||
        !shard_pull_all(scan->shard, BUFFER_presences, error))
        return false;
    worlds_scan(scan, 0, AS_MARKED);
    memset(data->fleet.close_ticks, 0, data->bytes[BUFFER_close_ticks]);
    return shard_push_all(scan->shard, BUFFER_close_ticks, error);
}

// The marks are those of the last tick alone, but the rings still hold every tick.
static bool platoons_leap(ContactScan *scan, int32_t tick, int32_t count, Error *error) {
    bool any_close = false;
    if (!shard_leap(scan->shard, tick, count, error) || !close_cars_pull(scan, &any_close, error))
        return false;
    for (int32_t sensed = MAX(tick, 1); any_close && sensed < tick + count; sensed++)
        worlds_scan(scan, sensed, BY_TEST);
    return true;
}

bool contact_scan_leap(ContactScan *scan, int32_t tick, int32_t count, Error *error) {
    if (scan->shard->data.shape.leaps_from_front)
        return platoons_leap(scan, tick, count, error);
    for (bool any_close = true; any_close;)
        if (!shard_leap(scan->shard, tick, count, error) ||
            !close_cars_pull(scan, &any_close, error) ||
            (any_close && !stopped_worlds_scan(scan, error)))
            return false;
    return true;
}

bool contact_scan_finish(ContactScan *scan, Error *error) {
    const int32_t tick = scan->shard->ticks_done;
    if (tick == scan->finished_tick || qf_on_network(&scan->job->model))
        return true;
    const bool is_marked = scan->shard->has_perceived && scan->shard->data.shape.is_resettable;
    if (!(is_marked ? marks_scan(scan, tick, error) : states_pull(scan, tick, true, error)))
        return false;
    if (!is_marked)
        worlds_scan(scan, tick, BY_TEST);
    scan->finished_tick = tick;
    return true;
}
