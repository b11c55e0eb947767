// Says why a run is late, from how each worker spent the last two seconds.
//
// A worker's time is idle (waiting for the clock), blocked (waiting for what a peer had not yet
// sent), held (by the recorder), or else its own. Lateness spreads along links as blocked time, so
// the cause is the worker with the most time of its own, never those who wait for it.
#pragma once

#include "monitor/collect/findings.h"
#include "monitor/collect/observation.h"
#include "monitor/collect/replies.h"

// All zero to begin with.
typedef struct {
    struct Reading *readings; // a ring of WINDOW_SAMPLES for each worker
    Replies *replies;         // for each member, in case it is a program
    size_t replies_count;
    size_t taken, pause_clears; // counts of samples
    Findings now, whole_run;
} Diagnosis;

// Call after each sample.
void diagnosis_update(Diagnosis *diagnosis, const Observation *observation);
void diagnosis_free(Diagnosis *diagnosis);
