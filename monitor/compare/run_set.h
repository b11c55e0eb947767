// One side of a comparison: some runs' reports, and what can be said of them together. Nothing here
// depends on their order.
#pragma once

#include "monitor/metrics/facts.h"
#include "monitor/metrics/statistics.h"

enum { MAX_RUNS = 1000 };

typedef struct {
    const char *label;
    json_t *reports; // the complete runs or, if there are none, the others
    size_t incomplete;
    bool is_complete; // whether `reports` are complete runs
} Side;

// From a report, or a folder of them. Free the side even on failure.
bool side_load(Side *side, const char *path, Error *error);
Side side_of(const char *label, const json_t *reports);
void side_free(Side *side);

// Sorted, from the runs that measured it, for the caller to free.
Values side_values(const Side *side, const char *metric);

// For each fact, the sorted list of its distinct values, with null for runs that lack it.
json_t *side_facts(const Side *side, FactsOf *facts_of);
