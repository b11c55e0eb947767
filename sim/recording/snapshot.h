// What a worker sends the recorder as a control step begins: for each of its cars of the first
// world a CarView, and after that the job's `recorded_beams` of its newest scan. A city's is in
// city_snapshot.h.
#pragma once

#include "sim/core/car_view.h"
#include "sim/core/job.h"

// At the first step of each tick; and if scans are recorded, at any in which a lidar scans.
bool snapshot_is_due(const Job *job, int64_t step);

size_t snapshot_car_bytes(const Job *job);
size_t snapshot_most_bytes(const Job *job, int32_t worker); // 0 for one that sends none
const float *snapshot_scan(const Job *job, const CarView *car);

// Of the shard's first cars, once they have sensed and heard.
bool snapshot_take(const Job *job, Shard *shard, Moment now, int32_t cars, char *snapshot,
                   Error *error);
