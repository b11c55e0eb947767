#include "sim/road/grid.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static uint32_t buckets_for(int32_t count) {
    uint32_t buckets = 16;
    while (buckets < 2 * (uint32_t)count)
        buckets *= 2;
    return buckets;
}

Grid grid_make(int32_t capacity) {
    return (Grid){0, memory_allocate(buckets_for(capacity), sizeof(int32_t)),
                  memory_allocate((size_t)capacity, sizeof(int32_t)), 0};
}

void grid_free(Grid *grid) {
    free(grid->heads);
    free(grid->next);
}

// Cells are twice the reach wide, so a search covers two of them each way.
void grid_reset(Grid *grid, int32_t count, double reach_m) {
    grid->cells_per_m = 0.5 / reach_m;
    grid->mask = buckets_for(count) - 1;
    memset(grid->heads, -1, (grid->mask + 1) * sizeof *grid->heads);
}

// The offset makes the conversion round down on both sides of zero.
static uint32_t cell_of(double cells) {
    return (uint32_t)(int64_t)(cells + 0x1p40);
}

// The low bits of x and y are the bucket's own, so neighbouring cells never share one.
static uint32_t bucket_of(const Grid *grid, uint32_t x, uint32_t y) {
    const uint32_t mixed = ((x >> 1) * 0x9E3779B9U + (y >> 1) * 0x85EBCA6BU);
    return ((mixed ^ mixed >> 16) << 2 | (x & 1) << 1 | (y & 1)) & grid->mask;
}

void grid_add(Grid *grid, int32_t index, Point point) {
    int32_t *head = &grid->heads[bucket_of(grid, cell_of(point.x * grid->cells_per_m),
                                           cell_of(point.y * grid->cells_per_m))];
    grid->next[index] = *head;
    *head = index;
}

void grid_search(const Grid *grid, Point point, int32_t chains[GRID_NEIGHBOURS]) {
    const uint32_t x = cell_of(point.x * grid->cells_per_m - 0.5);
    const uint32_t y = cell_of(point.y * grid->cells_per_m - 0.5);
    for (uint32_t i = 0; i < GRID_NEIGHBOURS; i++)
        chains[i] = grid->heads[bucket_of(grid, x + i / 2, y + i % 2)];
}
