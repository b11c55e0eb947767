// The file of --trips: a row for each trip of a city that has ended, by arrival and then by car.
#pragma once

#include "base/bytes.h"
#include "sim/core/city_fleet.h"
#include "sim/scenario/scenario.h"

// What a worker sends the recorder. It has then sent every trip that ended by `tick`.
typedef struct {
    int32_t tick;
    CityArrival arrivals[];
} TripBatch;

enum { MOST_BATCHED_TRIPS = 4096 };

typedef struct {
    const Scenario *scenario;
    int32_t *ticks;       // of each worker's latest batch
    CityArrival *waiting; // for some other worker to come as far
    size_t waiting_count;
} TripTable;

// Fails for a scenario that has no such table.
bool trip_table_check(const Scenario *scenario, Error *error);

// Both add to `text`: the header, and the rows that no later batch can come before.
TripTable trip_table_begin(const Scenario *scenario, Bytes *text);
void trip_table_add(TripTable *table, int32_t worker, const TripBatch *batch, size_t size,
                    Bytes *text);

void trip_table_free(TripTable *table);
