// The look all round that comes before a descent.
#pragma once

#include "sim/calibration/least_squares.h"

// Tries tiles of cars from all over the ranges of the free parameters from `first` to `last`, so
// that descent starts near a car that is nothing like the model.
void estimate_search(Estimate *estimate, Residuals *residuals, Parameter first, Parameter last,
                     int tiles);
