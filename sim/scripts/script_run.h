// A run whose external cars are driven by scripts that were written for the real car.
#pragma once

#include "sim/launch/launcher.h"

typedef struct {
    const char *python;
    const char *setup; // or NULL
    char *const *files;
    size_t file_count;
    bool prints_to_errors; // so that standard output holds only the report
} Scripts;

// Only the scenario's settings have been read. Free it even on failure.
LaunchResult script_run(const Scripts *scripts, Scenario *scenario, LaunchOptions options);
