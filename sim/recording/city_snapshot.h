// What a city's worker sends the recorder for a tick: a CityView of each of its cars that drove in
// it, in the order of their numbers, and after each the job's `recorded_links`.
#pragma once

#include "sim/core/car_view.h"
#include "sim/core/city_fleet.h"

typedef struct {
    int32_t id, lane;
    float at_m; // of its front, along the lane or past its end
    float travelled_m;
    Vector centre; // from the city's origin
    CarView view;  // without places
} CityView;

typedef struct {
    const CityFleet *fleet;
    struct CitySighting *sightings; // of its own cars on the road, by number
    char *batch;
    size_t sighting_count, capacity, batch_bytes;
} CitySnapshot;

size_t city_snapshot_car_bytes(const Job *job);

// A car shows where it is before its tick, and what it saw there only afterwards. So this has the
// fleet's next advance complete the batch.
void city_snapshot_begin(CitySnapshot *snapshot, CityFleet *fleet);
void city_snapshot_free(CitySnapshot *snapshot);
