// The random numbers of the demand. Each is a pure function of the seed, the id of a vehicle or a
// flow, and the vehicle's number in that flow.
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t seed, id_digest;
    int32_t number;
} Drawer;

typedef enum {
    DRAW_GAP = 1000, // clear of the simulation's streams
    DRAW_TYPE,
    DRAW_ROUTE,
    DRAW_SPEED_FACTOR,
    DRAW_LANE,
    DRAW_POSITION,
    DRAW_SPEED,
    DRAW_ARRIVAL
} Purpose;

double draw_uniform(Drawer drawer, Purpose purpose); // strictly between 0 and 1

// A normal distribution, cut off at both ends.
typedef struct {
    double mean, deviation, least, most;
} CutNormal;

double draw_cut_normal(Drawer drawer, Purpose purpose, CutNormal normal);
