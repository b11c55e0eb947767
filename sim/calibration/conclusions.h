// What a fit says of each parameter: a value and its uncertainty, or why the log cannot tell.
#pragma once

#include "sim/calibration/fit.h"

// Sets `parameters`, `undetermined` and `keys` of docs/calibration.md, and adds to `notes`.
void conclusions_add(json_t *result, const Fit *fit);
