// What the launcher knows of a run before it starts, as its report and as the monitor's setup.
#pragma once

#include "sim/hosts/placement.h"

json_t *run_info_report(const Scenario *scenario);
void run_info_add_port(json_t *report, int port); // on which it is served

// Adds to the report what placement has settled. `rank_table` is NULL on one host.
json_t *run_info_monitor_setup(const Job *job, const Placement *placement,
                               const HostResources *host_resources, const json_t *rank_table,
                               json_t *report, uint64_t began_ns);
