// The allocator's own figures.
#pragma once

#include <stdint.h>

// jemalloc's statistics in bytes; all zero in a build without jemalloc.
typedef struct {
    uint64_t allocated; // asked for by the program
    uint64_t active;    // in pages that hold allocations
    uint64_t resident;
    uint64_t mapped;
} HeapFigures;

HeapFigures heap_figures(void);
