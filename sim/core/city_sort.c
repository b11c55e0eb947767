// Puts a city's cars in the order of their lanes, so that those that read each other share the
// cache. No result depends on a slot.

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "sim/core/city_fleet.h"

// By lane, which for a car that waits is its first. Then those that have arrived, and free slots.
static int32_t key_of(const QfCityCar *car, int32_t lanes) {
    return car->flags & (QF_CAR_IS_ON_ROAD | QF_CAR_WAITS) ? car->lane : lanes + !car->flags;
}

// The slots that change, a cycle after another, with QF_NONE after each. A slot is to get the car
// of the next, and a cycle's last that of its first. It uses up `sources`.
static int32_t cycles_list(int32_t *sources, int32_t count, int32_t *cycles) {
    int32_t listed = 0;
    for (int32_t first = 0; first < count; first++) {
        if (sources[first] == first)
            continue;
        for (int32_t at = first; sources[at] != at;) {
            const int32_t next = sources[at];
            cycles[listed++] = sources[at] = at;
            at = next;
        }
        cycles[listed++] = QF_NONE;
    }
    return listed;
}

static void elements_permute(void *array, size_t size, const int32_t *cycles, int32_t listed) {
    enum { AHEAD = 12, LINE = 64 };
    char *elements = array;
    char *held = memory_allocate(1, size);
    for (int32_t i = 0; i < listed && size; i += 2) {
        memcpy(held, elements + cycles[i] * size, size);
        for (; cycles[i + 1] != QF_NONE; i++) {
            for (size_t line = 0; line < size && i + AHEAD < listed; line += LINE)
                __builtin_prefetch(elements + MAX(cycles[i + AHEAD], 0) * size + line);
            memcpy(elements + cycles[i] * size, elements + cycles[i + 1] * size, size);
        }
        memcpy(elements + cycles[i] * size, held, size);
    }
    free(held);
}

// Every list is emptied, and the kernel then shows each car anew.
static void lists_clear(CityFleet *fleet) {
    const ShardData *data = &fleet->shard->data;
    const QfCityModel *sizes = &data->model.city;
    for (int32_t lane = 0; lane <= sizes->lane_count; lane++)
        data->fleet.lane_lists[lane] =
            (QfLaneList){.newcomer = QF_NONE, .signal_tick = QF_NONE, .tail_tick = QF_NONE};
    for (int32_t i = 0; i < 2 * sizes->junction_count; i++)
        data->fleet.first_visits[i] = QF_NONE;
    data->fleet.changed_lanes[0] = 0;
    for (QfCityCar *car = data->fleet.city_cars; car < data->fleet.city_cars + fleet->used; car++) {
        car->flags |= car->flags & QF_CAR_IS_ON_ROAD ? QF_CAR_IS_NEW : 0;
        car->listed = QF_NONE;
    }
    fleet->has_new = true;
    fleet->is_pushed = false;
}

void city_slots_sort(CityFleet *fleet) {
    const ShardData *data = &fleet->shard->data;
    const QfCityCar *cars = data->fleet.city_cars;
    const int32_t lanes = data->model.city.lane_count;
    const int32_t count = fleet->used;
    int32_t *starts = memory_allocate((size_t)lanes + 3, sizeof *starts);
    int32_t *sources = fleet->shared_slots; // which is filled anew after this
    for (int32_t slot = 0; slot < count; slot++)
        starts[key_of(&cars[slot], lanes) + 1]++;
    for (int32_t key = 1; key < lanes + 2; key++)
        starts[key] += starts[key - 1];
    fleet->used = starts[lanes + 1];
    fleet->unsorted = 0;
    for (int32_t slot = 0; slot < count; slot++)
        sources[starts[key_of(&cars[slot], lanes)]++] = slot;
    int32_t *cycles = memory_allocate((size_t)count + (size_t)count / 2, sizeof *cycles);
    const int32_t listed = cycles_list(sources, count, cycles);
    elements_permute(data->fleet.city_cars, sizeof(QfCityCar), cycles, listed);
    elements_permute(data->fleet.city_journeys, sizeof(QfCityJourney), cycles, listed);
    elements_permute(data->fleet.equipment,
                     (size_t)data->model.city.equipment_words * sizeof(uint64_t), cycles, listed);
    free(cycles);
    free(starts);
    lists_clear(fleet);
}
