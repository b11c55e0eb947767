// Brings together the cars that are in conflict zones. The first worker of a world judges all of
// that world's zones, and any others send it their visitors each tick. Without zones this does
// nothing.
#pragma once

#include "comms/link.h"
#include "sim/contacts.h"

typedef struct {
    const Job *job;
    Mailbox *mailbox;
    Shard *shard;
    Block block;
    Visitor *visitors; // NULL without zones
    int32_t visitor_count;
    bool sends;
    Outlet outlet;
    Inlet *inlets;
    size_t inlet_count;
    Contacts contacts;
} Referee;

// `mailbox` is used only if the worker shares a world. Close the referee whether or not this
// succeeds.
bool referee_open(Referee *referee, const Job *job, int32_t worker, Mailbox *mailbox, Shard *shard,
                  Error *error);
void referee_close(Referee *referee);

// These four are as for an Exchange.
bool referee_handle(Referee *referee, const Message *message, Error *error);
bool referee_is_greeted(const Referee *referee);
uint64_t referee_send_ready_ns(const Referee *referee);
uint64_t referee_receive_ready_ns(const Referee *referee);

// In each tick, in this order. `*batches` counts what is sent, and the download is for the next
// tick.
bool referee_send(Referee *referee, int32_t tick, uint64_t *batches, Error *error);
bool referee_judge(Referee *referee, int32_t tick, Error *error);
bool referee_download(Referee *referee, int32_t tick, Error *error);
