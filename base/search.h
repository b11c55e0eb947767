// Binary search for a place, where bsearch finds only an equal.
#pragma once

#include <stddef.h>
#include <stdint.h>

// How many of the items are below `key`. Each is `size` bytes, and they ascend in the int32_t with
// which they start.
static inline int32_t search_rank(const void *items, int32_t count, size_t size, int32_t key) {
    int32_t low = 0;
    while (low < count) {
        const int32_t middle = low + (count - low) / 2;
        if (*(const int32_t *)((const char *)items + (size_t)middle * size) < key)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}
