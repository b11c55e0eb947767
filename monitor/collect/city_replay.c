#include "monitor/collect/city_replay.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

_Static_assert(sizeof(CityFrame) == 40 && sizeof(CityFrameCar) == 12, "as in viewer/city_data.js");

void city_frame_add_car(CityFrame *frame, CityFrameCar car, int32_t most_cars) {
    CityFrameCar *cars = city_frame_cars(frame);
    while (frame->car_count == most_cars && city_frame_keeps(frame, car.id)) {
        frame->thinning++;
        frame->car_count = 0;
        for (int32_t i = 0; i < most_cars; i++)
            if (city_frame_keeps(frame, cars[i].id))
                cars[frame->car_count++] = cars[i];
    }
    if (city_frame_keeps(frame, car.id))
        cars[frame->car_count++] = car;
}

// Each buffer's frame of that tick, looking on from `places`. False if one has none.
static bool parts_find(const ReplayBuffer *buffers, size_t count, int32_t tick, int32_t *places,
                       const CityFrame **parts) {
    for (size_t i = 0; i < count; i++) {
        for (parts[i] = NULL; places[i] < buffers[i].count; places[i]++) {
            parts[i] = replay_buffer_frame(&buffers[i], places[i]);
            if (parts[i]->tick >= tick)
                break;
        }
        if (!parts[i] || parts[i]->tick != tick)
            return false;
    }
    return true;
}

static void parts_join(CityFrame *whole, const CityFrame **parts, size_t count, int32_t most_cars) {
    *whole = (CityFrame){.tick = parts[0]->tick};
    for (size_t i = 0; i < count; i++) {
        memcpy(whole->roads + whole->road_count, parts[i]->roads,
               (size_t)parts[i]->road_count * sizeof(uint16_t));
        whole->road_count += parts[i]->road_count;
        whole->thinning = MAX(whole->thinning, parts[i]->thinning);
        whole->driving += parts[i]->driving;
        whole->standing += parts[i]->standing;
        whole->speeds += parts[i]->speeds;
    }
    for (size_t i = 0; i < count; i++)
        for (int32_t car = 0; car < parts[i]->car_count; car++)
            city_frame_add_car(whole, city_frame_cars(parts[i])[car], most_cars);
    whole->bytes = city_frame_bytes(whole->road_count, whole->car_count);
}

json_t *city_replay_to_json(const ReplayBuffer *buffers, size_t count) {
    const ReplayShape shape = buffers->shape;
    int32_t *places = memory_allocate(count, sizeof *places);
    const CityFrame **parts = memory_allocate(count, sizeof(CityFrame *));
    char *frames = memory_allocate((size_t)buffers->count, (size_t)shape.frame_bytes);
    CityFrame *whole = memory_allocate(1, (size_t)shape.frame_bytes);
    char *end = frames;
    for (int32_t index = 0; index < buffers->count; index++) {
        const CityFrame *first = replay_buffer_frame(buffers, index);
        if (!parts_find(buffers, count, first->tick, places, parts))
            continue;
        parts_join(whole, parts, count, shape.cars);
        end = mempcpy(end, whole, (size_t)whole->bytes);
    }
    json_t *json =
        json_pack("{so}", "frames", replay_bytes_to_json(frames, (size_t)(end - frames)));
    free(whole);
    free(frames);
    free(parts);
    free(places);
    return json;
}
