// Starts the workers and the monitor of a run, and sees every one of them to its end.
#pragma once

#include "base/file.h"
#include "base/json.h"
#include "sim/job.h"

// `briefing` is the monitor's, and gains the workers. `ending` gets how the run ended: STATUS_OK, a
// signal's status, or a failure. Returns whether a monitor wrote that into the report.
bool supervisor_run(const Job *job, const char *folder, json_t *briefing, Error *ending);
