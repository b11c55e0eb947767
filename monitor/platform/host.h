// This machine, and the limits that its control groups put on us.
#pragma once

#include "base/json.h"

typedef struct {
    double cores;        // a quota, which may be fractional
    double memory_bytes; // both NaN for no limit
} CgroupLimits;

CgroupLimits host_cgroup_limits(void);

// `membership` is the text of /proc/PID/cgroup, and `root` is where the groups are mounted.
CgroupLimits cgroup_limits_read(const char *membership, const char *root);

// What this process can really use, after affinity and quotas.
int host_usable_cores(void);
double host_usable_memory_bytes(void);
double host_address_space_bytes(void); // as ulimit -v allows; RLIM_INFINITY for no limit

// Raises the limit on open files as far as is allowed and of use, and returns it.
double host_raise_open_files(void);

// The report's `host` section.
json_t *host_describe(void);
