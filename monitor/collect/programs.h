// The programs that drive external cars, as the monitor learns of them.
#pragma once

#include "base/json.h"
#include "monitor/collect/observation.h"

// The launcher keeps a list of them in the run's folder, in the order in which they joined:
//   pid            0 if it cannot be seen
//   earlier_cpu_s  its CPU time when it joined
//   cars           how many it drives
//   reply_s        the time that it has taken over its orders
//   timers         from programs_read_timers
#define PROGRAMS_FILE "programs.json"

// Replaces the contents of `timers` by those in a program's message. False if that is malformed.
bool programs_read_timers(const char *text, size_t size, json_t *timers);

// `programs` is that list, or NULL. Each that can be seen becomes a member.
void programs_observe(const json_t *programs, Observation *observation);

// Sets the report's `timers`, and adds metrics for each so that runs can be compared by them.
void programs_report(const json_t *programs, json_t *report);
