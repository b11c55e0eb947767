// The monitor process of a run. It samples every process, collects telemetry, keeps LIVE_FILE
// current in the run's folder, and writes the reports.
#pragma once

// The launcher's briefing, in the run's folder:
//   report        as from report_begin, with what is known at the start
//   began_ns      when the launcher started
//   other_cpu_s   of processes that have already ended
//   realtime, tick_s, planned_ticks, kernel_names
//   monitoring    false to sample only at the start and the end
//   workers       [{rank, cars, device}]
//   pids          of those on this host; added once they are started, which is after the monitor
#define BRIEFING_FILE "briefing.json"
#define STEM_FILE "stem" // where to save the report: a path, which need not be valid in JSON
#define RESCUE_FILE "report.json" // the final report, if it could not be saved there
#define LIVE_FILE "live.json"

int collector_main(int argc, char **argv);
