// What the launcher knows of a run before it starts, as its report and as the monitor's briefing.
#pragma once

#include "sim/hosts/placement.h"

json_t *briefing_report(const Scenario *scenario);

// Adds to the report what placement has settled. `roster` is NULL on one host.
json_t *briefing_make(const Job *job, const Placement *placement, const Site *sites,
                      const json_t *roster, json_t *report, uint64_t began_ns);
