// Lays each candidate's path over the fixes of one window, by the turn and shift that fit best.
#pragma once

#include "sim/calibration/residuals.h"

// The poses in those rows become residuals.
void window_align(Residuals *residuals, Stretch window);
