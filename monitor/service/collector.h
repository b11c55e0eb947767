// The monitor process of a run. It samples every process, collects telemetry, keeps LIVE_FILE
// current in the run's folder, and writes the reports.
#pragma once

// In the run's folder, beside the setup.
#define STEM_FILE "stem" // where to save the report: a path, which need not be valid in JSON
#define RESCUE_FILE "report.json"       // the final report, if it could not be saved there
#define PAGE_DATA_FILE "page_data.json" // at the end, for a launcher that must write the page anew
// Only for a run that saves no report: empty until the launcher writes the final one into it, so
// that a program which has it open can read that after the folder has gone.
#define FINAL_FILE "final.json"
#define LIVE_FILE "live.json"

int collector_main(int argc, char **argv);
