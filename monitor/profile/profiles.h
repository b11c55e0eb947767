// The optional profiles, made from a finished report and a list with one part from each worker:
//   worker, rank, pid
//   clock_behind_ns   to add to its times, for those of the launcher's host
//   functions   as from sampler_stop
//   kernels     {bytes: {stage: moved in all}, copy_bytes_per_s, lanes_used, lanes_launched}
//   ticks       [[tick, missed, began_ns, [phase, ended_ns], ...]]
#pragma once

#include "base/json.h"

// Adds traffic, work-group use and grades to the report's `kernels`.
void kernel_profile_add(json_t *report, const json_t *parts);

// All workers' `functions` together, for the two printers.
json_t *cpu_profile_merge(const json_t *parts);
JsonPrinter cpu_profile_print, cpu_profile_print_folded;

// Of a report that has `buffers` and `run.predicted_memory_bytes`.
JsonPrinter memory_report_print;

// In Chrome's trace event format, with time 0 at `began_ns`.
json_t *trace_build(const json_t *report, const json_t *parts, double began_ns);
