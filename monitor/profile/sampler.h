// A sampling profiler for this process. It uses a CPU-time timer on each thread and so needs no
// privilege, unlike perf. ZeroMQ's threads block the signal, and are never sampled.
#pragma once

#include "base/json.h"

enum { SAMPLES_PER_S = 250 };

// Covers the threads that exist now.
void sampler_start(void);

// {stacks: {"outermost;...;innermost": samples}, cpu_s: the whole process's, meanwhile}
json_t *sampler_stop(void);
