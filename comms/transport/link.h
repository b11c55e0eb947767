// A one-way stream of numbered batches, one a tick. ZeroMQ neither reports nor really bounds a
// queue's depth, so the receiver returns credit, and the sender stays within a window of it.
#pragma once

#include "comms/transport/mailbox.h"

enum { CREDIT_WINDOW = 8 };

// Two nodes can have a link on each. The value is what is added to a message's type.
typedef enum {
    CHANNEL_MAIN = 0, // every batch has the same size, unless its inlet is told otherwise
    CHANNEL_CONTACTS = MESSAGE_CONTACT_HELLO, // a batch may be smaller
    CHANNEL_TRIPS = CHANNEL_CONTACTS,         // to the recorder, which gets no contacts
} Channel;

typedef struct {
    Channel channel;
    int32_t peer;
    bool greeted; // by the other end
    uint64_t sent, credited;
    uint64_t reopened_ns; // when the credit that last reopened a full window was sent
} Outlet;

typedef struct {
    Channel channel;
    int32_t peer;
    bool greeted;
    uint64_t received, used, credited;
    size_t batch_bytes;
    bool may_be_smaller;                   // than that
    unsigned char *batches[CREDIT_WINDOW]; // a ring
    size_t sizes[CREDIT_WINDOW];
    uint64_t sent_ns[CREDIT_WINDOW];
} Inlet;

// Both greet the other end.
bool outlet_open(Outlet *outlet, Mailbox *mailbox, Channel channel, int32_t peer, Error *error);
bool inlet_open(Inlet *inlet, Mailbox *mailbox, Channel channel, int32_t peer, size_t batch_bytes,
                Error *error);
void inlet_close(Inlet *inlet);

// Each takes any message from its peer, and fails on one that breaks the protocol.
bool outlet_handle(Outlet *outlet, const Message *message, Error *error);
bool inlet_handle(Inlet *inlet, const Message *message, Error *error);

// Since when a batch could have been sent, or used; CLOCK_NEVER if not yet. These are the peer's
// times, so a process that was itself stalled does not blame the peer.
uint64_t outlet_ready_ns(const Outlet *outlet);
uint64_t inlet_ready_ns(const Inlet *inlet);

bool outlet_send(Outlet *outlet, Mailbox *mailbox, const void *batch, size_t size, Error *error);

// The oldest batch, which stays until inlet_release gives its credit back.
const void *inlet_batch(const Inlet *inlet);
size_t inlet_batch_size(const Inlet *inlet);
bool inlet_release(Inlet *inlet, Mailbox *mailbox, Error *error);

// The same in two parts: the credit for one batch may wait for inlet_settle.
bool inlet_release_for_later(Inlet *inlet, Mailbox *mailbox, Error *error);
bool inlet_settle(Inlet *inlet, Mailbox *mailbox, Error *error);
