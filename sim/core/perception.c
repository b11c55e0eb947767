#include "sim/core/perception.h"

#include <string.h>

#include "base/memory.h"

// What perceiving changes and a tally reads: columns of some tiles, with `width` bytes for each
// lane.
typedef struct {
    Buffer buffer;
    size_t tile_bytes, first, end, width;
} ScoredPart;

#define COLUMNS(buffer, Tile, first, end, width)                                                   \
    { BUFFER_##buffer, sizeof(Tile), offsetof(Tile, first), offsetof(Tile, end), width }
static const ScoredPart parts[] = {
    COLUMNS(scores, ScoreTile, state, ticks_behind, 4),
    COLUMNS(scores, ScoreTile, ticks_behind, peak_age_steps, 8),
    COLUMNS(scores, ScoreTile, peak_age_steps, stale_steps, 4),
    COLUMNS(scores, ScoreTile, stale_steps, fallback_steps, 8),
    COLUMNS(estimates, EstimateTile, squared_error, squared_fix_error, 4),
    COLUMNS(inboxes, InboxTile, delivered, beacon, 4),
    COLUMNS(channels, ChannelTile, link, arriving_tick, 4),
    {BUFFER_journeys, TILE_LANES * sizeof(QfJourney), 0, TILE_LANES * sizeof(QfJourney),
     sizeof(QfJourney)},
};

static size_t part_bytes(const ShardData *data, const ScoredPart *part) {
    return data->bytes[part->buffer] / part->tile_bytes * (part->end - part->first);
}

size_t perception_kept_bytes(const ShardData *data) {
    size_t size = 0;
    for (const ScoredPart *part = parts; part < parts + COUNT_OF(parts); part++)
        size += part_bytes(data, part);
    return size;
}

typedef void PartAction(const ScoredPart *part, char *live, char *kept, int lane);

static void part_keep(const ScoredPart *part, char *live, char *kept, int lane) {
    memcpy(kept, live, part->end - part->first);
}

static void lane_keep(const ScoredPart *part, char *live, char *kept, int lane) {
    for (size_t at = lane * part->width; at < part->end - part->first;
         at += TILE_LANES * part->width)
        memcpy(kept + at, live + at, part->width);
}

static void part_swap(const ScoredPart *part, char *live, char *kept, int lane) {
    for (size_t at = 0; at < part->end - part->first; at++) {
        const char was = kept[at];
        kept[at] = live[at];
        live[at] = was;
    }
}

// For the parts of a tile of cars, and of their links.
INLINE void tile_visit(const Simulation *simulation, int32_t tile, int lane, PartAction *act) {
    const ShardData *data = &simulation->shard.data;
    const TilePlan plan = data->fleet.plans[tile];
    char *kept = simulation->unperceived;
    UNROLLED for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const ScoredPart *part = &parts[i];
        const bool is_link = part->buffer == BUFFER_inboxes || part->buffer == BUFFER_channels;
        const size_t first = (size_t)(is_link ? plan.first_inbox : tile);
        const size_t count = !data->bytes[part->buffer] ? 0 : is_link ? (size_t)plan.link_count : 1;
        for (size_t at = first; at < first + count; at++)
            act(part,
                (char *)shard_data_buffer(data, part->buffer) + at * part->tile_bytes + part->first,
                kept + at * (part->end - part->first), lane);
        kept += part_bytes(data, part);
    }
}

static void tile_keep(void *simulation, int32_t tile) {
    tile_visit(simulation, tile, 0, part_keep);
}

static void scores_swap(const Simulation *simulation) {
    for (int32_t tile = 0; tile < shard_tiles(simulation->shard.data.shape); tile++)
        tile_visit(simulation, tile, 0, part_swap);
}

void perception_catch_up(Simulation *simulation, int32_t slot) {
    tile_visit(simulation, slot / TILE_LANES, slot % TILE_LANES, lane_keep);
    shard_data_perceive_car(&simulation->shard.data, slot, simulation->shard.ticks_done);
}

static bool parts_copy(Shard *shard, ShardCopy *copy, Error *error) {
    for (const ScoredPart *part = parts; part < parts + COUNT_OF(parts); part++)
        if ((part == parts || part->buffer != part[-1].buffer) &&
            !copy(shard, part->buffer, shard_data_buffer(&shard->data, part->buffer),
                  shard->data.bytes[part->buffer], error))
            return false;
    return true;
}

bool perception_run(Simulation *simulation, Error *error) {
    static const Buffer seen[] = {BUFFER_cars, BUFFER_courses, BUFFER_neighbours, BUFFER_strays,
                                  BUFFER_stray_tiles};
    Shard *shard = &simulation->shard;
    if (shard->has_perceived)
        return true;
    if (!simulation->unperceived)
        simulation->unperceived = memory_allocate(1, perception_kept_bytes(&shard->data));
    if (!parts_copy(shard, shard_pull, error))
        return false;
    for (int32_t tile = 0; tile < shard_tiles(shard->data.shape); tile++)
        tile_keep(simulation, tile);
    bool ok = shard_perceive(shard, (Moment){shard->ticks_done, 0}, error) &&
              parts_copy(shard, shard_pull, error);
    for (size_t i = 0; ok && i < COUNT_OF(seen); i++)
        ok = shard_pull_all(shard, seen[i], error);
    return ok;
}

bool perception_step(Simulation *simulation, int32_t ticks, Error *error) {
    if (ticks != 1 || !shard_can_perceive_ahead(&simulation->shard))
        return simulation_step(simulation, ticks, error);
    if (!contact_scan_perceived(&simulation->scan, error))
        return false;
    shard_advance_and_perceive(&simulation->shard, (TileVisitor){tile_keep, simulation});
    return true;
}

bool perception_results(Simulation *simulation, FleetTotals *totals, Error *error) {
    if (!simulation->shard.has_perceived)
        return simulation_results(simulation, totals, error);
    scores_swap(simulation);
    const bool ok = parts_copy(&simulation->shard, shard_push, error) &&
                    simulation_results(simulation, totals, error);
    scores_swap(simulation);
    return parts_copy(&simulation->shard, shard_push, error) && ok;
}
