// This machine, and its limits on a process.
#pragma once

#include "base/json.h"
#include "base/resource_limits.h"

double host_address_space_bytes(void); // as ulimit -v allows; RLIM_INFINITY for no limit

// Raises the limit on open files as far as is allowed and of use, and returns it.
double host_raise_open_files(void);

// The report's `host` section.
json_t *host_describe(void);
