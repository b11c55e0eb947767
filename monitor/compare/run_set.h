// One side of a comparison: some runs' reports, and what can be said of them together. Nothing here
// depends on their order.
#pragma once

#include "monitor/metrics/facts.h"
#include "monitor/metrics/metrics.h"
#include "monitor/metrics/statistics.h"

enum { MAX_RUNS = 1000 };

typedef struct {
    const char *label;
    json_t *reports; // the complete runs or, if there are none, the others
    size_t incomplete;
    bool is_complete; // whether `reports` are complete runs
} RunSet;

// From a report, or a folder of them. Free the side even on failure.
bool run_set_load(RunSet *side, const char *path, Error *error);
RunSet run_set_of(const char *label, const json_t *reports);
void run_set_free(RunSet *side);

// Sorted, from the runs that measured it, for the caller to free.
Values run_set_values(const RunSet *side, const char *metric);
double run_set_median(const RunSet *side, Metric metric); // NaN if none measured it

// For each fact, the sorted list of its distinct values, with null for runs that lack it.
json_t *run_set_facts(const RunSet *side, FactsOf *facts_of);
