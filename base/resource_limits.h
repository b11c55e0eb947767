// The cores and the memory that this process may use.
#pragma once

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
