// A lidar's scan. Rather than follow each beam, it takes each edge that can be seen and shortens
// the beams between that edge's ends. Near walls go first, so that whole branches of the tree are
// found to be hidden. A beam keeps a minimum, so that order changes no result.
#pragma once

#include "agents/models/random.h"
#include "agents/models/walls.h"

#define QF_NO_RETURN float_from_bits(0x7F800000u)

// With QF_FEATURE_LIDAR each car has one of these.
typedef struct {
    QfLidarModel model;
    int32_t row;        // of the shard's scans
    int32_t tick, step; // of the newest
} QfLidar;

// A scan in the making.
typedef struct {
    QfLidarModel lidar;
    QfFrame frame;
    GLOBAL const Vector *directions;
    GLOBAL float *distances;
} QfScan;

// A chain in the lidar's frame.
typedef struct {
    float x[QF_CHAIN_POINTS], y[QF_CHAIN_POINTS];
} QfSeenChain;

// From -pi to pi.
INLINE float qf_bearing(float x, float y) {
    const float angle = arctangent(y, at_least(magnitude(x), 1e-30f));
    const float half_turn = choose_float(mask_of(y < 0.0f), -PI_F, PI_F);
    return choose_float(mask_of(x < 0.0f), half_turn - angle, angle);
}

// The first beam at or after a bearing; `beams` if there is none.
INLINE int32_t qf_beam_from(const QfLidarModel *lidar, float bearing) {
    const float place = at_least(
        convertible((bearing - lidar->first_angle) * lidar->beams_per_rad, (float)lidar->beams),
        0.0f);
    const int32_t whole = (int32_t)place;
    return whole + ((float)whole < place);
}

// A beam that rounding has put just beyond an end of the edge is given that end.
INLINE void qf_beams_shorten(const QfScan *scan, int32_t first, int32_t end, Vector start,
                             Vector edge) {
    for (int32_t beam = first; beam < end; beam++) {
        const Vector way = scan->directions[beam];
        const float part = (start.x * way.y - start.y * way.x) / (way.x * edge.y - way.y * edge.x);
        const float held = at_least(convertible(part, 1.0f), 0.0f);
        const float distance =
            (start.x + held * edge.x) * way.x + (start.y + held * edge.y) * way.y;
        scan->distances[beam] = at_most(scan->distances[beam], distance);
    }
}

// Edges that share a point agree on the beam at which they meet, so none slips between them.
INLINE void qf_scan_chain(const QfScan *scan, const QfSeenChain *chain, int32_t edge_count,
                          bool is_one_sided) {
    float bearings[QF_CHAIN_POINTS];
    int32_t beams[QF_CHAIN_POINTS];
    for (int i = 0; i < QF_CHAIN_POINTS; i++) {
        bearings[i] = qf_bearing(chain->x[i], chain->y[i]);
        beams[i] = qf_beam_from(&scan->lidar, bearings[i]);
    }
    for (int32_t i = 0; i < edge_count; i++) {
        if (beams[i] == beams[i + 1] && magnitude(bearings[i] - bearings[i + 1]) < 1.0f)
            continue;
        const float turn = chain->x[i] * chain->y[i + 1] - chain->y[i] * chain->x[i + 1];
        if (!(turn < 0.0f || (turn > 0.0f && !is_one_sided)))
            continue;
        const int32_t right = i + (turn < 0.0f);
        const int32_t left = i + (turn > 0.0f);
        const Vector start = {chain->x[right], chain->y[right]};
        const Vector edge = {chain->x[left] - start.x, chain->y[left] - start.y};
        const bool is_astern = bearings[left] < bearings[right] - 1.0f;
        for (int part = 0; part <= (int)is_astern; part++)
            qf_beams_shorten(scan, part ? 0 : beams[right],
                             is_astern && !part ? scan->lidar.beams : beams[left], start, edge);
    }
}

INLINE bool qf_any_beam_passes(const QfScan *scan, float from_rad, float to_rad, float distance) {
    const int32_t end = qf_beam_from(&scan->lidar, to_rad);
    int32_t beam = qf_beam_from(&scan->lidar, from_rad);
    for (; beam + 8 <= end; beam += 8) {
        uint32_t any = 0;
        for (int i = 0; i < 8; i++)
            any |= mask_of(scan->distances[beam + i] > distance);
        if (any)
            return true;
    }
    for (; beam < end; beam++)
        if (scan->distances[beam] > distance)
            return true;
    return false;
}

// Whether a beam may yet reach into a circle.
INLINE bool qf_scan_reaches(const QfScan *scan, Vector centre, float radius) {
    const Vector seen = qf_to_frame(scan->frame, centre.x, centre.y);
    const float squared = seen.x * seen.x + seen.y * seen.y;
    if (squared <= 2.0f * radius * radius)
        return true;
    const float nearest = SQUARE_ROOT(squared) - radius;
    if (!(nearest < scan->lidar.range_m))
        return false;
    const float bearing = qf_bearing(seen.x, seen.y);
    const float spread = radius / SQUARE_ROOT(squared - radius * radius) + 1e-4f; // a tangent
    const float beyond = bearing + (bearing < 0.0f ? 2 * PI_F : -2 * PI_F);
    return qf_any_beam_passes(scan, bearing - spread, bearing + spread, nearest) ||
           (magnitude(bearing) + spread > PI_F &&
            qf_any_beam_passes(scan, beyond - spread, beyond + spread, nearest));
}

INLINE float qf_node_distance(const QfScan *scan, QfWallNode node) {
    const Vector off = {node.centre.x - scan->frame.origin.x, node.centre.y - scan->frame.origin.y};
    return off.x * off.x + off.y * off.y;
}

INLINE void qf_scan_walls(const QfScan *scan, QfWalls walls) {
    int32_t waiting[QF_TREE_DEPTH];
    waiting[0] = 0;
    for (int count = 1; count > 0;) {
        const QfWallNode node = walls.nodes[waiting[--count]];
        if (!qf_scan_reaches(scan, node.centre, node.radius))
            continue;
        if (node.first >= 0) {
            const int32_t nearer = qf_node_distance(scan, walls.nodes[node.first + 1]) <
                                   qf_node_distance(scan, walls.nodes[node.first]);
            waiting[count++] = node.first + 1 - nearer;
            waiting[count++] = node.first + nearer;
            continue;
        }
        GLOBAL const QfChain *chain = walls.chains + ~node.first;
        QfSeenChain seen;
        for (int i = 0; i < QF_CHAIN_POINTS; i++) {
            const Vector point = qf_to_frame(scan->frame, chain->x[i], chain->y[i]);
            seen.x[i] = point.x;
            seen.y[i] = point.y;
        }
        qf_scan_chain(scan, &seen, chain->edge_count, chain->is_one_sided != 0);
    }
}

INLINE void qf_scan_car(const Model *model, const QfScan *scan, QfFrame body) {
    if (!qf_scan_reaches(scan, body.origin, 0.5f * (model->length_m + model->width_m)))
        return;
    QfSeenChain seen;
    for (int i = 0; i < QF_CHAIN_POINTS; i++) {
        const Vector corner = qf_from_frame(body, ((i + 1) & 2 ? -0.5f : 0.5f) * model->length_m,
                                            (i & 2 ? -0.5f : 0.5f) * model->width_m);
        const Vector point = qf_to_frame(scan->frame, corner.x, corner.y);
        seen.x[i] = point.x;
        seen.y[i] = point.y;
    }
    qf_scan_chain(scan, &seen, 4, false);
}

INLINE void qf_scan_begin(const QfScan *scan) {
    for (int32_t beam = 0; beam < scan->lidar.beams; beam++)
        scan->distances[beam] = scan->lidar.range_m;
}

// Gives no return where nothing was in range, and returns a checksum of the rest.
INLINE uint32_t qf_scan_finish(const Model *model, const QfScan *scan, uint32_t world, uint32_t car,
                               int32_t tick, int32_t step) {
    const QfLidarModel lidar = scan->lidar;
    for (int32_t beam = 0; beam < lidar.beams; beam++) {
        const float distance = at_least(settled(scan->distances[beam]), 0.0f);
        const bool returns = (distance >= lidar.min_range_m) & (distance < lidar.range_m);
        scan->distances[beam] = choose_float(mask_of(returns), distance, QF_NO_RETURN);
    }
    const int32_t noisy = lidar.noise_m > 0.0f || lidar.relative_noise > 0.0f ? lidar.beams : 0;
    for (int32_t beam = 0; beam < noisy; beam++) {
        const Draw draw = random_draw(model, QF_STREAM_LIDAR, world, car,
                                      (uint32_t)(step * lidar.beams + beam), tick);
        const Vector noise = random_normals(draw.a, draw.b);
        const float distance = scan->distances[beam];
        const float error = lidar.noise_m * noise.x +
                            lidar.relative_noise * noise.y * at_most(distance, lidar.range_m);
        scan->distances[beam] = at_least(settled(distance + error), 0.0f);
    }
    uint32_t checksum = 0;
    for (int32_t beam = 0; beam < lidar.beams; beam++)
        checksum += float_to_bits(scan->distances[beam]) * (2 * (uint32_t)beam + 1);
    return checksum;
}
