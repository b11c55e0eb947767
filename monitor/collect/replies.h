// How long a program has held the run's control steps over the last few samples.
#pragma once

#include "base/text.h"
#include "monitor/collect/observation.h"

enum { WINDOW_SAMPLES = 5 };

// All zero to begin with, and for a member that is no program.
typedef struct {
    // Rings of the member's running figures.
    double reply_s[WINDOW_SAMPLES], holding_s[WINDOW_SAMPLES], steps[WINDOW_SAMPLES];
    double held_s; // within the window
    double step_s; // the mean of the steps that it answered there, or NaN
} Replies;

// Call after each sample, which `taken` counts.
void replies_follow(Replies *replies, const Member *member, size_t taken);

// "held each step for 31.0 ms", or "has held one step for 2.50 s".
Text replies_describe(const Replies *replies, const Member *program);
