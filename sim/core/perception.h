// Lets a program look at a simulation of whole worlds between two ticks. The cars then sense and
// hear as the next tick begins, which that tick does not repeat. That also scores them, so the
// scores from before are kept in `unperceived`, and results do not depend on who has looked.
#pragma once

#include "sim/core/simulation.h"

// Leaves on the host all that a CarView or a Car is made from.
bool perception_run(Simulation *simulation, Error *error);

// In place of simulation_step. Whoever has looked before a single tick is likely to look after it.
bool perception_step(Simulation *simulation, int32_t ticks, Error *error);

// On the host, for a car that has been reset in a tick that the others have perceived.
void perception_catch_up(Simulation *simulation, int32_t slot);

size_t perception_kept_bytes(const ShardData *data);

// In place of simulation_results.
bool perception_results(Simulation *simulation, FleetTotals *totals, Error *error);
