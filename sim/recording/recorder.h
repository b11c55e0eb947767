// Writes the first world as CSV or MCAP, and a city's trips. It is a thread of the launcher and a
// peer of the workers: it returns credit only for what it has dealt with, so when it falls behind
// it slows them and drops nothing.
#pragma once

#include "sim/checkpoint/checkpointing.h"

typedef struct Recorder Recorder;

// Creates the files, of which one may be NULL, or goes on from their `kept` parts. Failures after
// that reach the launcher as MESSAGE_FAILED.
Recorder *recorder_start(Scenario *scenario, const char *folder, const char *record_path,
                         const char *trips_path, const KeptPart kept[RECORDED_COUNT], Error *error);

// Ends the files, and fails if it cannot. After a run that has completed it waits for a pipe's
// reader until a stop signal, and after any other only while the reader keeps reading.
bool recorder_stop(Recorder *recorder, bool has_completed, Error *error);
