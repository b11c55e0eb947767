// Builds the kernel's text for a device.
#pragma once

#include "gpu/devices.h"

typedef struct {
    uint32_t features;
    const char *controller_files; // or NULL
    bool vectorise_lanes;
} ProgramOptions;

// Release `*program` even on failure, unless it is NULL. A failure prints the compiler's log. It is
// bad input, at a controller file's own line, only if the kernel builds without the files.
bool program_build(cl_context context, const Device *device, ProgramOptions options,
                   cl_program *program, Error *error);
