// Finds an OpenCL device that passes its trial, or measures a host's speed, in a child process.
#pragma once

#include "base/file.h"
#include "comms/process/child.h"
#include "gpu/devices.h"
#include "sim/hosts/speed_trial.h"
#include "sim/scenario/device_trial.h"

typedef struct {
    bool usable;
    Error why_not;
    Text passed_over; // why better devices were, or ""
    bool is_listed;   // false if a driver failed before the devices were known
    int device_count, index;
    DeviceSet devices;  // that one, and unless it was asked for by its index, those like it
    Device device;      // without a name if there is none; its `id` holds only in the child
    double steps_per_s; // from a trial of speed
} Probe;

// Probes the device at `index`, or for -1 each in turn until one is usable. The trial runs on a
// kernel that is built for `job`; with NULL there is none, nor for a CPU in whose place the job
// would take the native backend.
//
// Each device has a child, which keeps OpenCL and its crashes out of the launcher, and warms the
// driver's cache before several workers can race for it. A stop signal cuts it short, and is
// returned; otherwise 0.
int probe_in_child(int index, const Job *job, Probe *probe);

// The same on a loop of the caller's, which asks twice a second or more whether it goes on. Then
// `probe` is the answer. A driver that hangs is killed.
typedef struct {
    Probe probe;
    uv_loop_t *loop;
    const Job *job;
    Job trial; // which is the job in a trial of speed
    int index, file;
    Child child;
    AwakeClock clock;
    Path drivers; // a pattern for their ICD files, once they must be tried apart
    size_t drivers_tried;
    bool is_cancelled;
    Error failure; // of the child, to start or to end
} Probing;

void probe_start(Probing *probing, uv_loop_t *loop, int index, const Job *job);
// In its place: the answer has only `usable`, `why_not` and `steps_per_s`.
void probe_start_trial(Probing *probing, uv_loop_t *loop, SpeedTrial trial, const Job *job);
bool probe_is_running(Probing *probing);
void probe_cancel(Probing *probing);

int probe_main(int argc, char **argv);
