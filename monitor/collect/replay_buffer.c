#include "monitor/collect/replay_buffer.h"

#include <resolv.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

_Static_assert(sizeof(Frame) == 56, "as in viewer/replay_data.js");

Reel reel_make(int32_t cars) {
    return (Reel){cars, .frames = memory_allocate((size_t)cars * REEL_FRAMES, sizeof(Frame))};
}

void reel_free(Reel *reel) {
    free(reel->frames);
}

static size_t reel_bytes(const Reel *reel, int32_t frames) {
    return (size_t)frames * (size_t)reel->cars * sizeof(Frame);
}

static Frame frame_merge(Frame earlier, Frame later) {
    later.least_gap_m = MIN(earlier.least_gap_m, later.least_gap_m);
    later.speed_low = MIN(earlier.speed_low, later.speed_low);
    later.speed_high = MAX(earlier.speed_high, later.speed_high);
    later.error_low_m = MIN(earlier.error_low_m, later.error_low_m);
    later.error_high_m = MAX(earlier.error_high_m, later.error_high_m);
    return later;
}

static void reel_halve(Reel *reel) {
    const int32_t cars = reel->cars;
    reel->count = 1 + reel->count / 2;
    for (int32_t frame = 1; frame < reel->count; frame++)
        for (int32_t car = 0; car < cars; car++)
            reel->frames[frame * cars + car] = frame_merge(
                reel->frames[(2 * frame - 1) * cars + car], reel->frames[2 * frame * cars + car]);
    reel->halvings++;
    reel->sent = 0;
}

static int32_t frame_index(const Reel *reel, int32_t tick) {
    return tick ? 1 + ((tick - 1) >> reel->halvings) : 0;
}

void reel_add(Reel *reel, const Frame *cars) {
    if (frame_index(reel, cars->tick) == REEL_FRAMES)
        reel_halve(reel);
    const int32_t index = frame_index(reel, cars->tick);
    Frame *frames = reel->frames + index * reel->cars;
    for (int32_t car = 0; car < reel->cars; car++)
        frames[car] = index < reel->count ? frame_merge(frames[car], cars[car]) : cars[car];
    reel->count = index + 1;
}

void reel_publish(Reel *reel, Mailbox *mailbox, bool whole) {
    enum { WHOLE_EVERY = 20 };
    const int32_t first = whole || ++reel->sendings % WHOLE_EVERY == 0 ? 0 : reel->sent;
    if (reel->count &&
        mailbox_send(mailbox, NODE_MONITOR, MESSAGE_FILM, (uint64_t)reel->halvings << 32 | first,
                     reel->frames + first * reel->cars, reel_bytes(reel, reel->count - first)))
        reel->sent = reel->count - 1; // the last may yet take in more ticks
}

void reel_receive(Reel *reel, const Message *message) {
    const uint32_t halvings = (uint32_t)(message->value >> 32);
    const uint32_t first = (uint32_t)message->value;
    const bool joins = !first || (halvings == reel->halvings && first <= (uint32_t)reel->count);
    if (!reel->cars || !joins || message->size > reel_bytes(reel, REEL_FRAMES - (int32_t)first))
        return;
    memcpy(reel->frames + first * reel->cars, message->payload, message->size);
    reel->count = (int32_t)(first + message->size / reel_bytes(reel, 1));
    reel->halvings = halvings;
}

json_t *reel_to_json(const Reel *reel) {
    const size_t size = reel_bytes(reel, reel->count);
    const size_t room = size / 3 * 4 + 8;
    char *text = memory_allocate(room, 1);
    b64_ntop((const unsigned char *)reel->frames, size, text, room);
    json_t *json = json_pack("{si so}", "cars", reel->cars, "frames", json_string_nocheck(text));
    free(text);
    return json;
}
