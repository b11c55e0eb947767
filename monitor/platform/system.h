// How busy the whole machine is.
#pragma once

#include "base/json.h"

// Of all cores, from 0 to 100, over a fifth of a second that this call waits.
double system_cpu_percent(void);

// CPU, load, memory, the working folder's disk, cgroup limits and GPUs. It too takes that time.
json_t *system_snapshot(void);

void system_print(const json_t *snapshot, FILE *stream);
