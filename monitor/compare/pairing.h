// The runs that a benchmark took in pairs, which it marks in each report as `run.pair`.
#pragma once

#include "monitor/compare/run_set.h"

// A metric of runs that went at once: the time asleep, and the CPU time of each busy core.
#define UNCONTENDED_TIME "time.uncontended_ms"

// Both sides' reports from the latest benchmark that they share, in the order of its pairs. Returns
// whether there is one; if not, the sides are as they were given. Free both.
bool run_sets_pair(const RunSet *base, const RunSet *new, RunSet *paired_base, RunSet *paired_new);

// NULL for a run that was not in a pair.
const json_t *pair_mark(const json_t *report);

// Whether any of its runs was paused in turns with another.
bool run_set_has_pauses(const RunSet *side);
