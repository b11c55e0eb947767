// Levenberg and Marquardt's descent. One tile holds a candidate and its neighbours on each side in
// every free parameter, so one drive through the log gives both the residuals and their slopes.
#pragma once

#include "sim/calibration/residuals.h"

typedef struct {
    Candidate car;
    Starts starts;
    Candidate usual; // to which a faint pull holds what the log leaves free
    Candidate most;  // each parameter's own upper bound, or less
    bool is_free[PARAMETER_COUNT];

    // On the scale of the descent, and as of the last one. The starts are allowed for.
    double information[PARAMETER_COUNT]; // if all else were known
    double covariance[PARAMETER_COUNT][PARAMETER_COUNT];
} Estimate;

// Of cost. A step of one standard deviation gains 0.5.
#define ROUGH_GAIN 1.0
#define FINE_GAIN 0.02

// Both leave the estimate's residuals in lane 0. Descent also weighs them, and ends at a step
// that lowers the cost by less than `least_gain`.
void estimate_evaluate(const Estimate *estimate, Residuals *residuals);
void estimate_descend(Estimate *estimate, Residuals *residuals, double least_gain);

// Half of a 95% interval, in the parameter's unit.
double estimate_uncertainty(const Estimate *estimate, Parameter parameter);
