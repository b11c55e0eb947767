// What a recording holds, and its columns.
#pragma once

#include "base/bytes.h"
#include "sim/recording/city_snapshot.h"
#include "sim/scenario/scenario.h"

enum { LONGEST_ROW = 8192 };

typedef struct {
    const Job *job;
    int32_t tick, position;
    int64_t mark; // of its true place, unwrapped
    const CarView *view;
    const CityView *city;  // of which that is a part, or NULL
    const char *id, *edge; // in a city: its cells of text
} RecordedCar;

bool recording_is_mcap(const char *path); // or else it is CSV

// Sets the job's `recorded_links` and `recorded_beams`. Fails for a world too large for the format.
bool recording_prepare(Scenario *scenario, const char *path, Error *error);

// Each writes a line of at most LONGEST_ROW bytes, and returns its length.
size_t recording_header(const Job *job, char *line);
size_t recording_row(const RecordedCar *car, char *line);

// A city's row has names from its files, which can be of any length.
void recording_city_row(const Scenario *scenario, int32_t tick, const CityView *car, Bytes *text);
