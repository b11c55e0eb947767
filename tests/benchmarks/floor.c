// What this machine can do on all its cores at once: float32 additions and multiplications in AVX2,
// unfused as qfleet's are, and reading and rewriting memory that is far larger than the cache.
// Usage: floor PROCESSES. Each prints its own two rates, a second.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

typedef float Eight __attribute__((vector_size(32)));

static double operations_per_s(void) {
    enum { CHAINS = 12, ROUNDS = 100000000 };
    static volatile float one = 1;
    const Eight factor = one + (Eight){0};
    Eight chains[CHAINS];
    for (int chain = 0; chain < CHAINS; chain++)
        chains[chain] = factor * (float)chain;
    const uint64_t began_ns = clock_now_ns();
    for (int round = 0; round < ROUNDS; round++)
        for (int chain = 0; chain < CHAINS; chain++)
            chains[chain] = chain % 2 ? chains[chain] * factor : chains[chain] + factor;
    for (int chain = 0; chain < CHAINS; chain++)
        one = chains[chain][0];
    return 8.0 * CHAINS * ROUNDS / clock_seconds_between(began_ns, clock_now_ns());
}

static double bytes_per_s(void) {
    enum { BYTES = 160 << 20, PASSES = 20 };
    Eight *block = aligned_alloc(2 << 20, BYTES);
    madvise(block, BYTES, MADV_HUGEPAGE);
    memset(block, 0, BYTES);
    const uint64_t began_ns = clock_now_ns();
    for (int pass = 0; pass < PASSES; pass++) {
        for (size_t i = 0; i < BYTES / sizeof *block; i++)
            block[i] += 1;
        __asm__ volatile("" : : "r"(block) : "memory"); // or passes would be merged
    }
    const double seconds = clock_seconds_between(began_ns, clock_now_ns());
    free(block);
    return (double)BYTES * PASSES / seconds;
}

int main(int argc, char **argv) {
    for (long process = 0; process < strtol(argv[1], NULL, 10); process++) {
        if (fork() == 0) {
            const double operations = operations_per_s();
            printf("%g %g\n", operations, bytes_per_s());
            return 0;
        }
    }
    while (wait(NULL) > 0)
        continue;
}
