// The report as JSON. Its text form, the live views and comparisons are all made from that.
#pragma once

#include "base/file.h"
#include "monitor/collect/observation.h"

enum { REPORT_FORMAT = 1 };
#define REPORT_SAVE_PERIOD_NS (2 * NS_PER_S)
#define NOTABLE_GROWTH_BYTES (1 << 20) // of one line's allocations
#define REPORT_PREFIX "performance_report_"

// A report of a run that is starting now, with every section present and nothing measured.
json_t *report_begin(const char *name);

// `status` is that of the program: 0 is "completed", a signal "interrupted", else "failed".
void report_end(json_t *report, Status status, const char *error);
void report_add_note(json_t *report, const char *note);

// Replaces all that is measured. `kernel_names` is a list, and may be NULL.
void report_update(json_t *report, const Observation *observation, const json_t *kernel_names);

// For live views: the time, and the report's `run`, `metrics`, `hosts`, `processes`, `phases` and
// `timers`, with CPU percentages of the latest interval in place of the whole run.
json_t *report_live_sample(const json_t *report, const Observation *observation);

// Takes a free timestamped name in `folder`, and gives its path without the ending.
bool report_reserve(const char *folder, Path *stem, Error *error);

// The path of another file of the same run, such as cpu_profile_TIMESTAMP.txt.
Path report_sibling(const char *stem, const char *prefix, const char *ending);

// Replaces STEM.json and STEM.txt.
bool report_save(const json_t *report, const char *stem, Error *error);

// Refuses a file that is truncated, foreign or of a newer format.
json_t *report_load(const char *path, Error *error);

// Of a report or a live sample: the tick at which its timings begin, which is 0 unless the run went
// on from a checkpoint, and the number of ticks since.
double report_first_tick(const json_t *report);
double report_timed_ticks(const json_t *report);

bool report_is_of_network(const json_t *report);
bool report_is_of_city(const json_t *report);
const json_t *report_process(const json_t *report, int pid); // its row on this host, or NULL

// Of a row with a `file` and a `line`: "observer.py:40", or "" if it has none.
Text report_source_line(const json_t *row);

void report_print(const json_t *report, FILE *stream);
void report_print_summary(const json_t *report, FILE *stream); // its opening alone

void hosts_print(const json_t *report, FILE *stream);  // if there are several; or of a live sample
void timers_print(const json_t *report, FILE *stream); // or of a live sample
void python_functions_print(const json_t *report, size_t most, FILE *stream);
void allocations_print(const json_t *report, size_t most, FILE *stream);
void bottlenecks_print(const json_t *bottlenecks, FILE *stream);
