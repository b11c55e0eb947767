// A live sample in one line, for the progress line and for pipes.
#pragma once

#include "base/json.h"
#include "base/text.h"

// Of its launcher, by which a run is known.
double live_pid(const json_t *sample);
// "12.5 of 30 s"
Text live_progress(const json_t *sample);

// Summed PSS.
double live_memory_bytes(const json_t *sample);

Text live_line(const json_t *sample);

// How the traffic on a network goes, trouble first; or nothing.
Text live_traffic(const json_t *sample);

// Each host with its CPU, or nothing if there is only one.
Text live_hosts(const json_t *sample);

// What programs have timed, or nothing.
Text live_timers(const json_t *sample);

// The median work of a tick, and in real time its lateness; or nothing before the first.
Text live_ticks(const json_t *sample);

// Where the live page is served, or nothing.
Text live_address(const json_t *sample);

// The bottlenecks from the `first` on: "slow_program (pid 7), memory_growth (pids 7 and 8)".
// It leaves out the pids if it would otherwise be over `width`.
Text live_findings(const json_t *sample, size_t first, int width);
