// In a city, what goes in the batches between workers: each car that the peer needs as a ghost, and
// each that has come into its region.
#pragma once

#include "sim/core/city_fleet.h"

typedef struct {
    int32_t worker;
    Region region;
    bool *needs; // for each lane
} RegionPeer;

typedef struct {
    CityFleet *fleet;
    RegionPeer *peers;
    size_t peer_count;
    bool *shared_lanes;
    char *batch;
    size_t capacity;
} RegionExchange;

// Two workers are each other's peers or neither. The fleet need not have been made yet.
RegionExchange region_exchange_make(const Job *job, int32_t worker, CityFleet *fleet);
void region_exchange_free(RegionExchange *exchange);

size_t region_exchange_most_bytes(const Job *job);

// Returns the size of the batch, which is in `exchange->batch`.
size_t region_exchange_pack(RegionExchange *exchange, size_t peer);

// Once every batch is sent, the cars that have left are ghosts here too.
void region_exchange_hand_over(RegionExchange *exchange);

bool region_exchange_unpack(RegionExchange *exchange, const char *batch, size_t size, Error *error);
