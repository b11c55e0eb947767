// Films a worker's part of world 0, from the glimpses that its kernel leaves.
#pragma once

#include "monitor/collect/replay_buffer.h"
#include "sim/core/job.h"

// All zero films nothing.
typedef struct {
    const Job *job;
    Shard *shard;
    int32_t first_position;
    int32_t tick; // the next to film
    int64_t marks[FILMED_CARS];
    Reel reel;
} Camera;

Camera camera_make(const Job *job, int32_t worker, Shard *shard);

// Films the ticks before `end_tick`. Unless `now`, it does so only when it must, which is at least
// after each launch.
bool camera_follow(Camera *camera, int32_t end_tick, bool now, Error *error);

// What the pictures need besides the reels: {tick_s, length_m, width_m, route, closed, senders}.
json_t *camera_describe_set(const Job *job);
