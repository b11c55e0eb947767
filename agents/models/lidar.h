// A lidar's scan. Rather than follow each beam, it takes each edge that can be seen and shortens
// the beams between that edge's ends. Near walls go first, so that whole branches of the tree are
// found to be hidden. A beam keeps a minimum, so that order changes no result.
#pragma once

#include "agents/models/random.h"
#include "agents/models/walls.h"

#define QF_NO_RETURN float_from_bits(0x7F800000u)

// Beams go in fans of one vector's width. A scan is padded to whole fans.
enum { QF_FAN_BEAMS = 8 };

// Their directions, in the lidar's frame.
typedef struct {
    float x[QF_FAN_BEAMS], y[QF_FAN_BEAMS];
} QfFan;

INLINE int32_t qf_fans_for(int32_t beams) {
    return (int32_t)(((uint32_t)beams + QF_FAN_BEAMS - 1) / QF_FAN_BEAMS);
}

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
    GLOBAL const QfFan *fans;
    GLOBAL float *distances;
} QfScan;

// A chain in the lidar's frame. A spare point lets a loop over its edges be whole vectors.
typedef struct {
    float x[QF_CHAIN_POINTS + 1], y[QF_CHAIN_POINTS + 1];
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
    for (int32_t fan = (int32_t)((uint32_t)first / QF_FAN_BEAMS); fan < qf_fans_for(end); fan++) {
        GLOBAL float *distances = scan->distances + fan * QF_FAN_BEAMS;
        QF_AS_VECTOR for (int i = 0; i < QF_FAN_BEAMS; i++) {
            const Vector way = {scan->fans[fan].x[i], scan->fans[fan].y[i]};
            const float part =
                (start.x * way.y - start.y * way.x) / (way.x * edge.y - way.y * edge.x);
            const float held = at_least(convertible(part, 1.0f), 0.0f);
            const float distance =
                (start.x + held * edge.x) * way.x + (start.y + held * edge.y) * way.y;
            const int32_t beam = fan * QF_FAN_BEAMS + i;
            distances[i] =
                choose_float(mask_of((beam >= first) & (beam < end) & (distance < distances[i])),
                             distance, distances[i]);
        }
    }
}

// Edges that share a point agree on the beam at which they meet, so none slips between them.
INLINE void qf_scan_chain(const QfScan *scan, QfSeenChain *chain, int32_t edge_count,
                          bool is_one_sided) {
    float bearings[QF_CHAIN_POINTS + 1];
    int32_t beams[QF_CHAIN_POINTS + 1];
    chain->x[QF_CHAIN_POINTS] = chain->y[QF_CHAIN_POINTS] = bearings[QF_CHAIN_POINTS] = 0.0f;
    beams[QF_CHAIN_POINTS] = 0;
    QF_AS_VECTOR for (int i = 0; i < QF_CHAIN_POINTS; i++) {
        bearings[i] = qf_bearing(chain->x[i], chain->y[i]);
        beams[i] = qf_beam_from(&scan->lidar, bearings[i]);
    }
    uint32_t seen = 0; // a bit for each edge that has a beam and faces the lidar
    QF_AS_VECTOR for (int i = 0; i < QF_CHAIN_POINTS; i++) {
        const float turn = chain->x[i] * chain->y[i + 1] - chain->y[i] * chain->x[i + 1];
        const bool has_beam =
            (beams[i] != beams[i + 1]) | (magnitude(bearings[i] - bearings[i + 1]) > 1.0f);
        seen |= (uint32_t)(has_beam & (i < edge_count) &
                           ((turn < 0.0f) | ((turn > 0.0f) & !is_one_sided)))
                << i;
    }
    for (; seen; seen &= seen - 1) {
        const int32_t i = (int32_t)(float_to_bits((float)(seen & -seen)) >> 23) - 127;
        const float turn = chain->x[i] * chain->y[i + 1] - chain->y[i] * chain->x[i + 1];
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

// Whether a beam of the fans that hold these is still longer than `distance`.
INLINE bool qf_any_beam_passes(const QfScan *scan, int32_t first, int32_t end, float distance) {
    for (int32_t fan = (int32_t)((uint32_t)first / QF_FAN_BEAMS);
         first < end && fan < qf_fans_for(end); fan++) {
        uint32_t any = 0;
        QF_AS_VECTOR for (int i = 0; i < QF_FAN_BEAMS; i++) any |=
            mask_of(scan->distances[fan * QF_FAN_BEAMS + i] > distance);
        if (any)
            return true;
    }
    return false;
}

// The beams that may meet a circle, and how near. If `end` is below `first`, they go round astern.
typedef struct {
    int32_t first, end;
    float nearest;
} QfSector;

INLINE QfSector qf_sector_of(const QfLidarModel *lidar, Vector centre, float radius) {
    const float squared = centre.x * centre.x + centre.y * centre.y;
    const uint32_t is_close = mask_of(squared <= 1.2f * radius * radius);
    const float bearing = qf_bearing(centre.x, centre.y);
    // A tangent is more than its angle.
    const float spread = radius / SQUARE_ROOT(at_least(squared - radius * radius, 1e-12f)) + 1e-4f;
    const float from = bearing - spread;
    const float to = bearing + spread;
    const int32_t first =
        qf_beam_from(lidar, from + choose_float(mask_of(from < -PI_F), 2 * PI_F, 0.0f));
    const int32_t end = qf_beam_from(lidar, to - choose_float(mask_of(to > PI_F), 2 * PI_F, 0.0f));
    const uint32_t has_all =
        is_close | mask_of((magnitude(bearing) + spread > PI_F) & (end >= first));
    const QfSector sector = {choose_int32_t(has_all, 0, first),
                             choose_int32_t(has_all, lidar->beams, end),
                             SQUARE_ROOT(squared) - radius};
    return sector;
}

INLINE bool qf_scan_reaches(const QfScan *scan, QfSector sector) {
    const bool is_astern = sector.end < sector.first;
    return qf_any_beam_passes(scan, sector.first, is_astern ? scan->lidar.beams : sector.end,
                              sector.nearest) ||
           (is_astern && qf_any_beam_passes(scan, 0, sector.end, sector.nearest));
}

// The branches of the tree that are yet to be scanned.
typedef struct {
    int32_t count;
    int32_t branches[QF_MOST_WAITING];
    QfSector sectors[QF_MOST_WAITING];
} QfSearch;

// Adds those of a node's branches that are in view, with the nearest last.
INLINE void qf_search_open(QfSearch *search, const QfScan *scan, GLOBAL const QfWallNode *node) {
    int32_t firsts[QF_BRANCHES];
    int32_t ends[QF_BRANCHES];
    float nearests[QF_BRANCHES];
    QF_AS_VECTOR for (int i = 0; i < QF_BRANCHES; i++) {
        const QfSector sector = qf_sector_of(
            &scan->lidar, qf_to_frame(scan->frame, node->x[i], node->y[i]), node->radius[i]);
        firsts[i] = sector.first;
        ends[i] = sector.end;
        nearests[i] = sector.nearest;
    }
    const int32_t earlier = search->count;
    for (int i = 0; i < QF_BRANCHES; i++) {
        const QfSector sector = {firsts[i], ends[i], nearests[i]};
        if (!(sector.nearest < scan->lidar.range_m) || sector.first == sector.end)
            continue;
        int32_t at = search->count++;
        for (; at > earlier && search->sectors[at - 1].nearest < sector.nearest; at--) {
            search->sectors[at] = search->sectors[at - 1];
            search->branches[at] = search->branches[at - 1];
        }
        search->sectors[at] = sector;
        search->branches[at] = node->branches[i];
    }
}

INLINE void qf_scan_walls(const QfScan *scan, QfWalls walls) {
    const QfSector all = {0, scan->lidar.beams, 0.0f};
    QfSearch search;
    search.count = 1;
    search.branches[0] = 0;
    search.sectors[0] = all;
    while (search.count) {
        const int32_t branch = search.branches[--search.count];
        if (!qf_scan_reaches(scan, search.sectors[search.count]))
            continue;
        if (branch >= 0) {
            qf_search_open(&search, scan, walls.nodes + branch);
            continue;
        }
        GLOBAL const QfChain *chain = walls.chains + ~branch;
        QfSeenChain seen;
        QF_AS_VECTOR for (int i = 0; i < QF_CHAIN_POINTS; i++) {
            const Vector point = qf_to_frame(scan->frame, chain->x[i], chain->y[i]);
            seen.x[i] = point.x;
            seen.y[i] = point.y;
        }
        qf_scan_chain(scan, &seen, chain->edge_count, chain->is_one_sided != 0);
    }
}

INLINE void qf_scan_car(const Model *model, const QfScan *scan, QfFrame body) {
    const Vector centre = qf_to_frame(scan->frame, body.origin.x, body.origin.y);
    const float radius = 0.5f * (model->length_m + model->width_m);
    const float reach = scan->lidar.range_m + radius;
    if (!(centre.x * centre.x + centre.y * centre.y < reach * reach) ||
        !qf_scan_reaches(scan, qf_sector_of(&scan->lidar, centre, radius)))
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
    const QfLidarModel lidar = scan->lidar;
    for (int32_t beam = 0; beam < qf_fans_for(lidar.beams) * QF_FAN_BEAMS; beam++)
        scan->distances[beam] = beam < lidar.beams ? lidar.range_m : 0.0f;
}

INLINE float qf_beam_blur(QfLidarModel lidar, float distance, float normal) {
    const float relative = lidar.relative_noise * at_most(distance, lidar.range_m);
    const float spread = SQUARE_ROOT(lidar.noise_m * lidar.noise_m + settled(relative) * relative);
    return at_least(settled(distance + spread * normal), 0.0f);
}

// One draw serves a beam in each quarter of the scan.
INLINE void qf_scan_blur(const QfScan *scan, Identity who, int32_t tick, int32_t step) {
    const QfLidarModel lidar = scan->lidar;
    const int32_t quarter = qf_fans_for(lidar.beams) * (QF_FAN_BEAMS / 4);
    GLOBAL float *distances = scan->distances;
    QF_AS_VECTOR for (int32_t beam = 0; beam < quarter; beam++) {
        const Draw draw = random_draw(who, QF_STREAM_LIDAR, who.position,
                                      (uint32_t)(step * quarter + beam), tick);
        const Vector first = random_normals(draw.a, draw.b);
        const Vector second = random_normals(draw.c, draw.d);
        distances[beam] = qf_beam_blur(lidar, distances[beam], first.x);
        distances[beam + quarter] = qf_beam_blur(lidar, distances[beam + quarter], first.y);
        distances[beam + 2 * quarter] =
            qf_beam_blur(lidar, distances[beam + 2 * quarter], second.x);
        distances[beam + 3 * quarter] =
            qf_beam_blur(lidar, distances[beam + 3 * quarter], second.y);
    }
}

// Gives no return where nothing was in range, and returns a checksum of the rest.
INLINE uint32_t qf_scan_finish(const QfScan *scan, Identity who, int32_t tick, int32_t step) {
    const QfLidarModel lidar = scan->lidar;
    for (int32_t beam = 0; beam < lidar.beams; beam++) {
        const float distance = at_least(settled(scan->distances[beam]), 0.0f);
        const bool returns = (distance >= lidar.min_range_m) & (distance < lidar.range_m);
        scan->distances[beam] = choose_float(mask_of(returns), distance, QF_NO_RETURN);
    }
    if (lidar.noise_m > 0.0f || lidar.relative_noise > 0.0f)
        qf_scan_blur(scan, who, tick, step);
    uint32_t checksum = 0;
    for (int32_t beam = 0; beam < lidar.beams; beam++)
        checksum += float_to_bits(scan->distances[beam]) * (2 * (uint32_t)beam + 1);
    return checksum;
}
