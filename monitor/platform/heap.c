#include "monitor/platform/heap.h"

#ifdef QFLEET_JEMALLOC
#include <jemalloc/jemalloc.h>

static uint64_t heap_figure(const char *name) {
    size_t value = 0;
    size_t size = sizeof value;
    return mallctl(name, &value, &size, NULL, 0) == 0 ? value : 0;
}

HeapFigures heap_figures(void) {
    uint64_t epoch = 1; // the statistics are stale until this is written
    mallctl("epoch", NULL, NULL, &epoch, sizeof epoch);
    return (HeapFigures){heap_figure("stats.allocated"), heap_figure("stats.active"),
                         heap_figure("stats.resident"), heap_figure("stats.mapped")};
}
#else
HeapFigures heap_figures(void) {
    return (HeapFigures){0};
}
#endif
