// A worker's links to its peers, and the moving of signals between those links and its shard.
#pragma once

#include "comms/transport/link.h"
#include "sim/core/simulation.h"
#include "sim/worker/region_exchange.h"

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
    int32_t first_position;
} Import;

typedef struct {
    Mailbox *mailbox;
    Shard *shard;
    Export *exports;
    Import *imports;
    Block *spans; // of slots, covering every exported car
    size_t export_count, import_count, span_count;
    int32_t first_position; // of its own cars
    bool sends_presences;   // on a network, in place of signals: those of all its cars
    size_t outline_bytes;   // for each car; 0 unless the radio has a range
    void *batch;            // signals, and then outlines
    RegionExchange regions; // a city's batches, for a peer at each export and import
} BeaconExchange;

// Greets every peer. Close the exchange whether or not this succeeds.
bool beacon_exchange_open(BeaconExchange *exchange, const Job *job, const ShardPlan *shard_plan,
                          Mailbox *mailbox, Simulation *simulation, Error *error);
void beacon_exchange_close(BeaconExchange *exchange);

bool beacon_exchange_handle(BeaconExchange *exchange, const Message *message, Error *error);

bool beacon_exchange_is_greeted(const BeaconExchange *exchange);

// Since when there has been credit from every peer, or a batch; CLOCK_NEVER if not yet.
uint64_t beacon_exchange_send_ready_ns(const BeaconExchange *exchange);
uint64_t beacon_exchange_receive_ready_ns(const BeaconExchange *exchange);

// Raises `*depth` to the most batches sent and not yet used on any link, and then sets `*peer`.
void beacon_exchange_deepest_queue(const BeaconExchange *exchange, uint64_t *depth, uint64_t *peer);

// Adds the size of what it sends to `*bytes`.
bool beacon_exchange_send(BeaconExchange *exchange, int32_t tick, uint64_t *bytes, Error *error);

// Uses one batch from each peer as this tick's ghosts. Their credit may wait for
// beacon_exchange_settle.
bool beacon_exchange_upload(BeaconExchange *exchange, int32_t tick, Error *error);
bool beacon_exchange_settle(BeaconExchange *exchange, Error *error);

// Fetches what beacon_exchange_send will need for `tick`.
bool beacon_exchange_download(BeaconExchange *exchange, int32_t tick, Error *error);
