// Fills the replay of a worker's part of the first world, from the samples that its kernel leaves.
#pragma once

#include "sim/recording/city_capture.h"
#include "sim/recording/traffic_frame.h"

// All zero captures nothing.
typedef struct {
    const Job *job;
    Shard *shard;
    int32_t first_position;
    int32_t tick;                 // the next to capture
    int64_t marks[REPLAYED_CARS]; // on a route
    TrafficFrame *traffic;        // on a network: the latest
    double speed_step;
    CityCapture *city;
    ReplayBuffer replay_buffer;
} ReplayCapture;

// For the run's `replayed_cars`.
int32_t replay_capture_car_count(const Job *job);
ReplayShape replay_capture_shape(const Job *job, int32_t worker);

ReplayCapture replay_capture_make(const Job *job, int32_t worker, Shard *shard,
                                  const CityFleet *city);
void replay_capture_free(ReplayCapture *capture);

// Captures the ticks before `end_tick`. Unless `now`, it does so only when it must, which is at
// least after each launch. That is also when it reads the host's copy of `light_orders`, as those
// that hold from `end_tick`.
bool replay_capture_follow(ReplayCapture *capture, int32_t end_tick, bool now, Error *error);

// For a city, in place of that: before each launch, once workers have passed their cars on, and
// when the city has ended.
void replay_capture_look(ReplayCapture *capture);

// What the replay needs besides the replay buffers: {tick_s, length_m, width_m, route, closed,
// senders}, or for a network what traffic_scene_describe or city_scene_describe gives.
json_t *replay_capture_describe_scene(const Job *job);
