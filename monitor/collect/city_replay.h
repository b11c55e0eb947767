// A frame of a city's replay, which viewer/city_data.js reads as it lies. Each worker makes one of
// its region, and the monitor joins them into the one that a single worker would have made.
#pragma once

#include "monitor/collect/replay_buffer.h"

// A road's traffic is its cars times 128, plus their mean speed in percent of its limit.
enum { CITY_MOST_PERCENT = 127, CITY_MOST_ROAD_CARS = 511 };
enum { CITY_RAIL_BITS = 20, CITY_MOST_LENGTH_DM = 2047, CITY_SPEED_STEPS = 256 }; // in a m/s

typedef struct {
    uint32_t id;
    uint32_t rail : CITY_RAIL_BITS; // of its centre: a lane, or the lane count plus a connector
    uint32_t is_equipped : 1, length_dm : 11;
    uint16_t along; // that rail, of UINT16_MAX
    uint8_t speed_kph, width_dm;
} CityFrameCar;

// Its cars follow its roads, in no order.
typedef struct {
    int32_t bytes, tick;
    int32_t road_count, car_count;
    int32_t thinning;           // about one car in two to this power is kept
    uint32_t driving, standing; // these are of all cars
    uint32_t spare;             // in place of padding
    uint64_t speeds;            // their sum
    uint16_t roads[];
} CityFrame;

static inline int32_t city_frame_bytes(int32_t roads, int32_t cars) {
    return (int32_t)sizeof(CityFrame) + (roads + 1) / 2 * 4 + cars * (int32_t)sizeof(CityFrameCar);
}

static inline CityFrameCar *city_frame_cars(const CityFrame *frame) {
    return (CityFrameCar *)((char *)frame + city_frame_bytes(frame->road_count, 0));
}

// The golden ratio spreads those that are kept evenly, even over flows that take turns.
static inline bool city_frame_keeps(const CityFrame *frame, uint32_t id) {
    return id * 2654435769U <= UINT32_MAX >> frame->thinning;
}

// Thins the frame's cars until it has no more than `most_cars`, which is at least 1.
void city_frame_add_car(CityFrame *frame, CityFrameCar car, int32_t most_cars);

// {frames: in base 64}, of the ticks that every worker's buffer has.
json_t *city_replay_to_json(const ReplayBuffer *buffers, size_t count);
