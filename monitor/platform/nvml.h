// NVIDIA GPUs, through the driver's management library if it is installed.
#pragma once

#include "base/json.h"

// [{name, busy_percent, memory_used_bytes, memory_total_bytes}]. Busy is the share of time in which
// any program's kernel ran.
json_t *nvml_gpus(void);
