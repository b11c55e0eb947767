// Finds the points near a point, in time that does not grow with their number: a hashed grid.
#pragma once

#include "sim/road/route.h"

typedef struct {
    double cells_per_m;
    int32_t *heads; // for each bucket, the last point in it, or -1
    int32_t *next;  // for each point, the one before it in its bucket
    uint32_t mask;
} Grid;

// For up to `capacity` points at a time.
Grid grid_make(int32_t capacity);
void grid_free(Grid *grid);

// Empties it, for `count` points that are numbered from 0, and searches as far as `reach_m`.
void grid_reset(Grid *grid, int32_t count, double reach_m);
void grid_add(Grid *grid, int32_t index, Point point);

enum { GRID_NEIGHBOURS = 4 };

// The starts of chains, to follow through `next`, that hold once each every point within reach, and
// some others. A chain may be empty, which is -1.
void grid_search(const Grid *grid, Point point, int32_t chains[GRID_NEIGHBOURS]);
