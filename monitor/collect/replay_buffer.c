#include "monitor/collect/replay_buffer.h"

#include <resolv.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

_Static_assert(sizeof(Frame) == 64, "as in viewer/replay_data.js");

json_t *replay_shape_to_json(ReplayShape shape) {
    return json_pack("[iiib]", shape.cars, shape.frame_bytes, shape.most_frames, shape.keeps_peaks);
}

ReplayShape replay_shape_from_json(const json_t *json) {
    return (ReplayShape){(int32_t)json_integer_value(json_array_get(json, 0)),
                         (int32_t)json_integer_value(json_array_get(json, 1)),
                         (int32_t)json_integer_value(json_array_get(json, 2)),
                         json_is_true(json_array_get(json, 3))};
}

// A network's may be large enough for its filling to look like a leak.
ReplayBuffer replay_buffer_make(ReplayShape shape) {
    return (ReplayBuffer){
        shape, .frames = (shape.keeps_peaks ? memory_allocate : memory_allocate_resident)(
                   (size_t)shape.most_frames, (size_t)shape.frame_bytes)};
}

void replay_buffer_free(ReplayBuffer *buffer) {
    free(buffer->frames);
}

static size_t replay_buffer_bytes(const ReplayBuffer *buffer, int32_t frames) {
    return (size_t)frames * (size_t)buffer->shape.frame_bytes;
}

static void *frame_at(const ReplayBuffer *buffer, int32_t index) {
    return buffer->frames + replay_buffer_bytes(buffer, index);
}

static Frame frame_merge(Frame earlier, Frame later) {
    later.least_gap_m = MIN(earlier.least_gap_m, later.least_gap_m);
    later.speed_low = MIN(earlier.speed_low, later.speed_low);
    later.speed_high = MAX(earlier.speed_high, later.speed_high);
    later.error_low_m = MIN(earlier.error_low_m, later.error_low_m);
    later.error_high_m = MAX(earlier.error_high_m, later.error_high_m);
    return later;
}

// `earlier` may be NULL, or the frame that is written.
static void frame_write(ReplayBuffer *buffer, int32_t index, const void *earlier,
                        const void *later) {
    if (!earlier || !buffer->shape.keeps_peaks) {
        memcpy(frame_at(buffer, index), later, replay_buffer_bytes(buffer, 1));
        return;
    }
    Frame *cars = frame_at(buffer, index);
    for (int32_t car = 0; car < buffer->shape.cars; car++)
        cars[car] = frame_merge(((const Frame *)earlier)[car], ((const Frame *)later)[car]);
}

static void replay_buffer_halve(ReplayBuffer *buffer) {
    buffer->count = 1 + buffer->count / 2;
    for (int32_t frame = 1; frame < buffer->count; frame++)
        frame_write(buffer, frame, frame_at(buffer, 2 * frame - 1), frame_at(buffer, 2 * frame));
    buffer->halvings++;
    buffer->sent = 0;
}

static int32_t frame_index(const ReplayBuffer *buffer, int32_t tick) {
    return tick ? 1 + ((tick - 1) >> buffer->halvings) : 0;
}

void replay_buffer_add(ReplayBuffer *buffer, int32_t tick, const void *frame) {
    if (frame_index(buffer, tick) == buffer->shape.most_frames)
        replay_buffer_halve(buffer);
    const int32_t index = frame_index(buffer, tick);
    frame_write(buffer, index, index < buffer->count ? frame_at(buffer, index) : NULL, frame);
    buffer->count = index + 1;
}

void replay_buffer_publish(ReplayBuffer *buffer, Mailbox *mailbox, bool whole) {
    enum { WHOLE_EVERY = 20 };
    const int32_t first = whole || ++buffer->sendings % WHOLE_EVERY == 0 ? 0 : buffer->sent;
    if (buffer->count &&
        mailbox_send(mailbox, NODE_MONITOR, MESSAGE_REPLAY,
                     (uint64_t)buffer->halvings << 32 | first, frame_at(buffer, first),
                     replay_buffer_bytes(buffer, buffer->count - first)))
        buffer->sent = buffer->count - 1; // the last may yet take in more ticks
}

void replay_buffer_receive(ReplayBuffer *buffer, const Message *message) {
    const uint32_t halvings = (uint32_t)(message->value >> 32);
    const uint32_t first = (uint32_t)message->value;
    const bool joins = !first || (halvings == buffer->halvings && first <= (uint32_t)buffer->count);
    if (!buffer->shape.cars || !joins ||
        message->size > replay_buffer_bytes(buffer, buffer->shape.most_frames - (int32_t)first))
        return;
    memcpy(frame_at(buffer, (int32_t)first), message->payload, message->size);
    buffer->count = (int32_t)(first + message->size / replay_buffer_bytes(buffer, 1));
    buffer->halvings = halvings;
}

json_t *replay_buffer_to_json(const ReplayBuffer *buffer) {
    const size_t size = replay_buffer_bytes(buffer, buffer->count);
    const size_t room = size / 3 * 4 + 8;
    char *text = memory_allocate(room, 1);
    b64_ntop((const unsigned char *)buffer->frames, size, text, room);
    json_t *json = json_pack("{si si so}", "cars", buffer->shape.cars, "frame_bytes",
                             buffer->shape.frame_bytes, "frames", json_string_nocheck(text));
    free(text);
    return json;
}
