// Contacts in a world that several workers share. The first of them finds all its contacts, and the
// others send it their movements, some ticks at a time. With whole worlds this does nothing.
#pragma once

#include "comms/transport/link.h"
#include "sim/core/contact_scan.h"

typedef struct {
    Mailbox *mailbox;
    ContactScan *scan;
    int32_t batch_ticks;
    bool sends;
    Outlet outlet;
    Inlet *inlets;
    size_t inlet_count;
    Movements waiting; // the first worker's own, until the others' of the same ticks have come
    bool is_waiting;
} Referee;

// Close the referee whether or not this succeeds.
bool referee_open(Referee *referee, const Job *job, int32_t worker, Mailbox *mailbox,
                  ContactScan *scan, Error *error);
void referee_close(Referee *referee);

// These two are as for an Exchange.
bool referee_handle(Referee *referee, const Message *message, Error *error);
bool referee_is_greeted(const Referee *referee);

// Whether a batch ends with the tick that has just been stepped and scanned.
bool referee_is_due(const Referee *referee);

// At the end of each batch, once referee_ready_ns has come: sends it, or on the first worker finds
// the contacts of the batch before. `*batches` counts what is sent.
uint64_t referee_ready_ns(const Referee *referee);
bool referee_end_batch(Referee *referee, uint64_t *batches, Error *error);
