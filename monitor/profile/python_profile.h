// What was learnt of users' Python programs, as parts of the report.
#pragma once

#include "monitor/profile/python_stacks.h"

// Adds to the report's `functions`, `flame_graphs`, `allocations`, `bottlenecks` and notes, from
// the folder in which python_sampler.h and python/qfleet/profiling have left their files.
void python_functions_add(json_t *report, const char *folder);
void python_allocations_add(json_t *report, const char *folder);

// The rest is what those are built from.

// Rows of the report's `functions`, costliest first: of one program, or with 0 of all.
json_t *python_functions_list(const PythonStacks *stacks, int program);

// Names the costliest function in the finding of a slow program, or in a finding of its own.
void python_finding_add(json_t *report, const PythonStacks *stacks);
