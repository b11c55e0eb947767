// The optional profiles, made from a finished report and a list with one part from each worker:
//   worker, rank, pid
//   clock_behind_ns   to add to its times, for those of the launcher's host
//   functions   as from sampler_stop
//   kernels     {bytes: {stage: moved in all}, copy_bytes_per_s, lanes_used, lanes_launched}
//   ticks       [[tick, missed, began_ns, [phase, ended_ns], ...]]
#pragma once

#include "monitor/collect/findings.h"

// Adds traffic, work-group use and grades to the report's `kernels`.
void kernel_profile_add(json_t *report, const json_t *parts);

// Adds the workers to the report's `functions` and `flame_graphs`. Returns their samples together.
json_t *cpu_profile_add(json_t *report, const json_t *parts);

// The last step of each profile, which lists its files in the report. `workers` is from
// cpu_profile_add, or NULL.
bool cpu_profile_write(json_t *report, const json_t *workers, const char *stem, Error *error);
bool memory_report_write(json_t *report, const char *stem, Error *error);
bool profile_file_add(json_t *report, const json_t *value, JsonPrinter *print, const char *path,
                      Error *error);

JsonPrinter cpu_profile_print;                             // of {report, workers}
JsonPrinter cpu_profile_print_folded, memory_report_print; // of the report

// By `self_s` and `blocking_s` together, costliest first.
void functions_sort(json_t *rows);

// These take over the rows, and the stacks: {"outermost;...;innermost": seconds}.
void functions_add(json_t *report, json_t *rows);
void flame_graph_add(json_t *report, const char *name, double pid, json_t *stacks);
#define WAITING_FRAME "[waiting]" // the innermost, of time that was not spent on the CPU

// In the report's `bottlenecks`, or NULL.
json_t *finding_find(const json_t *report, Bottleneck kind, int pid);
void finding_preface(json_t *finding, const char *sentence); // to its evidence

// In Chrome's trace event format, with time 0 at `began_ns`.
json_t *trace_build(const json_t *report, const json_t *parts, double began_ns);
