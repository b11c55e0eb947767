// Runs two candidates in pairs, until their comparison is clear.
#pragma once

#include "bench/bench.h"

typedef struct {
    Candidate new, base;
    Candidate alone; // the new one's runs that had the machine to themselves
    Run new_warm_up, base_warm_up;
    uint64_t began_ns;
} Candidates;

// Whether a command takes so much of the budget that its warm-up had better count as a run.
bool candidates_are_slow(const BenchOptions *options, const Candidates *candidates);

// After the warm-ups, of which the base's may have been left out. Gives the comparison, or NULL.
json_t *pairs_compare(const BenchOptions *options, Candidates *candidates, Error *error);
