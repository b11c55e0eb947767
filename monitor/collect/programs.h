// The programs that drive external cars, as the monitor learns of them.
#pragma once

#include "base/json.h"
#include "monitor/collect/observation.h"

// The launcher keeps a list of them in the run's folder, in the order in which they joined. The
// processes of scripts follow their conductor.
//   pid            0 if it cannot be seen
//   role           "program", or "conductor" for one that only passes the steps on to scripts
//   script         only for a script's process: the path of its file
//   earlier_cpu_s  its CPU time when it joined
//   cars           how many it drives
//   car_numbers    which, in ascending order
//   steps          how many control steps it has answered
//   reply_s        the time that it has taken over those
//   holding_s      for how long it has held one that it has yet to answer
//   timers         from programs_read_timers
//   own_metrics    as in a report
#define PROGRAMS_FILE "programs.json"

// Replaces the contents of `timers` by those in a program's `list`. False if that is malformed.
bool programs_read_timers(const json_t *list, json_t *timers);

// `programs` is that list, or NULL. Each that can be seen becomes a member.
void programs_observe(const json_t *programs, Observation *observation);

// Sets the report's `timers`, and adds metrics for each so that runs can be compared by them. Also
// adds the programs' own metrics.
void programs_report(const json_t *programs, json_t *report);

// Sets `car_numbers`, `step_ms` and `script` in a member's row of `processes`, and names a script's
// process by its file.
void program_fill_row(const Member *member, json_t *process_row);

// For a row of the role "program": "car 2's program", "the program of cars 1, 2 and 5", or for one
// that drives none "the script setup.py" or "the program that directs the traffic".
Text program_describe(const json_t *process_row);

// Any member, for evidence: "car 2's program (follow.py, pid 71)", "qcar-worker (pid 72)".
Text member_describe(const Member *member);
