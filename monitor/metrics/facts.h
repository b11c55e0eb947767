// What makes two runs alike: comparisons, baselines and sweeps all match runs by these.
#pragma once

#include "base/json.h"

// A flat map of facts about one run.
typedef json_t *FactsOf(const json_t *report);
FactsOf config_facts;   // every setting by its dotted key, and the digests of its files
FactsOf scenario_facts; // those that can change the results, the seed among them
FactsOf machine_facts;  // the host, device and build, and whatever else weighs on the timings
FactsOf result_facts;   // the fingerprint
