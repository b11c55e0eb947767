#include "sim/obstacles/outline.h"

#include <stdlib.h>

#include "base/memory.h"

enum { SOLID = 1, UNDERSIDE_TRACED = 2 };

// Each is a quarter turn to the left of the last.
enum { EAST, NORTH, WEST, SOUTH, HEADINGS };

// A rim of empty cells lies round the grid, so that a walk needs no bounds.
static uint8_t *mark_at(const CellGrid *grid, int column, int row) {
    return &grid->marks[(size_t)(row + 1) * (grid->width + 2) + (column + 1)];
}

CellGrid cell_grid_create(int width, int height, Point origin, Point across) {
    return (CellGrid){width, height, memory_allocate(width + 2, height + 2), origin, across};
}

void cell_grid_fill(CellGrid *grid, int column, int row) {
    *mark_at(grid, column, row) = SOLID;
}

static Point corner_place(const CellGrid *grid, int x, int y) {
    return (Point){grid->origin.x + x * grid->across.x - y * grid->across.y,
                   grid->origin.y + x * grid->across.y + y * grid->across.x};
}

// Of the four cells at a corner, the one that is ahead and to the left.
static bool is_solid_on_left(const CellGrid *grid, int x, int y, int heading) {
    return *mark_at(grid, x - (heading == NORTH || heading == WEST),
                    y - (heading == WEST || heading == SOUTH));
}

// Goes once round, eastward from a corner, and returns the number of edges. `ends` may be NULL.
static int32_t outline_walk(CellGrid *grid, int first_x, int first_y, Point *ends) {
    int x = first_x;
    int y = first_y;
    int heading = EAST;
    int32_t edges = 0;
    do {
        if (heading == EAST)
            *mark_at(grid, x, y) |= UNDERSIDE_TRACED;
        x += (heading == EAST) - (heading == WEST);
        y += (heading == NORTH) - (heading == SOUTH);
        const int right = (heading + HEADINGS - 1) % HEADINGS;
        if (is_solid_on_left(grid, x, y, right))
            heading = right;
        else if (!is_solid_on_left(grid, x, y, heading))
            heading = (heading + 1) % HEADINGS;
        else
            continue;
        if (ends)
            ends[edges] = corner_place(grid, x, y);
        edges++;
    } while (x != first_x || y != first_y || heading != EAST);
    return edges;
}

// Every outline runs east under some solid cell, and the first such that is met is at a corner.
bool cell_grid_outline(CellGrid *grid, int64_t most_edges, Walls *walls) {
    for (int row = 0; row < grid->height; row++)
        for (int column = 0; column < grid->width; column++) {
            if (*mark_at(grid, column, row) != SOLID || *mark_at(grid, column, row - 1))
                continue;
            const int32_t edges = outline_walk(grid, column, row, NULL);
            most_edges -= edges;
            if (most_edges < 0)
                return false;
            Point *points = memory_allocate(edges + 1, sizeof *points);
            points[0] = corner_place(grid, column, row);
            outline_walk(grid, column, row, points + 1);
            APPEND(walls->items, walls->count) = (Wall){points, edges + 1, .encloses_solid = true};
        }
    return true;
}
