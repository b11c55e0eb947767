// Finds an OpenCL device and proves, on a small fleet, that it gives the native backend's answer.
#pragma once

#include "comms/child.h"
#include "gpu/devices.h"
#include "sim/job.h"

// What the trial uses, and so what every kernel is built with.
enum { TRIAL_FEATURES = FEATURE_FIRST_CONTROLLER << CONTROLLER_PLOEG };

typedef struct {
    bool usable;
    Error why_not;
    int index;
    DeviceSet devices; // that one, and unless it was asked for by its index, those like it
    Device device;     // its `id` holds only in the process that probed
} Probe;

// `index` is negative for the best device. The trial runs on a kernel that is built for `job`; with
// NULL there is none.
Probe probe_device(int index, const Job *job);

// The trial in a child, which keeps OpenCL out of the launcher and warms the driver's cache before
// several workers can race for it. A stop signal cuts it short, and is returned; otherwise 0.
int probe_in_child(int index, const Job *job, Probe *probe);

// The same on a loop of the caller's, which finishes it once the child is no longer running.
typedef struct {
    Child child;
    int file;
    Error failure; // to start
} Probing;

void probe_start(Probing *probing, uv_loop_t *loop, int index, const Job *job);
Probe probe_finish(Probing *probing);

int probe_main(int argc, char **argv);
