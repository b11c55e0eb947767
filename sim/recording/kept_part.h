// Whether a recording can go on from the part of a file that a checkpoint keeps.
#pragma once

#include "base/bytes.h"
#include "base/output.h"
#include "sim/checkpoint/checkpointing.h"

// `layout` is what a file must say near its start of its columns or topics. A what-if may have
// others, and a new name may ask for another format. Then the output keeps nothing, with a note;
// but if it is that file itself, it is refused.
bool kept_part_settle(KeptPart *kept, const Bytes *layout, const Output *output, Scenario *scenario,
                      Error *error);
