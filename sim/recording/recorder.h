// Writes world 0 as CSV. It is a thread of the launcher and a peer of the workers: it returns
// credit only for rows that are written, so when it falls behind it slows them and drops nothing.
#pragma once

#include "sim/core/job.h"

typedef struct Recorder Recorder;

// Creates the file. Failures after that reach the launcher as MESSAGE_FAILED.
Recorder *recorder_start(const Job *job, const char *folder, const char *path, Error *error);

// Returns at once, even from a file that accepts nothing, such as a pipe that nobody reads.
void recorder_stop(Recorder *recorder);
