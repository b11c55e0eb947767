// Allocation that needs no check by its caller.
#pragma once

#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// Does not return if `block` is NULL. It then jumps to this thread's `memory_recovery` if that is
// set, as it is within every call of the library, and otherwise calls the program's
// `memory_exhausted`, which must end it.
__attribute__((returns_nonnull)) void *memory_required(void *block);

extern _Thread_local jmp_buf *memory_recovery;
extern void (*memory_exhausted)(void);

// Zeroed.
__attribute__((returns_nonnull)) void *memory_allocate(size_t count, size_t size);

// Zeroed and touched now, so that filling it later is not taken for growth.
__attribute__((returns_nonnull)) void *memory_allocate_resident(size_t count, size_t size);

// Makes room for one more element in an array that has only ever been grown by this function.
__attribute__((returns_nonnull)) void *memory_grow(void *array, size_t count, size_t size);

// Appends to a growing array: `APPEND(points, count) = point`.
#define APPEND(array, count)                                                                       \
    (*((array) = memory_grow((array), (count), sizeof *(array)), &(array)[(count)++]))
