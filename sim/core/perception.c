#include "sim/core/perception.h"

#include <string.h>

#include "base/memory.h"

// What perceiving changes and a tally reads: these bytes of each element of a buffer.
typedef struct {
    Buffer buffer;
    size_t element, first, end;
} ScoredPart;

static const ScoredPart parts[] = {
    {BUFFER_scores, sizeof(ScoreTile), 0, offsetof(ScoreTile, fallback_steps)},
    {BUFFER_estimates, sizeof(EstimateTile), offsetof(EstimateTile, squared_error),
     offsetof(EstimateTile, squared_fix_error)},
    {BUFFER_inboxes, sizeof(InboxTile), offsetof(InboxTile, delivered),
     offsetof(InboxTile, beacon)},
    {BUFFER_channels, sizeof(ChannelTile), 0, offsetof(ChannelTile, arriving_tick)},
    {BUFFER_journeys, sizeof(QfJourney), 0, sizeof(QfJourney)},
};

_Static_assert(sizeof(ChannelTile) <= sizeof(ScoreTile), "parts_keep has room for any part");

size_t perception_kept_bytes(const ShardData *data) {
    size_t size = 0;
    for (const ScoredPart *part = parts; part < parts + COUNT_OF(parts); part++)
        size += data->bytes[part->buffer] / part->element * (part->end - part->first);
    return size;
}

static void parts_keep(Simulation *simulation, bool swaps) {
    const ShardData *data = &simulation->shard.data;
    char *kept = simulation->unperceived;
    for (const ScoredPart *part = parts; part < parts + COUNT_OF(parts); part++) {
        char *buffer = shard_data_buffer(data, part->buffer);
        const size_t size = part->end - part->first;
        for (size_t at = part->first; at < data->bytes[part->buffer]; at += part->element) {
            char was[sizeof(ScoreTile)];
            if (swaps)
                memcpy(was, kept, size);
            kept = mempcpy(kept, buffer + at, size);
            if (swaps)
                memcpy(buffer + at, was, size);
        }
    }
}

void perception_swap(Simulation *simulation) {
    parts_keep(simulation, true);
}

static bool parts_copy(Shard *shard, ShardCopy *copy, Error *error) {
    for (const ScoredPart *part = parts; part < parts + COUNT_OF(parts); part++)
        if (!copy(shard, part->buffer, shard_data_buffer(&shard->data, part->buffer),
                  shard->data.bytes[part->buffer], error))
            return false;
    return true;
}

bool perception_run(Simulation *simulation, Error *error) {
    static const Buffer seen[] = {BUFFER_cars, BUFFER_courses, BUFFER_neighbours, BUFFER_strays};
    Shard *shard = &simulation->shard;
    if (shard->has_perceived)
        return true;
    if (!simulation->unperceived)
        simulation->unperceived = memory_allocate(1, perception_kept_bytes(&shard->data));
    if (!parts_copy(shard, shard_pull, error))
        return false;
    parts_keep(simulation, false);
    bool ok = shard_perceive(shard, (Moment){shard->ticks_done, 0}, error) &&
              parts_copy(shard, shard_pull, error);
    for (size_t i = 0; ok && i < COUNT_OF(seen); i++)
        ok = shard_pull_all(shard, seen[i], error);
    return ok;
}

bool perception_results(Simulation *simulation, FleetTotals *totals, Error *error) {
    if (!simulation->shard.has_perceived)
        return simulation_results(simulation, totals, error);
    perception_swap(simulation);
    const bool ok = parts_copy(&simulation->shard, shard_push, error) &&
                    simulation_results(simulation, totals, error);
    perception_swap(simulation);
    return parts_copy(&simulation->shard, shard_push, error) && ok;
}
