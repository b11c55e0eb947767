// Builds the kernel's text for a device.
#pragma once

#include "gpu/devices.h"

// With a digit, it ends the names that are a controller file's own. Messages leave it out.
#define FILE_SUFFIX "_of_file"

typedef struct {
    uint32_t features;
    const char *controller_files; // or NULL
    bool vectorise_lanes;
} ProgramOptions;

// Release `*program` even on failure, unless it is NULL. An error in a controller file is bad
// input, and names its file and line.
bool program_build(cl_context context, const Device *device, ProgramOptions options,
                   cl_program *program, Error *error);
