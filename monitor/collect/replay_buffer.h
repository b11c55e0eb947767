// The motion of world 0's first cars, in constant space: when a buffer is full, neighbouring frames
// merge, keeping their peaks, and each later frame covers twice the ticks. The first is tick 0
// alone. A worker fills one for its own cars, and the monitor keeps a copy.
#pragma once

#include "base/json.h"
#include "comms/transport/mailbox.h"

enum { REPLAYED_CARS = 32, REPLAYED_LINKS = 4, REPLAY_FRAMES = 1 + 1024 };

// One car over some ticks. viewer/replay_data.js reads these as they lie.
typedef struct {
    double s_m; // these five are of the last of the ticks
    int32_t tick;
    float cross_track_m, heading_rad;
    uint32_t dropped[REPLAYED_LINKS]; // before it, on each of the car's first links
    float least_gap_m, speed_low, speed_high, error_low_m, error_high_m; // NaN where there is none
} Frame;

// All zero is a buffer of no cars.
typedef struct {
    int32_t cars, count; // of frames
    uint32_t halvings;
    int32_t sent, sendings; // frames that the monitor has for good; messages
    Frame *frames;          // by frame, and then by car
} ReplayBuffer;

ReplayBuffer replay_buffer_make(int32_t cars);
void replay_buffer_free(ReplayBuffer *buffer);

// The next tick, as a frame for each car.
void replay_buffer_add(ReplayBuffer *buffer, const Frame *cars);

// Sends what is new. Now and then, and with `whole`, it sends all, for a monitor that missed some.
void replay_buffer_publish(ReplayBuffer *buffer, Mailbox *mailbox, bool whole);
void replay_buffer_receive(ReplayBuffer *buffer, const Message *message);

// {cars, frames: in base 64}
json_t *replay_buffer_to_json(const ReplayBuffer *buffer);
