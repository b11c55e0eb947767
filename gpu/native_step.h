// agents/ compiled as C, in its three forms. Each is slow to compile, and so has a file of its own.
// The model is passed by value so that the compiler knows that no store can change it.
#pragma once

// One binary for every x86-64, with wide vectors where the processor has them. Each width takes
// half a minute to compile, so only the step of routes, which is nearly all vectors, has the
// widest.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__)
#define WIDE_WHERE_POSSIBLE __attribute__((target_clones("avx2", "default")))
#define WIDEST_WHERE_POSSIBLE __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define WIDE_WHERE_POSSIBLE
#define WIDEST_WHERE_POSSIBLE
#endif

#define QF_APART static __attribute__((noinline, unused)) WIDE_WHERE_POSSIBLE
#include "agents/step.h"

// part_step with the lanes of a tile as vectors: on a route, and on a map. A city has its own.
typedef void PartStep(Model model, Fleet fleet, Launch launch, int32_t part, int32_t parts);
PartStep fleet_step, traffic_step, city_step;
