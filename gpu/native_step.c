#include "gpu/native_step.h"

// One binary for every x86-64, with wide vectors where the processor has them.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__)
__attribute__((target_clones("avx2", "default")))
#endif
void fleet_step(const Model model, const Fleet fleet, const Launch launch, int32_t part, int32_t parts) {
    part_step(&model, fleet, launch, part, parts);
}
