// Fills the replay of a worker's part of world 0, from the samples that its kernel leaves.
#pragma once

#include "monitor/collect/replay_buffer.h"
#include "sim/core/job.h"

// All zero captures nothing.
typedef struct {
    const Job *job;
    Shard *shard;
    int32_t first_position;
    int32_t tick; // the next to capture
    int64_t marks[REPLAYED_CARS];
    ReplayBuffer replay_buffer;
} ReplayCapture;

ReplayCapture replay_capture_make(const Job *job, int32_t worker, Shard *shard);

// Captures the ticks before `end_tick`. Unless `now`, it does so only when it must, which is at
// least after each launch.
bool replay_capture_follow(ReplayCapture *capture, int32_t end_tick, bool now, Error *error);

// What the replay needs besides the replay buffers: {tick_s, length_m, width_m, route, closed,
// senders}.
json_t *replay_capture_describe_scene(const Job *job);
