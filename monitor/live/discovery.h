// Finds running fleets, and other QCar programs, through /proc.
#pragma once

#include "base/json.h"

// The live sample of each running fleet that this user may read, by the launcher's pid.
json_t *discovery_fleets(void);

// [{pid, name, role, index, run, run_name, car_numbers, serve_url, command, cpu_seconds, rss_bytes,
// threads}]: qfleet's processes and the programs that have joined them by run, then those with the
// role "other", whose program or script has "qcar" in its name.
json_t *discovery_qcar_processes(void);
