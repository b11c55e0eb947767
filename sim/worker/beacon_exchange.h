// A worker's links to its peers, and the moving of signals between those links and its shard.
#pragma once

#include "comms/transport/link.h"
#include "sim/core/shard_builder.h"

// One car in a batch.
typedef struct {
    Beacon beacon;
    uint32_t true_mark; // these three are what a range sensor behind it sees
    float true_along, true_speed;
} Signal;

typedef struct {
    Outlet link;
    int32_t *slots; // of the cars that this peer needs
    int32_t count;
} Export;

typedef struct {
    Inlet link;
    Block slots; // a peer's ghosts lie side by side
} Import;

typedef struct {
    Mailbox *mailbox;
    Shard *shard;
    Export *exports;
    Import *imports;
    Block *spans; // of slots, covering every exported car
    size_t export_count, import_count, span_count;
    size_t outline_bytes; // for each car; 0 unless the radio has a range
    void *batch;          // signals, and then outlines
} Exchange;

// Greets every peer. Close the exchange whether or not this succeeds.
bool exchange_open(Exchange *exchange, const Job *job, const LineUp *line_up, Mailbox *mailbox,
                   Shard *shard, Error *error);
void exchange_close(Exchange *exchange);

bool exchange_handle(Exchange *exchange, const Message *message, Error *error);

bool exchange_is_greeted(const Exchange *exchange);

// Since when there has been credit from every peer, or a batch; CLOCK_NEVER if not yet.
uint64_t exchange_send_ready_ns(const Exchange *exchange);
uint64_t exchange_receive_ready_ns(const Exchange *exchange);

// Raises `*depth` to the most batches sent and not yet used on any link, and then sets `*peer`.
void exchange_deepest_queue(const Exchange *exchange, uint64_t *depth, uint64_t *peer);

// Adds the size of what it sends to `*bytes`.
bool exchange_send(Exchange *exchange, int32_t tick, uint64_t *bytes, Error *error);

// Uses one batch from each peer as this tick's ghosts. Their credit may wait for exchange_settle.
bool exchange_upload(Exchange *exchange, int32_t tick, Error *error);
bool exchange_settle(Exchange *exchange, Error *error);

// Fetches what exchange_send will need for `tick`.
bool exchange_download(Exchange *exchange, int32_t tick, Error *error);
