// A car's figures by name: the columns of the recording, and the arrays of the library.
#pragma once

#include "sim/core/car_view.h"
#include "sim/core/job.h"

// X(identifier, name). Those from EST_X on are what a car believes, with noise.
#define CAR_FIGURES(F)                                                                             \
    F(X, x)                                                                                        \
    F(Y, y)                                                                                        \
    F(HEADING, heading)                                                                            \
    F(SPEED, speed)                                                                                \
    F(ACCEL, accel)                                                                                \
    F(STEERING, steering)                                                                          \
    F(S, s)                                                                                        \
    F(GAP, gap)                                                                                    \
    F(GAP_ERROR, gap_error)                                                                        \
    F(CROSS_TRACK, cross_track)                                                                    \
    F(COMMAND, command)                                                                            \
    F(THROTTLE, throttle)                                                                          \
    F(STALE, stale)                                                                                \
    F(CAUTION, caution)                                                                            \
    F(AHEAD, ahead)                                                                                \
    F(PLACE, place)                                                                                \
    F(EST_X, est_x)                                                                                \
    F(EST_Y, est_y)                                                                                \
    F(EST_HEADING, est_heading)                                                                    \
    F(EST_SPEED, est_speed)                                                                        \
    F(EST_S, est_s)                                                                                \
    F(EST_GAP, est_gap)

#define FIGURE_ENUMERATOR(ID, name) FIGURE_##ID,
typedef enum { CAR_FIGURES(FIGURE_ENUMERATOR) FIGURE_COUNT } CarFigure;

extern const char *const car_figure_names[FIGURE_COUNT + 1]; // NULL-terminated

// `mark` is near the car's own, unwrapped. NaN for a figure that this car does not have,
// and for all of one that is not on the road.
double car_figure(const Job *job, int32_t position, int64_t mark, const CarView *car,
                  CarFigure figure);

// Of every car of a resettable shard of all the job's worlds, by world and then by car.
void car_figures_gather(const Job *job, const ShardData *data, CarFigure figure, double *values);
