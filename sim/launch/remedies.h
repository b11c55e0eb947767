// Which of the remedies for a bottleneck a run has not already taken, and would be allowed.
#pragma once

#include "monitor/collect/findings.h"
#include "sim/hosts/host_resources.h"
#include "sim/scenario/scenario.h"

// Once the scenario has been placed on these hosts.
Remedies remedies_open(const Scenario *scenario, const HostResources *host_resources);
