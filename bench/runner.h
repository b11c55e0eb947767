// Timed runs of one scenario or command, each in a fresh process.
#pragma once

#include "base/file.h"
#include "base/json.h"
#include "bench/timeshare.h"

// What to run: a scenario's path and a list of KEY=VALUE, of which later ones win; or else a
// shell's command line.
typedef struct {
    const char *config;
    json_t *settings;
    const char *command;
    json_t *profiles; // the values of --profile; may be NULL
} Workload;

typedef struct {
    const char *binary;
    Workload workload; // not owned
    Path folder;       // for its reports
    json_t *reports;
} Candidate;

Candidate candidate_of(const char *binary, Workload workload, Path folder);
void candidate_free(Candidate *candidate);

typedef struct {
    Candidate *candidate;
    TimedRun timed;
    json_t *report;
    Path stem; // of the report's files; empty if there are none
} Run;

// Takes one run of a candidate, or one of each of two at once. Free the runs even on failure.
bool runs_take(Run *runs, int count, Error *error);

// A watched run that leaves no files. It fills the driver's cache and the processor's, and shows
// that the candidate works.
bool run_warm_up(Run *run, Error *error);

// Adds the report to its candidate's, and writes it as it now stands.
bool run_keep(Run *run, Error *error);
void run_remove_files(const Run *run);
void run_free(Run *run);

// Takes and keeps one run that has the machine to itself.
bool candidate_run(Candidate *candidate, Error *error);

// Each `runs` times. They take strict turns, so that a slow spell of the machine falls on all
// alike.
bool candidates_run_in_turns(Candidate *candidates, int count, int runs, Error *error);
