#include "gpu/shard_data.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define BUFFER_NAME(type, name) #name,
const char *const buffer_names[BUFFER_COUNT] = {FLEET_BUFFERS(BUFFER_NAME)};

size_t shard_data_sizes(const Model *model, ShardShape shape, size_t bytes[BUFFER_COUNT]) {
    const size_t tiles = (size_t)tiles_for(shape.cars);
    const size_t counts[BUFFER_COUNT] = {
        [BUFFER_waypoints] = (size_t)model->route.waypoint_count,
        [BUFFER_knots] = (size_t)model->leader.knot_count,
        [BUFFER_cars] = tiles,
        [BUFFER_scores] = tiles,
        [BUFFER_inbox_starts] = tiles + 1,
        // A spare, so that even a last tile with no links has a first one to read.
        [BUFFER_inboxes] = (size_t)shape.inbox_tiles + 1,
        [BUFFER_signals] = (size_t)shard_slot_count(shape) * (size_t)model->radio.history_ticks,
        // OpenCL has no empty buffers.
        [BUFFER_recorded] = shape.recorded_cars ? (size_t)tiles_for(shape.recorded_cars) : 1,
    };
    size_t total = 0;
#define BUFFER_SIZE(type, name)                                                                    \
    total += bytes[BUFFER_##name] = counts[BUFFER_##name] * sizeof(type);
    FLEET_BUFFERS(BUFFER_SIZE)
    return total;
}

// Page-aligned, so that a CPU device can work in place; touched, so that no tick takes the faults.
static void *pages_allocate(size_t bytes) {
    void *pages = NULL;
    return posix_memalign(&pages, 4096, bytes) == 0 ? memset(pages, 0, bytes) : NULL;
}

bool shard_data_allocate(ShardData *data, const Model *model, ShardShape shape, Error *error) {
    *data = (ShardData){.model = *model, .shape = shape};
    const size_t total = shard_data_sizes(model, shape, data->bytes);
    bool ok = true;
#define BUFFER_ALLOCATE(type, name)                                                                \
    data->fleet.name = ok ? pages_allocate(data->bytes[BUFFER_##name]) : NULL;                     \
    ok = data->fleet.name != NULL;
    FLEET_BUFFERS(BUFFER_ALLOCATE)
    if (!ok) {
        shard_data_free(data);
        return FAIL(error, STATUS_FAILED, "cannot allocate %s for %d cars",
                    text_bytes((double)total).text, shape.cars);
    }
    for (int64_t link = 0; link < shape.inbox_tiles; link++)
        for (int lane = 0; lane < TILE_LANES; lane++)
            data->fleet.inboxes[link].slot[lane] = NO_SLOT;
    return true;
}

void shard_data_free(ShardData *data) {
    for (Buffer buffer = 0; buffer < BUFFER_COUNT; buffer++)
        free(shard_data_buffer(data, buffer));
    data->fleet = (Fleet){0};
}

void *shard_data_buffer(const ShardData *data, Buffer buffer) {
#define BUFFER_ADDRESS(type, name) data->fleet.name,
    void *const addresses[] = {FLEET_BUFFERS(BUFFER_ADDRESS)};
    return addresses[buffer];
}

Signal *shard_data_signals(const ShardData *data, int32_t tick) {
    return data->fleet.signals + signals_start(&data->model, shard_slot_count(data->shape), tick);
}

void shard_data_place_car(ShardData *data, int32_t car, Identity identity, Place place, Body body) {
    CarTile *tile = &data->fleet.cars[car / TILE_LANES];
    const int lane = car % TILE_LANES;
    identity_store(&tile->identity, lane, identity);
    place_store(&tile->place, lane, place);
    body_store(&tile->body, lane, body);
    score_store(&data->fleet.scores[car / TILE_LANES], lane,
                (Score){.broken_tick = STILL_FINITE, .min_gap = INFINITY});
    shard_data_signals(data, 0)[car] = signal_of(place, body, (Command){0});
}

void shard_data_link_car(ShardData *data, int32_t car, int32_t link, uint32_t sender, int32_t slot,
                         Beacon beacon) {
    InboxTile *inbox = &data->fleet.inboxes[data->fleet.inbox_starts[car / TILE_LANES] + link];
    const int lane = car % TILE_LANES;
    inbox->sender[lane] = sender;
    inbox->slot[lane] = slot;
    beacon_store(&inbox->beacon, lane, beacon);
}
