// Resets, saves and restores a simulation that has all of its job's worlds, and is resettable.
#pragma once

#include "sim/core/simulation.h"

// Puts the listed worlds, or for NULL the first, back at their tick 0, each as the world of the
// scenario with that one of `numbers`, or for NULL with its own. Their results so far are
// forgotten.
bool simulation_reset(Simulation *simulation, const int32_t *worlds, const uint32_t *numbers,
                      size_t count, Error *error);

// The bytes are the buffers as they lie in memory, so only a build of the same sources restores
// them. `scenario` tells scenarios apart. The caller frees the bytes.
bool simulation_save(Simulation *simulation, uint64_t scenario, void **bytes, size_t *size,
                     Error *error);

// Only bytes that have passed the check may be restored.
bool simulation_check_saved(const Simulation *simulation, uint64_t scenario, const void *bytes,
                            size_t size, Error *error);
bool simulation_restore(Simulation *simulation, const void *bytes, Error *error);
