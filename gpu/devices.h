// The OpenCL devices that the ICD loader offers. A process that has called these cannot fork
// safely, so the launcher never does.
#pragma once

#include <CL/cl.h>
#include <stdint.h>

#include "base/error.h"

enum { MAX_DEVICES = 32 };

typedef struct {
    cl_device_id id;
    char name[256], platform[256], driver[128];
    bool is_cpu;
    bool rounds_correctly; // in division and square roots
    unsigned compute_units;
    uint64_t memory_bytes, max_buffer_bytes;
} Device;

// Indices from devices_list.
typedef struct {
    int of[MAX_DEVICES], count;
} DeviceSet;

// Call before any other OpenCL function. Limits the threads that a CPU driver starts.
void devices_configure(int cpu_threads);

// Returns how many; with none, fills `error` with what to install.
int devices_list(Device devices[MAX_DEVICES], Error *error);

// The device at `index`. An index of -1 means the best, -2 the next, and so on: GPUs come first.
// Returns its index, or -1.
int devices_choose(int index, Device *device, Error *error);

// The GPUs of the same model as the one at `index`, itself first; or a CPU device alone.
DeviceSet devices_like(int index);
