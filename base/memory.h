// Allocation for set-up, and the allocator's own figures.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// Ends the process with a message if `block` is NULL. Buffers whose size grows with the fleet do
// not come through here: they fail with an Error.
__attribute__((returns_nonnull)) void *memory_required(void *block);

extern int memory_exhausted_status; // with which it then exits

// Zeroed.
__attribute__((returns_nonnull)) void *memory_allocate(size_t count, size_t size);

// Zeroed and touched now, so that filling it later is not taken for growth.
__attribute__((returns_nonnull)) void *memory_allocate_resident(size_t count, size_t size);

// Makes room for one more element in an array that has only ever been grown by this function.
__attribute__((returns_nonnull)) void *memory_grow(void *array, size_t count, size_t size);

// Appends to a growing array: `APPEND(points, count) = point`.
#define APPEND(array, count)                                                                       \
    (*((array) = memory_grow((array), (count), sizeof *(array)), &(array)[(count)++]))

// jemalloc's statistics in bytes; all zero in a build without jemalloc.
typedef struct {
    uint64_t allocated; // asked for by the program
    uint64_t active;    // in pages that hold allocations
    uint64_t resident;
    uint64_t mapped;
} HeapFigures;

HeapFigures memory_heap_figures(void);
