// The live view of running fleets on a terminal.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t interval_ns;
    uint64_t end_ns; // or CLOCK_NEVER
} DashboardOptions;

// Until `q`, a signal or the end; `*signal_number` gets the signal, or 0. The terminal is restored
// in every case. False, having drawn nothing, if it cannot show a dashboard.
bool dashboard_run(DashboardOptions dashboard, int *signal_number);
