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
} ContactExchange;

// Close the exchange whether or not this succeeds.
bool contact_exchange_open(ContactExchange *exchange, const Job *job, int32_t worker,
                           Mailbox *mailbox, ContactScan *scan, Error *error);
void contact_exchange_close(ContactExchange *exchange);

// These two are as for a BeaconExchange.
bool contact_exchange_handle(ContactExchange *exchange, const Message *message, Error *error);
bool contact_exchange_is_greeted(const ContactExchange *exchange);

// Whether a batch ends with the tick that has just been stepped and scanned.
bool contact_exchange_is_due(const ContactExchange *exchange);

// At the end of each batch, once contact_exchange_ready_ns has come: sends it, or on the first
// worker finds the contacts of the batch before. `*batches` counts what is sent.
uint64_t contact_exchange_ready_ns(const ContactExchange *exchange);
bool contact_exchange_end_batch(ContactExchange *exchange, uint64_t *batches, Error *error);

// Likewise: the first worker also finds those of the batch that has just ended.
bool contact_exchange_catch_up(ContactExchange *exchange, Error *error);
