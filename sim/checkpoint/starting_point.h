// The choice among a folder's checkpoints.
#pragma once

#include "sim/checkpoint/checkpointing.h"

// The newest in a folder that is whole, or the file itself. Free it even on failure.
bool checkpoint_read_newest(const char *source, Checkpoint *checkpoint, Error *error);

// Sets `start` to the newest that is whole, is no later than `last_tick`, and whose recorded files
// are there. Each that is passed over gets a note.
bool starting_point_choose(Checkpointing *checkpointing, const char *source, int32_t last_tick,
                           Scenario *scenario, Error *error);
