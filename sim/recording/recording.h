// The columns of the recording.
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

// Sets the job's `recorded_links`: what was heard is recorded where the radio may distort it, and
// on a network, where who is heard changes.
void recording_choose_links(Scenario *scenario);

// Each writes a line of at most LONGEST_ROW bytes, and returns its length.
size_t recording_header(const Job *job, char *line);
size_t recording_row(const RecordedCar *car, char *line);
