// Copies the beacons of the cars that a tile hears or sees into a tile of their own, in the
// cheapest way that their slots allow.
#pragma once

#include "agents/models/radio.h"
#include "agents/stages/fleet.h"

// Indexed from the caller's first lane, so on a GPU it is a few registers.
typedef BeaconTile QF_VECTOR_ALIGNED QfFetched;

INLINE Beacon qf_fetched_load(const QfFetched *fetched, Tile tile, int lane) {
    Beacon beacon;
#define QF_FETCHED_LOAD(type, field) beacon.field = fetched->field[lane - tile.first_lane];
    BEACON_FIELDS(QF_FETCHED_LOAD)
    return beacon;
}

INLINE void qf_fetched_store(QfFetched *fetched, Tile tile, int lane, Beacon beacon) {
#define QF_FETCHED_STORE(type, field) fetched->field[lane - tile.first_lane] = beacon.field;
    BEACON_FIELDS(QF_FETCHED_STORE)
}

enum { QF_BEACON_TILE_WORDS = sizeof(BeaconTile) / sizeof(uint32_t) };

// The beacon whose first field is that many words into some tiles.
INLINE Beacon qf_beacon_at(GLOBAL const BeaconTile *tiles, int32_t word) {
    Beacon beacon;
#define QF_BEACON_WORD(type, field)                                                                \
    beacon.field = ((GLOBAL const type *)tiles)[word];                                             \
    word += TILE_LANES;
    BEACON_FIELDS(QF_BEACON_WORD)
    return beacon;
}

// From one tick's `tiles`. `where` is as a TilePlan's ahead_slots, and an absent slot reads the
// car's own. Returns `fetched`, or the tile that already is what that would be.
INLINE const QfFetched *qf_beacons_fetch(QfFetched *fetched, GLOBAL const BeaconTile *tiles,
                                         int32_t where, GLOBAL const int32_t *slots, Tile tile) {
#ifndef __OPENCL_VERSION__ // where that is in another address space
    if (where >= 0 && where % TILE_LANES == 0 && tile.first_lane == 0)
        return tiles + where / TILE_LANES;
#endif
    if (where == SCATTERED) {
        FOR_EACH_LANE (lane, tile) {
            const uint32_t slot = (uint32_t)slot_or_own(slots[lane], tile, lane);
            const uint32_t word = slot / TILE_LANES * QF_BEACON_TILE_WORDS + slot % TILE_LANES;
            qf_fetched_store(fetched, tile, lane, qf_beacon_at(tiles, (int32_t)word));
        }
        return fetched;
    }
    const uint32_t first = (uint32_t)(where == QF_IN_ONE_SLOT ? slots[0] : where);
    const int32_t shift = (int32_t)(first % TILE_LANES);
    GLOBAL const BeaconTile *from = tiles + first / TILE_LANES;
    if (where == QF_IN_ONE_SLOT) {
        const Beacon beacon = beacon_load(from, shift);
        FOR_EACH_LANE (lane, tile) {
            qf_fetched_store(fetched, tile, lane, beacon);
        }
    } else if (shift) {
        FOR_EACH_LANE (lane, tile) {
            const Beacon early = qf_beacon_at(from, shift + lane);
            const Beacon late =
                qf_beacon_at(from, QF_BEACON_TILE_WORDS - TILE_LANES + shift + lane);
            qf_fetched_store(fetched, tile, lane,
                             beacon_choose(mask_of(shift + lane < TILE_LANES), early, late));
        }
    } else {
        FOR_EACH_LANE (lane, tile) {
            qf_fetched_store(fetched, tile, lane, beacon_load(from, lane));
        }
    }
    return fetched;
}
