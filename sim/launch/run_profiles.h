// Turns the workers' parts into the profile files of a finished run.
#pragma once

#include "base/json.h"
#include "sim/core/job.h"

typedef struct {
    const char *stem; // the report's
    const char *trace_path;
    uint64_t began_ns;
} ProfilePlaces;

// Adds to the report, which lists the files under `run.files`; the caller saves it. `*functions`
// gets the CPU profile or NULL, for the caller to free even on failure.
bool run_profiles_write(const Job *job, json_t *parts, ProfilePlaces places, json_t *report,
                        json_t **functions, Error *error);
