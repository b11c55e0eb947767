#include "monitor/collect/replay_buffer.h"

#include <resolv.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

_Static_assert(sizeof(Frame) == 56, "as in viewer/replay_data.js");

ReplayBuffer replay_buffer_make(int32_t cars) {
    return (ReplayBuffer){cars,
                          .frames = memory_allocate((size_t)cars * REPLAY_FRAMES, sizeof(Frame))};
}

void replay_buffer_free(ReplayBuffer *buffer) {
    free(buffer->frames);
}

static size_t replay_buffer_bytes(const ReplayBuffer *buffer, int32_t frames) {
    return (size_t)frames * (size_t)buffer->cars * sizeof(Frame);
}

static Frame frame_merge(Frame earlier, Frame later) {
    later.least_gap_m = MIN(earlier.least_gap_m, later.least_gap_m);
    later.speed_low = MIN(earlier.speed_low, later.speed_low);
    later.speed_high = MAX(earlier.speed_high, later.speed_high);
    later.error_low_m = MIN(earlier.error_low_m, later.error_low_m);
    later.error_high_m = MAX(earlier.error_high_m, later.error_high_m);
    return later;
}

static void replay_buffer_halve(ReplayBuffer *buffer) {
    const int32_t cars = buffer->cars;
    buffer->count = 1 + buffer->count / 2;
    for (int32_t frame = 1; frame < buffer->count; frame++)
        for (int32_t car = 0; car < cars; car++)
            buffer->frames[frame * cars + car] =
                frame_merge(buffer->frames[(2 * frame - 1) * cars + car],
                            buffer->frames[2 * frame * cars + car]);
    buffer->halvings++;
    buffer->sent = 0;
}

static int32_t frame_index(const ReplayBuffer *buffer, int32_t tick) {
    return tick ? 1 + ((tick - 1) >> buffer->halvings) : 0;
}

void replay_buffer_add(ReplayBuffer *buffer, const Frame *cars) {
    if (frame_index(buffer, cars->tick) == REPLAY_FRAMES)
        replay_buffer_halve(buffer);
    const int32_t index = frame_index(buffer, cars->tick);
    Frame *frames = buffer->frames + index * buffer->cars;
    for (int32_t car = 0; car < buffer->cars; car++)
        frames[car] = index < buffer->count ? frame_merge(frames[car], cars[car]) : cars[car];
    buffer->count = index + 1;
}

void replay_buffer_publish(ReplayBuffer *buffer, Mailbox *mailbox, bool whole) {
    enum { WHOLE_EVERY = 20 };
    const int32_t first = whole || ++buffer->sendings % WHOLE_EVERY == 0 ? 0 : buffer->sent;
    if (buffer->count && mailbox_send(mailbox, NODE_MONITOR, MESSAGE_REPLAY,
                                      (uint64_t)buffer->halvings << 32 | first,
                                      buffer->frames + first * buffer->cars,
                                      replay_buffer_bytes(buffer, buffer->count - first)))
        buffer->sent = buffer->count - 1; // the last may yet take in more ticks
}

void replay_buffer_receive(ReplayBuffer *buffer, const Message *message) {
    const uint32_t halvings = (uint32_t)(message->value >> 32);
    const uint32_t first = (uint32_t)message->value;
    const bool joins = !first || (halvings == buffer->halvings && first <= (uint32_t)buffer->count);
    if (!buffer->cars || !joins ||
        message->size > replay_buffer_bytes(buffer, REPLAY_FRAMES - (int32_t)first))
        return;
    memcpy(buffer->frames + first * buffer->cars, message->payload, message->size);
    buffer->count = (int32_t)(first + message->size / replay_buffer_bytes(buffer, 1));
    buffer->halvings = halvings;
}

json_t *replay_buffer_to_json(const ReplayBuffer *buffer) {
    const size_t size = replay_buffer_bytes(buffer, buffer->count);
    const size_t room = size / 3 * 4 + 8;
    char *text = memory_allocate(room, 1);
    b64_ntop((const unsigned char *)buffer->frames, size, text, room);
    json_t *json = json_pack("{si so}", "cars", buffer->cars, "frames", json_string_nocheck(text));
    free(text);
    return json;
}
