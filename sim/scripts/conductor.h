// The Python process that runs the scripts and drives their cars: qfleet/scripts/conductor.py. It
// leads a process group, which holds all that the scripts start.
//
// It is sent one line of JSON, the brief, and answers with two objects. The first, once every
// script has come to its first read, is the plan that staging.h describes. The second comes when
// the run is over, and is empty. In place of either it may send a failure, with `message`,
// `is_lack` if something must be installed, and `is_late` if it came after the run.
#pragma once

#include "base/json.h"

typedef struct {
    int pid; // 0 until it is started
    int socket;
} Conductor;

// Blocks the signals that stop a run. End the conductor whether or not this succeeds.
bool conductor_start(Conductor *conductor, const char *python, bool prints_to_errors, Error *error);

// No script runs before this. The plan is the caller's to free. It is NULL if a script fails first,
// or a signal asks us to stop.
json_t *conductor_await_plan(Conductor *conductor, const json_t *brief, Error *error);

// Says that the run is over, and waits while the scripts tidy up; 0 s is no limit. Returns whether
// a script's failure has replaced the run's ending.
bool conductor_finish(Conductor *conductor, double timeout_s, Error *ending);

// Kills whatever is left of its group.
void conductor_end(Conductor *conductor);
