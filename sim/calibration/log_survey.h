// What can be told of a log without a model: its pauses, which cells are new, and how it was
// driven.
#pragma once

#include "sim/calibration/drive_log.h"

// Fills in the rest of a log from its rows, and empties the cells that must not be fitted.
void log_survey(DriveLog *log, json_t *notes);
