// The limits and delays that most logs do not show. Each counts only if a log fits clearly worse
// without it: left free, it would blur the rest, and ignored, it would bend them.
#pragma once

#include "sim/calibration/fit.h"

// Gives each the value at which it does nothing.
void options_idle(Estimate *estimate);

// Frees one, and returns whether it is kept.
bool option_try(Fit *fit, Parameter parameter);

// Adds and removes them until nothing changes.
void options_settle(Fit *fit);
