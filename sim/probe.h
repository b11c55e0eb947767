// Finds an OpenCL device and proves, on a small fleet, that it gives the native backend's answer.
#pragma once

#include "gpu/devices.h"
#include "sim/job.h"

typedef struct {
    bool usable;
    Error why_not;
    int index;
    Device device; // its `id` holds only in the process that probed
} Probe;

// Runs a whole job in this process, as one shard.
bool probe_fingerprint(const Job *job, ShardOptions options, uint64_t *fingerprint, Error *error);

// `index` is negative for the best device. Without `trial` the kernel is neither built nor run.
Probe probe_device(int index, bool trial);

// The trial in a child, which keeps OpenCL out of the launcher and warms the driver's cache before
// several workers can race for it. A stop signal cuts it short, and is returned; otherwise 0.
int probe_in_child(int index, Probe *probe);

int probe_main(int argc, char **argv);
