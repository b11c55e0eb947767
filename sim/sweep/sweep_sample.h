// Chooses some points to stand for many, since to resolve one takes up to a millisecond.
#pragma once

#include "sim/sweep/sweep_plan.h"

typedef struct {
    const SweepPlan *plan;
    int32_t count, offered;
    bool *seen[MAX_SWEEP_AXES]; // for each value
} SweepSample;

// Of `count` points, which are then offered one by one.
SweepSample sweep_sample_make(const SweepPlan *plan, int32_t count);
void sweep_sample_free(SweepSample *sample);

// It takes 250 spread evenly, the last, and the first to have each value. Of a key with more than
// 250 numbers, only the first and the last count.
bool sweep_sample_takes(SweepSample *sample, int32_t point);
