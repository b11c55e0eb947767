// Two things that the step does to whole tiles, and that compilers do badly, in AVX2 and AVX-512.
#pragma once

#ifdef __AVX2__
#include <immintrin.h>

#include "agents/math/portable.h"

#define QF_X86_VECTORS

// Whether any of a tile's words is not zero.
INLINE bool qf_x86_any(const uint32_t *words) {
#ifdef __AVX512F__
    const __m512i all = _mm512_load_si512(words) | _mm512_load_si512(words + 16);
    return _mm512_test_epi32_mask(all, all);
#else
    const __m256i *parts = (const __m256i *)words;
    const __m256i all = (parts[0] | parts[1]) | (parts[2] | parts[3]);
    return !_mm256_testz_si256(all, all);
#endif
}

// A row has the record of every fourth lane from `lane`.
#define RECORD(lane) _mm_loadu_ps(records + 4 * (size_t)(uint32_t)indices[lane])
#define TWO_RECORDS(lane) _mm256_set_m128(RECORD((lane) + 4), RECORD(lane))
#ifdef __AVX512F__
typedef __m512 Row;
#define ON_ROWS(operation, ...) _mm512_##operation##_ps(__VA_ARGS__)
#define ROW(lane)                                                                                  \
    _mm512_insertf32x4(                                                                            \
        _mm512_insertf32x4(_mm512_castps256_ps512(TWO_RECORDS(lane)), RECORD((lane) + 8), 2),      \
        RECORD((lane) + 12), 3)
#else
typedef __m256 Row;
#define ON_ROWS(operation, ...) _mm256_##operation##_ps(__VA_ARGS__)
#define ROW TWO_RECORDS
#endif

// From a record of four words for each lane, makes a column of each word. To load whole records and
// transpose them takes a fifth of the instructions with which a compiler gathers.
INLINE void qf_x86_gather(float *columns, const float *records, const int32_t *indices) {
    enum { LOW = 0x44, HIGH = 0xEE, WIDTH = sizeof(Row) / sizeof(float) };
    float(*column)[TILE_LANES] = (float(*)[TILE_LANES])columns;
    for (int lane = 0; lane < TILE_LANES; lane += WIDTH) {
        const Row rows[] = {ROW(lane), ROW(lane + 1), ROW(lane + 2), ROW(lane + 3)};
        const Row front[] = {ON_ROWS(unpacklo, rows[0], rows[1]),
                             ON_ROWS(unpacklo, rows[2], rows[3])};
        const Row back[] = {ON_ROWS(unpackhi, rows[0], rows[1]),
                            ON_ROWS(unpackhi, rows[2], rows[3])};
        ON_ROWS(store, &column[0][lane], ON_ROWS(shuffle, front[0], front[1], LOW));
        ON_ROWS(store, &column[1][lane], ON_ROWS(shuffle, front[0], front[1], HIGH));
        ON_ROWS(store, &column[2][lane], ON_ROWS(shuffle, back[0], back[1], LOW));
        ON_ROWS(store, &column[3][lane], ON_ROWS(shuffle, back[0], back[1], HIGH));
    }
}
#endif
