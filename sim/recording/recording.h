// What a recording holds, and its columns.
#pragma once

#include "sim/core/car_view.h"
#include "sim/scenario/scenario.h"

enum { LONGEST_ROW = 8192 };

typedef struct {
    const Job *job;
    int32_t tick, position;
    int64_t mark; // of its true place, unwrapped
    const CarView *view;
} RecordedCar;

bool recording_is_mcap(const char *path); // or else it is CSV

// Sets the job's `recorded_links` and `recorded_beams`. Fails for a world too large for the format.
bool recording_prepare(Scenario *scenario, const char *path, Error *error);

// Each writes a line of at most LONGEST_ROW bytes, and returns its length.
size_t recording_header(const Job *job, char *line);
size_t recording_row(const RecordedCar *car, char *line);
