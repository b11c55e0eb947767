// Finds the outages and lies that can apply to a tile's links now, without visiting the others.
//
// A set of schedules is a bit for each: the outages, and then the lies. `schedule_links` has one
// set for each inbox, of those that may name its links. `schedule_times` has rows of a tick and the
// set that is in force from then on, ascending from tick 0.
#pragma once

#include "agents/stages/fleet.h"

INLINE int32_t qf_schedule_words(const RadioModel *radio) {
    return (radio->outage_count + radio->lie_count + 31) / 32;
}

typedef struct {
    GLOBAL const uint32_t *of_time, *of_links;
} qf_Schedules;

// Worlds that differ may be at any tick, so only their links rule a schedule out.
INLINE qf_Schedules qf_schedules_at(const Model *model, const Fleet *fleet, int32_t inbox,
                                    int32_t tick) {
    const int64_t words = qf_schedule_words(&model->radio);
    int32_t low = 0;
    for (int32_t high = model->radio.schedule_rows; high - low > 1;) {
        const int32_t middle = (low + high) / 2;
        if ((int32_t)fleet->schedule_times[middle * (words + 1)] <= tick)
            low = middle;
        else
            high = middle;
    }
    GLOBAL const uint32_t *of_links = fleet->schedule_links + inbox * words;
    const qf_Schedules schedules = {
        model->worlds_differ ? of_links : fleet->schedule_times + low * (words + 1) + 1, of_links};
    return schedules;
}

// The first that is in both sets, from `index` up to `end`; or else `end` or more.
INLINE int32_t qf_schedules_next(qf_Schedules schedules, int32_t index, int32_t end) {
    while (index < end) {
        const uint32_t rest =
            (schedules.of_time[index / 32] & schedules.of_links[index / 32]) >> index % 32;
        if (rest & 1)
            break;
        index += rest ? 1 : 32 - index % 32;
    }
    return index;
}
