// The motion of the first world's first cars, in constant space: when a buffer is full,
// neighbouring frames merge, and each later frame covers twice the ticks. The first is tick 0
// alone. A worker fills one for its own cars, and the monitor keeps a copy.
#pragma once

#include "base/json.h"
#include "comms/transport/mailbox.h"

enum { REPLAYED_CARS = 32, REPLAYED_LINKS = 4, REPLAY_FRAMES = 1 + 1024 };

// One car on a route over some ticks, with their peaks. viewer/replay_data.js reads these as they
// lie.
typedef struct {
    double s_m; // these five are of the last of the ticks
    int32_t tick;
    float cross_track_m, heading_rad;
    uint32_t dropped[REPLAYED_LINKS]; // before it, on each of the car's first links
    float least_gap_m, speed_low, speed_high, error_low_m, error_high_m; // NaN where there is none
    float x_m, y_m; // at the last tick, from the route's start, for a car that has left the route
} Frame;

typedef struct {
    int32_t cars;
    int32_t frame_bytes; // for all of them
    int32_t most_frames; // odd
    // A route's frame is a Frame for each car. A network's is of the last of its ticks alone.
    bool keeps_peaks;
    // A city's frame begins with the number of its bytes that are in use, and only those are
    // touched or sent. It may have up to `cars`.
    bool is_of_city;
    // Of each frame from the start, so that filling does not look like a leak.
    int32_t resident_bytes;
} ReplayShape;

// All zero is a buffer of no cars.
typedef struct {
    ReplayShape shape;
    int32_t count; // of frames
    uint32_t halvings;
    int32_t sent, sendings; // frames that the monitor has for good; messages
    char *frames;
} ReplayBuffer;

json_t *replay_shape_to_json(ReplayShape shape);
ReplayShape replay_shape_from_json(const json_t *json); // of no cars, for NULL

ReplayBuffer replay_buffer_make(ReplayShape shape);
void replay_buffer_free(ReplayBuffer *buffer);

void *replay_buffer_frame(const ReplayBuffer *buffer, int32_t index);

// Whether the frame of that tick would outlast the next tick's.
bool replay_buffer_keeps(const ReplayBuffer *buffer, int32_t tick);

// Each tick in turn. Without `keeps_peaks`, those that it does not keep may be left out.
void replay_buffer_add(ReplayBuffer *buffer, int32_t tick, const void *frame);

// Sends what is new. Now and then, and with `whole`, it sends all, for a monitor that missed some.
void replay_buffer_publish(ReplayBuffer *buffer, Mailbox *mailbox, bool whole);
void replay_buffer_receive(ReplayBuffer *buffer, const Message *message);

json_t *replay_bytes_to_json(const void *bytes, size_t size); // in base 64

// {cars, frame_bytes, frames: in base 64}
json_t *replay_buffer_to_json(const ReplayBuffer *buffer);
