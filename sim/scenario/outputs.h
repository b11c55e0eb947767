// Checks a command's outputs against its scenario, before anything runs. `path` may be NULL.
#pragma once

#include "sim/scenario/scenario.h"

bool output_spares_inputs(const char *path, const Scenario *scenario, Error *error);

// That, and output_check.
bool output_suits(const char *path, const Scenario *scenario, Error *error);
