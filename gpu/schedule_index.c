#include "gpu/schedule_index.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"

// A lie stays in force while the last beacon that it covers may be waiting out its jitter.
static Schedule schedule_of(const RadioModel *radio, const Schedule *outages, const Lie *lies,
                            int32_t index) {
    if (index < radio->outage_count)
        return outages[index];
    Schedule when = lies[index - radio->outage_count].when;
    when.end_tick += MIN(radio->jitter_ticks - 1, INT32_MAX - when.end_tick);
    return when;
}

static int tick_compare(const void *a, const void *b) {
    return *(const int32_t *)a - *(const int32_t *)b;
}

// Tick 0, and each at which a schedule begins or ends, ascending, for the caller to free.
static int32_t *changes_list(const RadioModel *radio, const Schedule *outages, const Lie *lies,
                             int32_t *count) {
    const int32_t schedules = radio->outage_count + radio->lie_count;
    int32_t *ticks = memory_allocate(2 * (size_t)schedules + 1, sizeof *ticks);
    for (int32_t i = 0; i < schedules; i++) {
        ticks[1 + i] = schedule_of(radio, outages, lies, i).first_tick;
        ticks[1 + schedules + i] = schedule_of(radio, outages, lies, i).end_tick;
    }
    qsort(ticks, 2 * (size_t)schedules + 1, sizeof *ticks, tick_compare);
    *count = schedules > 0;
    for (int32_t i = 1; i <= 2 * schedules; i++)
        if (ticks[i] != ticks[*count - 1])
            ticks[(*count)++] = ticks[i];
    return ticks;
}

int32_t schedule_index_rows(const RadioModel *radio, const Schedule *outages, const Lie *lies) {
    int32_t count = 0;
    free(changes_list(radio, outages, lies, &count));
    return count;
}

static void times_fill(const RadioModel *radio, Fleet fleet) {
    int32_t rows = 0;
    int32_t *ticks = changes_list(radio, fleet.outages, fleet.lies, &rows);
    for (int32_t row = 0; row < rows; row++) {
        uint32_t *words = fleet.schedule_times + (size_t)row * (qf_schedule_words(radio) + 1);
        *words++ = (uint32_t)ticks[row];
        for (int32_t i = 0; i < radio->outage_count + radio->lie_count; i++) {
            const Schedule when = schedule_of(radio, fleet.outages, fleet.lies, i);
            words[i / 32] |= (uint32_t)(when.first_tick <= ticks[row] && ticks[row] < when.end_tick)
                             << i % 32;
        }
    }
    free(ticks);
}

// The least and the greatest of some cars' positions.
typedef struct {
    int32_t least, most;
} Extent;

static Extent extent_of(const uint32_t positions[TILE_LANES], const InboxTile *inbox) {
    Extent extent = {INT32_MAX, -1};
    for (int lane = 0; lane < TILE_LANES; lane++)
        if (inbox->slot[lane] != NO_SLOT)
            extent = (Extent){MIN(extent.least, (int32_t)positions[lane]),
                              MAX(extent.most, (int32_t)positions[lane])};
    return extent;
}

static bool extent_holds(Extent extent, int32_t car) {
    return car == ANY_CAR || (extent.least <= car && car <= extent.most);
}

// On a network any link may come to have any sender.
static void inbox_fill(const Model *model, Fleet fleet, int32_t tile, int32_t inbox) {
    const RadioModel *radio = &model->radio;
    const Extent senders = extent_of(fleet.inboxes[inbox].sender, &fleet.inboxes[inbox]);
    const Extent receivers = extent_of(fleet.cars[tile].identity.position, &fleet.inboxes[inbox]);
    uint32_t *words = fleet.schedule_links + (size_t)inbox * qf_schedule_words(radio);
    for (int32_t i = 0; i < radio->outage_count + radio->lie_count; i++) {
        const Schedule when = schedule_of(radio, fleet.outages, fleet.lies, i);
        if (qf_on_network(model) ||
            (extent_holds(senders, when.from) && extent_holds(receivers, when.to)))
            words[i / 32] |= 1U << i % 32;
    }
}

void schedule_index_fill(const ShardData *data) {
    const RadioModel *radio = &data->model.radio;
    if (!radio->schedule_rows)
        return;
    times_fill(radio, data->fleet);
    for (int32_t tile = 0; tile < shard_tiles(data->shape); tile++) {
        const TilePlan plan = data->fleet.plans[tile];
        for (int32_t link = 0; link < plan.link_count; link++)
            inbox_fill(&data->model, data->fleet, tile, plan.first_inbox + link);
    }
}
