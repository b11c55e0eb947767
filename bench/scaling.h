// Throughput, tick time and memory as the fleet grows, on each backend and device.
#pragma once

#include "bench/bench.h"
#include "sim/scenario/scenario.h"

enum { SCALING_VEHICLES = 8, SCALING_MOST_WORLDS = 1 << 17 };

// The scenario in worlds of SCALING_VEHICLES cars or of its traffic, from 2 worlds up by fours.
// `steps` is 0 to suit each size. Returns {rows: [...], crossovers: [...]}, or NULL.
json_t *scaling_run(const BenchOptions *options, const char *binary, const Scenario *scenario,
                    int most_worlds, double steps, Error *error);

JsonPrinter scaling_print;
