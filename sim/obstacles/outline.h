// The outlines of the solid cells of a grid.
#pragma once

#include "sim/obstacles/walls.h"

typedef struct {
    int width, height;
    uint8_t *marks; // for the caller to free
    Point origin;   // of the lower left corner, in metres
    Point across;   // from one cell to the next in its row; rows are a quarter turn to the left
} CellGrid;

// With no cell solid.
CellGrid cell_grid_create(int width, int height, Point origin, Point across);

// Row 0 is the lowest.
void cell_grid_fill(CellGrid *grid, int column, int row);

// Appends closed walls, and can do so only once. Cells that meet at a corner share an outline.
// False as soon as it has taken more than `most_edges`.
bool cell_grid_outline(CellGrid *grid, int64_t most_edges, Walls *walls);
