// Whether two cars' bodies touch, as rectangles of one size.
#pragma once

#include "agents/models/network.h"

// Two rectangles overlap unless a side of one of them separates them. For each side, this has how
// far apart their centres are across it, and the most at which they overlap.
typedef struct {
    float apart[4], limit[4];
} QfSeparation;

// `offset` is from the first centre to the second, and `a` and `b` are their directions.
INLINE QfSeparation qf_separation(const Model *model, Vector offset, Vector a, Vector b) {
    const float cosine = magnitude(a.x * b.x + a.y * b.y);
    const float sine = magnitude(a.x * b.y - a.y * b.x);
    const float along = 0.5f * (model->length_m * (1.0f + cosine) + model->width_m * sine);
    const float across = 0.5f * (model->width_m * (1.0f + cosine) + model->length_m * sine);
    const QfSeparation separation = {
        {offset.x * a.x + offset.y * a.y, offset.y * a.x - offset.x * a.y,
         offset.x * b.x + offset.y * b.y, offset.y * b.x - offset.x * b.y},
        {along, across, along, across}};
    return separation;
}

INLINE bool qf_is_within(QfSeparation separation, float clearance) {
    bool is_within = true;
    for (int side = 0; side < 4; side++)
        is_within &= magnitude(separation.apart[side]) <= separation.limit[side] + clearance;
    return is_within;
}

// Whether they touch on the way from one to the other, if every figure changes evenly.
INLINE bool qf_touches_between(QfSeparation from, QfSeparation to) {
    float enter = 0.0f;
    float leave = 1.0f;
    for (int side = 0; side < 8; side++) {
        const float sign = side % 2 ? 1.0f : -1.0f;
        const float before = sign * from.apart[side / 2] - from.limit[side / 2];
        const float after = sign * to.apart[side / 2] - to.limit[side / 2];
        if (!(before <= 0.0f || after <= 0.0f))
            return false;
        if (before > 0.0f)
            enter = at_least(enter, before / (before - after));
        else if (after > 0.0f)
            leave = at_most(leave, before / (before - after));
    }
    return enter <= leave;
}

INLINE Vector qf_offset(Vector from, Vector to) {
    const Vector offset = {to.x - from.x, to.y - from.y};
    return offset;
}

INLINE float qf_squared_distance(Vector from, Vector to) {
    const Vector offset = qf_offset(from, to);
    return offset.x * offset.x + offset.y * offset.y;
}

INLINE QfSeparation qf_separation_of(const Model *model, GLOBAL const QfPresence *a,
                                     GLOBAL const QfPresence *b) {
    return qf_separation(model, qf_offset(a->centre, b->centre), direction_of(a->heading),
                         direction_of(b->heading));
}

// Whether a contact of two cars begins between two ticks. `before` and `now` are their world's.
INLINE bool qf_contact_begins(const Model *model, GLOBAL const QfPresence *before,
                              GLOBAL const QfPresence *now, int32_t a, int32_t b) {
    const float reach = now[a].reach_m + now[b].reach_m;
    if (!(qf_squared_distance(now[a].centre, now[b].centre) <= reach * reach) ||
        !qf_is_on_road(now[a].state) || !qf_is_on_road(now[b].state))
        return false;
    const QfSeparation to = qf_separation_of(model, now + a, now + b);
    if (!qf_is_on_road(before[a].state) || !qf_is_on_road(before[b].state))
        return qf_is_within(to, 0.0f);
    const QfSeparation from = qf_separation_of(model, before + a, before + b);
    return !qf_is_within(from, 0.0f) && (qf_is_within(to, 0.0f) || qf_touches_between(from, to));
}
