// The host's copy of a shard's arrays: their sizes, and the layout of cars and links within them.
#pragma once

#include <stddef.h>

#include "agents/models/city.h"
#include "agents/stages/launch.h"
#include "base/error.h"
#include "gpu/layout.h"

#define BUFFER_ENUMERATOR(type, name) BUFFER_##name,
typedef enum { FLEET_BUFFERS(BUFFER_ENUMERATOR) BUFFER_COUNT } Buffer;

extern const char *const buffer_names[BUFFER_COUNT];

typedef struct {
    int32_t cars;
    Layout layout;
    int32_t replayed;    // its first so many cars
    int32_t ghosts;      // cars of other shards whose beacons are needed here
    int64_t inbox_tiles; // for each tile, the most links of one of its cars, and at least 1
    bool is_resettable;  // so each car has room for an episode, a model and parts of its own
    // Whole platoons, in no group, whose cars depend only on their leader and the few just ahead.
    bool leaps_from_front;
} ShardShape;

enum { PLATOON_LEAP_TICKS = 16 };

typedef struct {
    Model model;
    ShardShape shape;
    Fleet fleet;
    size_t bytes[BUFFER_COUNT];
} ShardData;

static inline int32_t tiles_for(int32_t cars) {
    return (cars + TILE_LANES - 1) / TILE_LANES;
}

static inline int32_t shard_tiles(ShardShape shape) {
    const int32_t grouped = layout_grouped_cars(shape.layout);
    return tiles_for(shape.cars > grouped ? shape.cars : grouped);
}

static inline int32_t shard_spans(ShardShape shape) {
    return (shard_tiles(shape) + QF_SPAN_TILES - 1) / QF_SPAN_TILES;
}

// With a part of one as one.
static inline int32_t shard_worlds(const Model *model, ShardShape shape) {
    return (shape.cars + model->vehicles - 1) / model->vehicles;
}

// The ghosts' slots follow the last whole tile.
static inline int32_t shard_first_ghost_slot(ShardShape shape) {
    return shard_tiles(shape) * TILE_LANES;
}

static inline int32_t shard_slot_tiles(ShardShape shape) {
    return shard_tiles(shape) + tiles_for(shape.ghosts);
}

// By which a car on a route finds any other of its world.
static inline bool shard_has_world_slots(const Model *model) {
    return !qf_on_network(model) && model_uses(model, QF_FEATURE_STRAYS | QF_FEATURE_LIDAR);
}

// Fills in each buffer's size and returns their sum.
size_t shard_data_sizes(const Model *model, ShardShape shape, size_t bytes[BUFFER_COUNT]);

bool shard_data_allocate(ShardData *data, const Model *model, ShardShape shape, Error *error);
void shard_data_free(ShardData *data);

void *shard_data_buffer(const ShardData *data, Buffer buffer);

// `table` may be NULL if the buffer is empty.
void shard_data_fill(const ShardData *data, Buffer buffer, const void *table);

// The ring of cars' true states. Without noise that is the beacons.
static inline Buffer shard_truths(const ShardData *data) {
    return model_uses(&data->model, FEATURE_NOISE) ? BUFFER_truths : BUFFER_beacons;
}

// The tile that holds a slot at one tick, in that ring or in the beacons'.
static inline BeaconTile *shard_ring_tile(const ShardData *data, Buffer ring, int32_t tick,
                                          int32_t slot) {
    return (ring == BUFFER_truths ? data->fleet.truths : data->fleet.beacons) +
           ring_start(&data->model, &data->fleet, tick) + slot / TILE_LANES;
}

static inline int32_t shard_start_tick(const ShardData *data, int32_t slot) {
    return qf_episodes_of(&data->model, &data->fleet, slot / TILE_LANES)
        ->start_tick[slot % TILE_LANES];
}

// Puts all that a car has changed back as it was allocated. Its links must then be set again.
void shard_data_clear_car(ShardData *data, int32_t slot);

// Sets a lane's state as its episode starts, which the car knows exactly. The spare lanes of the
// last tile need a valid car too.
void shard_data_place_car(ShardData *data, int32_t slot, QfEpisode episode, Identity identity,
                          Place place, Body body);

// Of these, a shard whose cars cannot differ keeps only those of its first tile, or none.
void shard_data_equip_car(ShardData *data, int32_t slot, const CarModel *model,
                          const QfParts *parts);

// The PERCEPTION stages of a tick's first step, for one car, on the host.
void shard_data_perceive_car(const ShardData *data, int32_t slot, int32_t tick);

// Sets link number `link` of a car, whose inbox starts with `beacon`.
void shard_data_link_car(ShardData *data, int32_t slot, int32_t link, uint32_t sender,
                         int32_t sender_slot, Beacon beacon);

// Whether all groups read the models and parts of the first, which then stay in the cache.
void shard_data_share_models(ShardData *data, bool shares);

// Finds, once all the cars and links are set, where whole tiles can be read at once.
void shard_data_align(ShardData *data);
