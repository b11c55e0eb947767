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

void replay_buffer_free(ReplayBuffer *replay_buffer) {
    free(replay_buffer->frames);
}

static size_t replay_buffer_bytes(const ReplayBuffer *replay_buffer, int32_t frames) {
    return (size_t)frames * (size_t)replay_buffer->cars * sizeof(Frame);
}

static Frame frame_merge(Frame earlier, Frame later) {
    later.least_gap_m = MIN(earlier.least_gap_m, later.least_gap_m);
    later.speed_low = MIN(earlier.speed_low, later.speed_low);
    later.speed_high = MAX(earlier.speed_high, later.speed_high);
    later.error_low_m = MIN(earlier.error_low_m, later.error_low_m);
    later.error_high_m = MAX(earlier.error_high_m, later.error_high_m);
    return later;
}

static void replay_buffer_halve(ReplayBuffer *replay_buffer) {
    const int32_t cars = replay_buffer->cars;
    replay_buffer->count = 1 + replay_buffer->count / 2;
    for (int32_t frame = 1; frame < replay_buffer->count; frame++)
        for (int32_t car = 0; car < cars; car++)
            replay_buffer->frames[frame * cars + car] =
                frame_merge(replay_buffer->frames[(2 * frame - 1) * cars + car],
                            replay_buffer->frames[2 * frame * cars + car]);
    replay_buffer->halvings++;
    replay_buffer->sent = 0;
}

static int32_t frame_index(const ReplayBuffer *replay_buffer, int32_t tick) {
    return tick ? 1 + ((tick - 1) >> replay_buffer->halvings) : 0;
}

void replay_buffer_add(ReplayBuffer *replay_buffer, const Frame *cars) {
    if (frame_index(replay_buffer, cars->tick) == REPLAY_FRAMES)
        replay_buffer_halve(replay_buffer);
    const int32_t index = frame_index(replay_buffer, cars->tick);
    Frame *frames = replay_buffer->frames + index * replay_buffer->cars;
    for (int32_t car = 0; car < replay_buffer->cars; car++)
        frames[car] =
            index < replay_buffer->count ? frame_merge(frames[car], cars[car]) : cars[car];
    replay_buffer->count = index + 1;
}

void replay_buffer_publish(ReplayBuffer *replay_buffer, Mailbox *mailbox, bool whole) {
    enum { WHOLE_EVERY = 20 };
    const int32_t first =
        whole || ++replay_buffer->sendings % WHOLE_EVERY == 0 ? 0 : replay_buffer->sent;
    if (replay_buffer->count &&
        mailbox_send(mailbox, NODE_MONITOR, MESSAGE_REPLAY,
                     (uint64_t)replay_buffer->halvings << 32 | first,
                     replay_buffer->frames + first * replay_buffer->cars,
                     replay_buffer_bytes(replay_buffer, replay_buffer->count - first)))
        replay_buffer->sent = replay_buffer->count - 1; // the last may yet take in more ticks
}

void replay_buffer_receive(ReplayBuffer *replay_buffer, const Message *message) {
    const uint32_t halvings = (uint32_t)(message->value >> 32);
    const uint32_t first = (uint32_t)message->value;
    const bool joins =
        !first || (halvings == replay_buffer->halvings && first <= (uint32_t)replay_buffer->count);
    if (!replay_buffer->cars || !joins ||
        message->size > replay_buffer_bytes(replay_buffer, REPLAY_FRAMES - (int32_t)first))
        return;
    memcpy(replay_buffer->frames + first * replay_buffer->cars, message->payload, message->size);
    replay_buffer->count = (int32_t)(first + message->size / replay_buffer_bytes(replay_buffer, 1));
    replay_buffer->halvings = halvings;
}

json_t *replay_buffer_to_json(const ReplayBuffer *replay_buffer) {
    const size_t size = replay_buffer_bytes(replay_buffer, replay_buffer->count);
    const size_t room = size / 3 * 4 + 8;
    char *text = memory_allocate(room, 1);
    b64_ntop((const unsigned char *)replay_buffer->frames, size, text, room);
    json_t *json =
        json_pack("{si so}", "cars", replay_buffer->cars, "frames", json_string_nocheck(text));
    free(text);
    return json;
}
