// Timed runs of one scenario, each in a fresh process.
#pragma once

#include "base/file.h"
#include "base/json.h"

// What to run: the scenario's path and a list of KEY=VALUE, of which later ones win.
typedef struct {
    const char *config;
    json_t *settings;
} Workload;

typedef struct {
    const char *binary;
    Workload workload; // not owned
    Path folder;       // for its reports
    json_t *warm_up;   // the report of a run that is neither timed nor kept
    json_t *reports;
} Candidate;

Candidate candidate_of(const char *binary, Workload workload, Path folder);
void candidate_free(Candidate *candidate);

// Fills the driver's cache and the processor's, and shows that the binary can run the workload.
bool candidate_warm_up(Candidate *candidate, Error *error);

// Each `runs` times. They take strict turns, so that a slow spell of the machine falls on all
// alike.
bool candidates_run_interleaved(Candidate *candidates, int count, int runs, Error *error);
