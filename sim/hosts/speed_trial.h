// Measures how fast a host steps cars. Every host steps the same small worlds, on the backend and
// the threads that its workers will have, so that the figures compare.
#pragma once

#include "sim/core/job.h"

typedef struct {
    Engine engine;  // with the threads of one fleet
    int32_t fleets; // that step at once, as the workers would
    int32_t cars;   // in each
} SpeedTrial;

// Whether the run has several hosts, and so much for them to do that their shares matter.
bool speed_trial_is_worthwhile(const Job *job);

// The trial as a small job, for a child process. It borrows from `job`, so do not free it.
Job speed_trial_job(const Job *job, SpeedTrial trial);

// Control steps of one car in a second, over all the fleets of such a job.
bool speed_trial_run(const Job *trial, double *steps_per_s, Error *error);

// Builds the trial's kernel for that device, if one is due and the job's own kernel will not do.
bool speed_trial_prepare(const Job *job, int device, Error *error);
