// Drives many candidate cars through a log at once. Each is a lane of a tile, and moves by the
// engine's own functions.
#pragma once

#include "agents/math/arithmetic.h"
#include "sim/calibration/parameters.h"
#include "sim/settings/vehicle_models.h"

// One figure of every candidate. A heading is an Angle until it is set against the log.
typedef union {
    float of[TILE_LANES];
    Angle angles[TILE_LANES];
} Lanes;

// For each channel and row. Only those that the log measured mean anything.
typedef struct {
    Lanes *of[CHANNEL_COUNT];
} Readings;

// The model's own values, with a QCar 2's motor if it has none.
Candidate candidate_usual(const VehicleSpec *model);

bool model_has_tyres(const VehicleSpec *model);

// What each candidate's sensors would have read in the rows before `end`. Its poses are in a frame
// of its own. If it need not `steer`, only the speeds are given.
void candidates_drive(const DriveLog *log, const VehicleSpec *model,
                      const Candidate candidates[TILE_LANES], const Starts *starts, size_t end,
                      bool steer, Readings *readings);
