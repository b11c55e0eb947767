#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

_Thread_local jmp_buf *memory_recovery;
void (*memory_exhausted)(void);

void *memory_required(void *block) {
    if (block)
        return block;
    if (memory_recovery)
        longjmp(*memory_recovery, 1);
    if (memory_exhausted)
        memory_exhausted();
    __builtin_trap();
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
