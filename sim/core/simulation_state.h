// Resets, saves and restores a simulation that has all of its job's worlds, and is resettable.
#pragma once

#include "sim/core/simulation.h"

// Starts some worlds again, each at most once, and forgets their results so far. If that is all of
// them, the shard's clock starts again too.
bool simulation_reset(Simulation *simulation, const WorldStart *starts, size_t count, Error *error);

// The bytes are the buffers as they lie in memory, so only a build of the same sources restores
// them. `scenario` tells scenarios apart. The caller frees the bytes.
bool simulation_save(Simulation *simulation, uint64_t scenario, void **bytes, size_t *size,
                     Error *error);

// Only bytes that have passed the check may be restored.
bool simulation_check_saved(const Simulation *simulation, uint64_t scenario, const void *bytes,
                            size_t size, Error *error);
bool simulation_restore(Simulation *simulation, const void *bytes, Error *error);
