// Lets a program look at a simulation of whole worlds between two ticks. The cars then sense and
// hear as the next tick begins, which that tick does not repeat. That also scores them, so the
// scores from before are kept in `unperceived`, and results do not depend on who has looked.
#pragma once

#include "sim/core/simulation.h"

// Leaves on the host all that a CarView or a Car is made from.
bool perception_run(Simulation *simulation, Error *error);

size_t perception_kept_bytes(const ShardData *data);

// Exchanges the host's copy of the scores with those that are kept.
void perception_swap(Simulation *simulation);

// In place of simulation_results.
bool perception_results(Simulation *simulation, FleetTotals *totals, Error *error);
