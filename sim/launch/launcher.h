// One run, from a resolved scenario to its report.
#pragma once

#include "comms/transport/rendezvous.h"
#include "sim/checkpoint/checkpointing.h"

typedef struct {
    bool kernels, functions, memory;
} ProfileChoice;

typedef struct {
    const Rendezvous *rendezvous;                      // of size 1 for a run on one host
    const char *out_folder;                            // NULL to leave no report's files
    const char *html_path;                             // for a copy of the page, or NULL
    const char *record_path, *trips_path, *trace_path; // or NULL
    int serve_port;                                    // 0 for any, and -1 for none
    ProfileChoice profile;
    Checkpointing *checkpointing; // or NULL
    // If set, a program that quits completes the run. This is called once the run is over, and
    // returns whether it has changed the ending.
    bool (*conclude)(void *context, Error *ending);
    void *conclude_context;
} LaunchOptions;

typedef struct {
    json_t *report; // NULL if the run was refused; the caller's to free
    Path stem;      // of the report's files, if any are left
    Error ending;   // STATUS_OK for a run that completed
} LaunchResult;

// This process becomes the launcher: it takes that name, and the signals that stop a run.
LaunchResult launcher_run(Scenario *scenario, const LaunchOptions *options);

// The report of a run that came to this end before it could be launched.
LaunchResult launcher_report_unstarted(Scenario *scenario, const LaunchOptions *options,
                                       const Error *ending);
