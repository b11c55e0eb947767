#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"

#ifdef QFLEET_JEMALLOC
#include <jemalloc/jemalloc.h>
#endif

int memory_exhausted_status = STATUS_FAILED;

void *memory_required(void *block) {
    if (!block) {
        fputs("qfleet: out of memory\n", stderr);
        _exit(memory_exhausted_status);
    }
    return block;
}

void *memory_allocate(size_t count, size_t size) {
    return memory_required(calloc(count ? count : 1, size));
}

void *memory_allocate_resident(size_t count, size_t size) {
    void *block = memory_allocate(count, size);
    explicit_bzero(block, count * size);
    return block;
}

void *memory_grow(void *array, size_t count, size_t size) {
    // The capacity is the next power of two, so it need not be stored.
    const bool full = (count & (count - 1)) == 0;
    return full ? memory_required(reallocarray(array, count ? 2 * count : 1, size)) : array;
}

#ifdef QFLEET_JEMALLOC
static uint64_t heap_figure(const char *name) {
    size_t value = 0;
    size_t size = sizeof value;
    return mallctl(name, &value, &size, NULL, 0) == 0 ? value : 0;
}

HeapFigures memory_heap_figures(void) {
    uint64_t epoch = 1; // the statistics are stale until this is written
    mallctl("epoch", NULL, NULL, &epoch, sizeof epoch);
    return (HeapFigures){heap_figure("stats.allocated"), heap_figure("stats.active"),
                         heap_figure("stats.resident"), heap_figure("stats.mapped")};
}
#else
HeapFigures memory_heap_figures(void) {
    return (HeapFigures){0};
}
#endif
