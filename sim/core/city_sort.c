// Puts a city's cars in the order of their lanes, so that those that read each other share the
// cache. No result depends on a slot.

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "sim/core/city_fleet.h"

// The cars on the road by lane, then the rest, and then the free slots.
static int32_t key_of(const QfCityCar *car, int32_t lanes) {
    return car->flags & QF_CAR_IS_ON_ROAD ? car->lane : lanes + !car->flags;
}

// Moves the element at `sources[i]` to i, a cycle at a time.
static void elements_permute(void *array, size_t size, const int32_t *sources, int32_t count) {
    char *elements = array;
    char *held = memory_allocate(1, size);
    bool *is_placed = memory_allocate((size_t)count, sizeof *is_placed);
    for (int32_t first = 0; first < count && size; first++) {
        if (is_placed[first] || sources[first] == first)
            continue;
        memcpy(held, elements + first * size, size);
        int32_t at = first;
        for (int32_t ahead = sources[sources[at]]; sources[at] != first;
             at = sources[at], ahead = sources[ahead]) {
            __builtin_prefetch(elements + ahead * size);
            memcpy(elements + at * size, elements + sources[at] * size, size);
            is_placed[at] = true;
        }
        memcpy(elements + at * size, held, size);
        is_placed[at] = true;
    }
    free(held);
    free(is_placed);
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
    for (int32_t slot = 0; slot < count; slot++)
        sources[starts[key_of(&cars[slot], lanes)]++] = slot;
    elements_permute(data->fleet.city_cars, sizeof(QfCityCar), sources, count);
    elements_permute(data->fleet.city_journeys, sizeof(QfCityJourney), sources, count);
    elements_permute(data->fleet.equipment,
                     (size_t)data->model.city.equipment_words * sizeof(uint64_t), sources, count);
    free(starts);
    lists_clear(fleet);
}
