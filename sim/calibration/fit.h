// The order in which a car is fitted: the motor, then the steering, then what may or may not be
// there, and last the path over ever longer windows.
#pragma once

#include "sim/calibration/least_squares.h"

typedef struct {
    Estimate estimate;                  // from the whole log
    bool is_shown[PARAMETER_COUNT];     // of a limit or a delay: the log fits clearly worse without
    Residuals residuals;                // the estimate's, in lane 0
    double held_out_rms[CHANNEL_COUNT]; // of a car that was fitted without that part; or NaN
    bool strays;                        // from the fixes, within the second shortest window
} Fit;

void fit_run(Fit *fit, const DriveLog *log, const VehicleSpec *model);
void fit_free(Fit *fit);

// Of lane 0 over the rows that count, without outliers or idle rows. NaN if there are none.
double residuals_rms(const Residuals *residuals, Channel channel);
