// How far each candidate is from the log, and how much each of the log's readings is to be trusted.
//
// A small error in steering takes a car anywhere in a minute, so poses are compared a *window* of
// time at a time. Each candidate's path in a window is first turned and shifted onto the fixes.
#pragma once

#include "sim/calibration/candidates.h"

typedef struct {
    double deviation; // of the residuals that are no outliers
    double inflation; // how many of them are worth one, where neighbours err alike; at least 1
} Noise;

typedef struct {
    const DriveLog *log;
    const VehicleSpec *model;
    size_t first, end;   // the rows that count
    Channel end_channel; // and the channels
    double window_s;
    bool rejects;                // outliers count for nothing, and not merely for less
    bool is_weighed;             // so that the noise and the trust stay as they are
    Readings residuals;          // the log's less the candidates'
    float *trust[CHANNEL_COUNT]; // of each row, from 0 to 1
    Noise noise[CHANNEL_COUNT];
} Residuals;

#define OUTLIER_TRUST 0.3f // and less, which is beyond about four deviations

void residuals_open(Residuals *residuals, const DriveLog *log, const VehicleSpec *model);
void residuals_close(Residuals *residuals);

void residuals_compute(Residuals *residuals, const Candidate candidates[TILE_LANES],
                       const Starts *starts);

// Sets the noise and the trust from the residuals of lane 0.
void residuals_weigh(Residuals *residuals);

// Half a chi-square, but for outliers.
double residuals_cost(const Residuals *residuals, int lane);

static inline double noise_weight(Noise noise) {
    return 1 / (noise.deviation * noise.deviation * noise.inflation);
}
