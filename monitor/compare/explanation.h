// Where the difference between two profiled sides comes from.
#pragma once

#include "base/text.h"
#include "monitor/compare/run_set.h"

// The comparison's `explained`, which docs/profiling-python.md describes. It is empty unless both
// sides were profiled.
json_t *explanation_make(const RunSet *base, const RunSet *new);

// A row of that for a person: "update (observer.py:40)", and "+1.20 s" or "+40.0 MiB".
Text explanation_place(const json_t *row);
Text explanation_change(const json_t *row);

// {stack: seconds in a mean run} over all processes, or NULL if no run has any. Frames lose their
// files, since the two sides may be copies of a program under other names.
json_t *explanation_stacks(const RunSet *side);
