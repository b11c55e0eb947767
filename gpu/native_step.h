// agents/ compiled as C, in its two forms. Each is slow to compile, and so has a file of its own.
// The model is passed by value so that the compiler knows that no store can change it.
#pragma once

#include "agents/step.h"

// part_step, with the lanes of a tile as vectors.
void fleet_step(Model model, Fleet fleet, Launch launch, int32_t part, int32_t parts);

// One tile of a staggered launch, a lane at a time.
void fleet_step_lanes(Model model, Fleet fleet, Launch launch, int32_t tile);
