// The dialect of agents/, which compiles both as C11 and as OpenCL C 1.2.
//
// Code here uses integers, float32 + - * / and sqrt, with contraction off, and nothing else. IEEE
// 754 fixes those results, which is why every backend gives the same bits. But for traffic and
// strays, it has no loop whose length depends on a car, which is why it vectorises.
#pragma once

#include <Random123/threefry.h> // in OpenCL, also the source of uint32_t and uint64_t

#ifdef __OPENCL_VERSION__
#pragma OPENCL FP_CONTRACT OFF
#pragma clang diagnostic ignored "-Weverything" // a driver would print a count of them
typedef int int32_t;
typedef long int64_t;
#define GLOBAL __global
#define SQUARE_ROOT sqrt
#define UNROLLED _Pragma("unroll")
#else
#include <stdbool.h>
#include <stdint.h>
#define GLOBAL
#define SQUARE_ROOT __builtin_sqrtf
#define UNROLLED _Pragma("GCC unroll 16")
#endif

// Only where the driver compiles for a known CPU. Mesa's goes by way of SPIR-V, and would crash.
#if defined(__OPENCL_VERSION__) &&                                                                 \
    !(defined(VECTORISE_LANES) && (defined(__x86_64__) || defined(__aarch64__)))
#define PREFETCH(address)
#elif defined(__OPENCL_VERSION__) // the cast sheds the address space
#define PREFETCH(address) __builtin_prefetch((const void *)(uintptr_t)(address), 1, 2)
#else
#define PREFETCH(address) __builtin_prefetch(address, 1, 2)
#endif

#define INLINE static inline __attribute__((always_inline))

// Before a loop whose turns are independent, and which gcc would otherwise unroll and leave scalar.
#if defined(__OPENCL_VERSION__) && defined(VECTORISE_LANES)
#define QF_AS_VECTOR _Pragma("clang loop vectorize(assume_safety) unroll(disable)")
#elif defined(__OPENCL_VERSION__) || defined(__clang__)
#define QF_AS_VECTOR
#else
#define QF_AS_VECTOR _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
#endif

// For the function of a whole stage, and the lanes that it takes. gpu/native_step.h has its own.
#ifndef QF_APART
#define QF_APART INLINE
#define QF_LANES_OF(tile) (tile)
#endif

// State is stored in tiles of this many cars, each field contiguous within a tile: whole vectors
// for a CPU, a whole warp for a GPU.
enum { TILE_LANES = 32 };

// A CPU takes several whole tiles through each loop, and a GPU's work-item takes one car.
#if defined(__OPENCL_VERSION__) && !defined(VECTORISE_LANES)
enum { QF_SPAN_TILES = 1, QF_SPAN_LANES = 1 };
#define QF_VECTOR_ALIGNED
#else
enum { QF_SPAN_TILES = 16, QF_SPAN_LANES = TILE_LANES };
#define QF_VECTOR_ALIGNED __attribute__((aligned(64)))
#endif

#define TILED_MEMBER(type, field) type field;
#define TILED_COLUMN(type, field) type field[TILE_LANES];
#define TILED_LOAD(type, field) value.field = tile->field[lane];
#define TILED_STORE(type, field) tile->field[lane] = value.field;

// From one list of fields: the struct `Name` for one car, `NameTile` for a tile of them, and
// `name_load` and `name_store` between the two.
#define DEFINE_TILED(Name, name, FIELDS)                                                           \
    typedef struct {                                                                               \
        FIELDS(TILED_MEMBER)                                                                       \
    } Name;                                                                                        \
    typedef struct {                                                                               \
        FIELDS(TILED_COLUMN)                                                                       \
    } Name##Tile;                                                                                  \
    INLINE Name name##_load(GLOBAL const Name##Tile *tile, int lane) {                             \
        Name value;                                                                                \
        FIELDS(TILED_LOAD)                                                                         \
        return value;                                                                              \
    }                                                                                              \
    INLINE void name##_store(GLOBAL Name##Tile *tile, int lane, Name value) {                      \
        FIELDS(TILED_STORE)                                                                        \
    }
