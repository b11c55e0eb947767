// agents/ compiled as C, in its three forms. Each has a file of its own, which on x86-64 the build
// compiles again for each width of vector.
#pragma once

// A function for each stage keeps its values in registers, and compiles far sooner than one for
// all.
#define QF_APART static __attribute__((noinline, unused))
#define QF_LANES_OF(tile) ((Tile){(tile).index, 0, TILE_LANES})
#include "gpu/x86_vectors.h"
// Only then, since it uses those.
#include "agents/step.h"

// part_step with the lanes of a tile as vectors: on a route, and on a map. A city has its own.
typedef void PartStep(const Model *restrict model, const Fleet *restrict fleet, Launch launch,
                      int32_t part, int32_t parts);
PartStep fleet_step, fleet_step_avx2, fleet_step_avx512;
PartStep traffic_step, traffic_step_avx2, traffic_step_avx512;
PartStep city_step;

#if QFLEET_VECTOR_BITS == 512
#define FOR_THIS_WIDTH(name) name##_avx512
#elif QFLEET_VECTOR_BITS == 256
#define FOR_THIS_WIDTH(name) name##_avx2
#else
#define FOR_THIS_WIDTH(name) name
#endif
