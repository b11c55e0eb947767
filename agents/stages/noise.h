// Normal numbers for the sensors of a span's cars.
#pragma once

#include "agents/stages/fleet.h"

// One tile's pairs: random words at first, and then the bits of the normal numbers made from them.
typedef struct {
    uint32_t first[QF_SPAN_LANES], second[QF_SPAN_LANES];
} QF_VECTOR_ALIGNED QfNoise;

#define QF_NOISE(noises, word) noises[tile.index - span.first.index].word[lane - tile.first_lane]

INLINE void qf_noise_set(QfNoise *noises, QfSpan span, Tile tile, int lane, uint32_t first,
                         uint32_t second) {
    QF_NOISE(noises, first) = first;
    QF_NOISE(noises, second) = second;
}

INLINE void qf_span_make_normal(QfSpan span, QfNoise *noises) {
    QF_FOR_EACH_CAR (tile, lane, span) {
        const Vector normals = random_normals(QF_NOISE(noises, first), QF_NOISE(noises, second));
        qf_noise_set(noises, span, tile, lane, float_to_bits(normals.x), float_to_bits(normals.y));
    }
}

INLINE Vector qf_noise_of(const QfNoise *noises, QfSpan span, Tile tile, int lane) {
    const Vector normals = {float_from_bits(QF_NOISE(noises, first)),
                            float_from_bits(QF_NOISE(noises, second))};
    return normals;
}

INLINE Draw qf_car_draw(const Model *model, const Fleet *fleet, Tile tile, int lane, Stream stream,
                        Moment now) {
    return car_draw(stream, fleet->cars + tile.index, lane,
                    qf_own_moment(model, fleet, tile, lane, now));
}

INLINE void qf_span_draw_noise(const Model *model, const Fleet *fleet, QfSpan span, Stream stream,
                               Moment now, QfNoise *noises) {
    QF_FOR_EACH_CAR (tile, lane, span) {
        const Draw draw = qf_car_draw(model, fleet, tile, lane, stream, now);
        qf_noise_set(noises, span, tile, lane, draw.a, draw.b);
    }
    qf_span_make_normal(span, noises);
}
