// Which slot holds which of a shard's cars.
//
// As far as they go, worlds are in groups of 32. A group has a tile for each position in the fleet,
// and each of its worlds a lane, so the cars that a tile hears and sees are the same lanes of
// another tile. The cars that are left over, or of a world that is shared, simply follow in order.
#pragma once

#include "agents/math/portable.h"

typedef struct {
    int32_t group_tiles, group_count;
} Layout;

// A car in a group takes under half the time, so half a group is worth filling up with spare
// worlds.
static inline Layout layout_for(int32_t cars, int32_t vehicles) {
    const int32_t worlds = cars / vehicles;
    const bool is_padded = worlds % TILE_LANES >= TILE_LANES / 2 && worlds > TILE_LANES;
    return (Layout){vehicles, worlds / TILE_LANES + is_padded};
}

// With the spare worlds that may fill the last group.
static inline int32_t layout_grouped_cars(Layout layout) {
    return layout.group_count * layout.group_tiles * TILE_LANES;
}

// From the slot of a car to that of the next in its world.
static inline int32_t layout_stride(Layout layout, int32_t car) {
    return car < layout_grouped_cars(layout) ? TILE_LANES : 1;
}

// Cars count from the shard's first.
static inline int32_t layout_slot(Layout layout, int32_t car) {
    if (layout_stride(layout, car) == 1)
        return car;
    const int32_t world = car / layout.group_tiles;
    const int32_t tile = world / TILE_LANES * layout.group_tiles + car % layout.group_tiles;
    return tile * TILE_LANES + world % TILE_LANES;
}

static inline int32_t layout_car(Layout layout, int32_t slot) {
    if (layout_stride(layout, slot) == 1)
        return slot;
    const int32_t tile = slot / TILE_LANES;
    const int32_t world = tile / layout.group_tiles * TILE_LANES + slot % TILE_LANES;
    return world * layout.group_tiles + tile % layout.group_tiles;
}

// In a shard of whole worlds, car c of one is in slot `first + c * stride`.
typedef struct {
    int32_t first, stride;
} WorldSlots;

static inline WorldSlots layout_world(Layout layout, int32_t world) {
    if (world / TILE_LANES >= layout.group_count)
        return (WorldSlots){world * layout.group_tiles, 1};
    return (WorldSlots){world / TILE_LANES * layout.group_tiles * TILE_LANES + world % TILE_LANES,
                        TILE_LANES};
}
