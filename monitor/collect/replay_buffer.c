#include "monitor/collect/replay_buffer.h"

#include <resolv.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

_Static_assert(sizeof(Frame) == 64, "as in viewer/replay_data.js");

json_t *replay_shape_to_json(ReplayShape shape) {
    return json_pack("[iiibbi]", shape.cars, shape.frame_bytes, shape.most_frames,
                     shape.keeps_peaks, shape.is_of_city, shape.resident_bytes);
}

ReplayShape replay_shape_from_json(const json_t *json) {
    return (ReplayShape){(int32_t)json_integer_value(json_array_get(json, 0)),
                         (int32_t)json_integer_value(json_array_get(json, 1)),
                         (int32_t)json_integer_value(json_array_get(json, 2)),
                         json_is_true(json_array_get(json, 3)),
                         json_is_true(json_array_get(json, 4)),
                         (int32_t)json_integer_value(json_array_get(json, 5))};
}

ReplayBuffer replay_buffer_make(ReplayShape shape) {
    const ReplayBuffer buffer = {
        shape, .frames = memory_allocate((size_t)shape.most_frames, (size_t)shape.frame_bytes)};
    for (int32_t index = 0; index < shape.most_frames; index++)
        explicit_bzero(replay_buffer_frame(&buffer, index), (size_t)shape.resident_bytes);
    return buffer;
}

void replay_buffer_free(ReplayBuffer *buffer) {
    free(buffer->frames);
}

static size_t replay_buffer_bytes(const ReplayBuffer *buffer, int32_t frames) {
    return (size_t)frames * (size_t)buffer->shape.frame_bytes;
}

void *replay_buffer_frame(const ReplayBuffer *buffer, int32_t index) {
    return buffer->frames + replay_buffer_bytes(buffer, index);
}

static size_t frame_size(const ReplayBuffer *buffer, const void *frame) {
    int32_t size = buffer->shape.frame_bytes;
    if (buffer->shape.is_of_city)
        memcpy(&size, frame, sizeof size);
    return (size_t)size;
}

static Frame frame_merge(Frame earlier, Frame later) {
    later.least_gap_m = MIN(earlier.least_gap_m, later.least_gap_m);
    later.speed_low = MIN(earlier.speed_low, later.speed_low);
    later.speed_high = MAX(earlier.speed_high, later.speed_high);
    later.error_low_m = MIN(earlier.error_low_m, later.error_low_m);
    later.error_high_m = MAX(earlier.error_high_m, later.error_high_m);
    return later;
}

// `earlier` may be `later`, or the frame that is written.
static void frame_write(ReplayBuffer *buffer, int32_t index, const void *earlier,
                        const void *later) {
    if (!buffer->shape.keeps_peaks) {
        memcpy(replay_buffer_frame(buffer, index), later, frame_size(buffer, later));
        return;
    }
    Frame *cars = replay_buffer_frame(buffer, index);
    for (int32_t car = 0; car < buffer->shape.cars; car++)
        cars[car] = frame_merge(((const Frame *)earlier)[car], ((const Frame *)later)[car]);
}

static void replay_buffer_halve(ReplayBuffer *buffer) {
    buffer->count = 1 + buffer->count / 2;
    for (int32_t frame = 1; frame < buffer->count; frame++)
        frame_write(buffer, frame, replay_buffer_frame(buffer, 2 * frame - 1),
                    replay_buffer_frame(buffer, 2 * frame));
    buffer->halvings++;
    buffer->sent = 0;
}

static int32_t frame_index(const ReplayBuffer *buffer, int32_t tick) {
    return tick ? 1 + ((tick - 1) >> buffer->halvings) : 0;
}

bool replay_buffer_keeps(const ReplayBuffer *buffer, int32_t tick) {
    const bool halves = frame_index(buffer, tick) >= buffer->shape.most_frames;
    return tick % (1 << (buffer->halvings + halves)) == 0;
}

void replay_buffer_add(ReplayBuffer *buffer, int32_t tick, const void *frame) {
    if (frame_index(buffer, tick) >= buffer->shape.most_frames)
        replay_buffer_halve(buffer);
    const int32_t index = frame_index(buffer, tick);
    frame_write(buffer, index, index < buffer->count ? replay_buffer_frame(buffer, index) : frame,
                frame);
    buffer->count = index + 1;
}

// Those from `first` on, end to end.
static bool frames_send(const ReplayBuffer *buffer, Mailbox *mailbox, int32_t first) {
    const uint64_t value = (uint64_t)buffer->halvings << 32 | first;
    const size_t most = replay_buffer_bytes(buffer, buffer->count - first);
    if (!buffer->shape.is_of_city)
        return mailbox_send(mailbox, NODE_MONITOR, MESSAGE_REPLAY, value,
                            replay_buffer_frame(buffer, first), most);
    char *packed = memory_required(malloc(most));
    char *end = packed;
    for (int32_t index = first; index < buffer->count; index++) {
        const void *frame = replay_buffer_frame(buffer, index);
        end = mempcpy(end, frame, frame_size(buffer, frame));
    }
    const bool is_sent =
        mailbox_send(mailbox, NODE_MONITOR, MESSAGE_REPLAY, value, packed, (size_t)(end - packed));
    free(packed);
    return is_sent;
}

void replay_buffer_publish(ReplayBuffer *buffer, Mailbox *mailbox, bool whole) {
    enum { WHOLE_EVERY = 20 };
    const int32_t first = whole || ++buffer->sendings % WHOLE_EVERY == 0 ? 0 : buffer->sent;
    if (buffer->count && frames_send(buffer, mailbox, first))
        buffer->sent = buffer->count - 1; // the last may yet take in more ticks
}

void replay_buffer_receive(ReplayBuffer *buffer, const Message *message) {
    const uint32_t halvings = (uint32_t)(message->value >> 32);
    const uint32_t first = (uint32_t)message->value;
    const bool joins = !first || (halvings == buffer->halvings && first <= (uint32_t)buffer->count);
    if (!joins)
        return;
    buffer->count = (int32_t)first;
    buffer->halvings = halvings;
    const char *frame = message->payload;
    for (size_t left = message->size;
         left >= sizeof(int32_t) && buffer->count < buffer->shape.most_frames;) {
        const size_t size = frame_size(buffer, frame);
        if (size > MIN(left, replay_buffer_bytes(buffer, 1)))
            return;
        memcpy(replay_buffer_frame(buffer, buffer->count++), frame, size);
        frame += size;
        left -= size;
    }
}

json_t *replay_bytes_to_json(const void *bytes, size_t size) {
    const size_t room = size / 3 * 4 + 8;
    char *text = memory_allocate(room, 1);
    b64_ntop(bytes, size, text, room);
    json_t *json = json_string_nocheck(text);
    free(text);
    return json;
}

json_t *replay_buffer_to_json(const ReplayBuffer *buffer) {
    return json_pack(
        "{si si so}", "cars", buffer->shape.cars, "frame_bytes", buffer->shape.frame_bytes,
        "frames", replay_bytes_to_json(buffer->frames, replay_buffer_bytes(buffer, buffer->count)));
}
