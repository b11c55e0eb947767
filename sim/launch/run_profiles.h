// Turns the workers' parts, and what was sampled of programs, into the profile files of a finished
// run.
#pragma once

#include "base/json.h"
#include "sim/scenario/scenario.h"

typedef struct {
    const char *stem; // the report's
    const char *trace_path;
    uint64_t began_ns;
    const char *run_folder;
    int sampler; // from run_profiles_begin
} ProfilePlaces;

// Starts to sample the run's programs, if it is to. Returns the sampler's pid, or 0.
int run_profiles_begin(Scenario *scenario, const char *folder);

// Ends the sampler, and adds to the report, which lists the files under `run.files`; the caller
// saves it.
bool run_profiles_write(const Job *job, json_t *parts, ProfilePlaces places, json_t *report,
                        Error *error);
