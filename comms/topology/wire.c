#include "comms/topology/wire.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "words and batches are sent as they lie");

Wire wire_writer(void *bytes, size_t size) {
    return (Wire){.bytes = bytes, .size = size};
}

Wire wire_reader(const void *bytes, size_t size) {
    return (Wire){.bytes = (unsigned char *)bytes, .size = size, .reading = true};
}

void wire_word(Wire *wire, uint64_t *word) {
    wire->failed |= wire->size - wire->at < sizeof *word;
    if (wire->failed)
        return;
    if (wire->reading)
        memcpy(word, wire->bytes + wire->at, sizeof *word);
    else
        memcpy(wire->bytes + wire->at, word, sizeof *word);
    wire->at += sizeof *word;
}

void message_encode(Message message, void *frame) {
    const uint64_t nodes = (uint32_t)message.from | (uint64_t)(uint32_t)message.to << 32;
    const uint64_t header[] = {message.type, nodes, message.value, message.sent_ns};
    _Static_assert(sizeof header == WIRE_HEADER_BYTES, "four words");
    memcpy(frame, header, sizeof header);
    if (message.size)
        memcpy((char *)frame + sizeof header, message.payload, message.size);
}

bool message_decode(const void *frame, size_t size, Message *message) {
    uint64_t header[WIRE_HEADER_BYTES / sizeof(uint64_t)];
    if (size < sizeof header)
        return false;
    memcpy(header, frame, sizeof header);
    const int32_t from = (int32_t)(uint32_t)header[1];
    const int32_t to = (int32_t)(uint32_t)(header[1] >> 32);
    if (header[0] >= MESSAGE_TYPE_COUNT || from < -SPECIAL_NODES || to < -SPECIAL_NODES)
        return false;
    *message = (Message){.type = (MessageType)header[0],
                         .from = from,
                         .to = to,
                         .value = header[2],
                         .sent_ns = header[3],
                         .payload = (const char *)frame + sizeof header,
                         .size = size - sizeof header};
    return true;
}

Error message_to_error(const Message *message) {
    Error error;
    error_fill(&error, (Status)message->value, "%.*s", (int)message->size,
               (const char *)message->payload);
    return error;
}
