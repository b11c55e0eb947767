// Puts into the reports of a pair what only the benchmark could measure.
#pragma once

#include "bench/runner.h"

// Takes the pauses out of their times, if they ran `at_once`. A scenario's wall time and CPU time
// become those of the whole process that was started, which may be a script around qfleet.
void pair_figures_correct(Run runs[2], bool at_once);
