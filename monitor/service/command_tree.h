// Runs any command and reports on its whole process tree.
#pragma once

#include "base/file.h"
#include "monitor/collect/findings.h"

typedef struct {
    json_t *report; // NULL if the command was not started; the caller's to free
    Path stem;
    int exit_status; // the command's, as a shell would give it
    Error error;     // STATUS_OK unless the command could not start, or the report be written
} TreeResult;

// `excluded_pid` is a child of ours, such as a profiler, that is no part of the tree; or 0. The
// advice names the remedies that are `open`.
TreeResult command_tree_run(char **command, const char *out_folder, int excluded_pid,
                            Remedies open);
