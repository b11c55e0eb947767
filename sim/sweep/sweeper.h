// A process that serves a sweep. It builds the kernel once, and then runs one whole point after
// another.
#pragma once

#include "base/file.h"
#include "sim/core/simulation.h"

// In a file that a worker and the pool both map, so that a point's ticks are seen as they pass.
typedef struct {
    bool has_kernel; // for the point in hand
    Simulation simulation;
} Progress;

// Makes the file if it is not there. NULL on failure.
Progress *progress_map(const char *folder, int32_t worker, Error *error);

Path sweeper_job_path(const char *folder, int32_t worker);

int sweeper_main(int argc, char **argv);
