// How well the fitted car follows the log.
#pragma once

#include "sim/calibration/fit.h"

// Sets `fit`, `verdict` and `errors` of docs/calibration.md, and what goes with them.
void verdict_add(json_t *result, const Fit *fit);
