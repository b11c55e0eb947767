#include "comms/transport/link.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"

static bool link_send(Mailbox *mailbox, int32_t peer, MessageType type, uint64_t value,
                      const void *payload, size_t size, Error *error) {
    return mailbox_send(mailbox, peer, type, value, payload, size) ||
           FAIL(error, STATUS_FAILED, "cannot send to %s: %s", node_name(peer).text,
                strerror(errno));
}

bool outlet_open(Outlet *outlet, Mailbox *mailbox, Channel channel, int32_t peer, Error *error) {
    *outlet = (Outlet){.channel = channel, .peer = peer};
    return link_send(mailbox, peer, MESSAGE_HELLO + channel, 0, NULL, 0, error);
}

bool inlet_open(Inlet *inlet, Mailbox *mailbox, Channel channel, int32_t peer, size_t batch_bytes,
                Error *error) {
    *inlet = (Inlet){.channel = channel,
                     .peer = peer,
                     .batch_bytes = batch_bytes,
                     .may_be_smaller = channel != CHANNEL_MAIN};
    return link_send(mailbox, peer, MESSAGE_HELLO + channel, 0, NULL, 0, error);
}

void inlet_close(Inlet *inlet) {
    for (int place = 0; place < CREDIT_WINDOW; place++) {
        free(inlet->batches[place]);
        inlet->batches[place] = NULL;
    }
}

bool outlet_handle(Outlet *outlet, const Message *message, Error *error) {
    outlet->greeted |= message->type == MESSAGE_HELLO + outlet->channel;
    if (message->type != MESSAGE_CREDIT + outlet->channel)
        return true;
    if (message->value < outlet->credited || message->value > outlet->sent)
        return FAIL(error, STATUS_FAILED, "%s gave credit for batch %" PRIu64 " of %" PRIu64,
                    node_name(outlet->peer).text, message->value, outlet->sent);
    if (outlet->sent - outlet->credited == CREDIT_WINDOW)
        outlet->reopened_ns = message->sent_ns;
    outlet->credited = message->value;
    return true;
}

bool inlet_handle(Inlet *inlet, const Message *message, Error *error) {
    inlet->greeted |= message->type == MESSAGE_HELLO + inlet->channel;
    if (message->type != MESSAGE_BATCH + inlet->channel)
        return true;
    if (message->value != inlet->received)
        return FAIL(error, STATUS_FAILED,
                    "a batch from %s was lost: number %" PRIu64 " came in place of %" PRIu64,
                    node_name(inlet->peer).text, message->value, inlet->received);
    const bool fits = message->size == inlet->batch_bytes ||
                      (inlet->may_be_smaller && message->size < inlet->batch_bytes);
    if (!fits || inlet->received - inlet->used == CREDIT_WINDOW)
        return FAIL(error, STATUS_FAILED, "%s sent a batch of the wrong size, or without credit",
                    node_name(inlet->peer).text);
    const uint64_t place = inlet->received++ % CREDIT_WINDOW;
    if (!inlet->batches[place] || message->size != inlet->sizes[place])
        inlet->batches[place] = memory_required(realloc(inlet->batches[place], message->size + 1));
    memcpy(inlet->batches[place], message->payload, message->size);
    inlet->sizes[place] = message->size;
    inlet->sent_ns[place] = message->sent_ns;
    return true;
}

uint64_t outlet_ready_ns(const Outlet *outlet) {
    return outlet->sent - outlet->credited < CREDIT_WINDOW ? outlet->reopened_ns : CLOCK_NEVER;
}

uint64_t inlet_ready_ns(const Inlet *inlet) {
    return inlet->used < inlet->received ? inlet->sent_ns[inlet->used % CREDIT_WINDOW]
                                         : CLOCK_NEVER;
}

bool outlet_send(Outlet *outlet, Mailbox *mailbox, const void *batch, size_t size, Error *error) {
    assert(outlet_ready_ns(outlet) != CLOCK_NEVER);
    return link_send(mailbox, outlet->peer, MESSAGE_BATCH + outlet->channel, outlet->sent++, batch,
                     size, error);
}

const void *inlet_batch(const Inlet *inlet) {
    assert(inlet->used < inlet->received);
    return inlet->batches[inlet->used % CREDIT_WINDOW];
}

size_t inlet_batch_size(const Inlet *inlet) {
    return inlet->sizes[inlet->used % CREDIT_WINDOW];
}

bool inlet_settle(Inlet *inlet, Mailbox *mailbox, Error *error) {
    const bool owes = inlet->credited < inlet->used;
    inlet->credited = inlet->used;
    return !owes || link_send(mailbox, inlet->peer, MESSAGE_CREDIT + inlet->channel, inlet->used,
                              NULL, 0, error);
}

bool inlet_release(Inlet *inlet, Mailbox *mailbox, Error *error) {
    inlet->used++;
    return inlet_settle(inlet, mailbox, error);
}

bool inlet_release_for_later(Inlet *inlet, Mailbox *mailbox, Error *error) {
    return inlet->used++ == inlet->credited || inlet_settle(inlet, mailbox, error);
}
