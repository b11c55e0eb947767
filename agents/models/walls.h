// Walls, as short chains of straight edges under a tree of circles, and whether a body touches one.
// Points are in metres from the first waypoint.
#pragma once

#include "agents/math/arithmetic.h"

enum { QF_CHAIN_POINTS = 16, QF_BRANCHES = 8, QF_KEPT_WALL_CONTACTS = 13 };

// A search holds at most this many branches back, in a tree of up to 8^8 chains.
enum { QF_MOST_WAITING = 8 * (QF_BRANCHES - 1) + 1 };

typedef struct {
    float x[QF_CHAIN_POINTS], y[QF_CHAIN_POINTS]; // the last is repeated to fill them
    int32_t edge_count;
    int32_t is_one_sided; // only its right side can be seen
} QfChain;

// The circle round each of its branches. Node 0 is the root. A branch that is absent lies far away.
typedef struct {
    float x[QF_BRANCHES], y[QF_BRANCHES], radius[QF_BRANCHES];
    int32_t branches[QF_BRANCHES]; // a node, or the complement of a chain's index
} QfWallNode;

typedef struct {
    GLOBAL const QfWallNode *nodes;
    GLOBAL const QfChain *chains;
} QfWalls;

// One car's.
typedef struct {
    int32_t is_spare; // so its lane has no car that counts
    int32_t is_touching;
    uint32_t count;
    int32_t ticks[QF_KEPT_WALL_CONTACTS]; // of the first so many
} QfWallContacts;

// Axes that lie ahead and to the left of a point.
typedef struct {
    Vector origin, forward;
} QfFrame;

INLINE Vector qf_to_frame(QfFrame frame, float x, float y) {
    const Vector off = {x - frame.origin.x, y - frame.origin.y};
    const Vector seen = {off.x * frame.forward.x + off.y * frame.forward.y,
                         off.y * frame.forward.x - off.x * frame.forward.y};
    return seen;
}

INLINE Vector qf_from_frame(QfFrame frame, float ahead, float left) {
    const Vector point = {frame.origin.x + (ahead * frame.forward.x - left * frame.forward.y),
                          frame.origin.y + (ahead * frame.forward.y + left * frame.forward.x)};
    return point;
}

// They touch unless a side of the rectangle, or the edge's own line, separates them.
INLINE bool qf_edge_touches(Vector a, Vector b, Vector reach) {
    const Vector edge = {b.x - a.x, b.y - a.y};
    return at_most(a.x, b.x) <= reach.x && at_least(a.x, b.x) >= -reach.x &&
           at_most(a.y, b.y) <= reach.y && at_least(a.y, b.y) >= -reach.y &&
           magnitude(a.x * edge.y - a.y * edge.x) <=
               reach.x * magnitude(edge.y) + reach.y * magnitude(edge.x);
}

// Whether any touches the rectangle that reaches so far each way from the origin of `body`.
INLINE bool qf_walls_touch(QfWalls walls, QfFrame body, Vector reach) {
    const float corner_m = SQUARE_ROOT(reach.x * reach.x + reach.y * reach.y);
    int32_t waiting[QF_MOST_WAITING];
    waiting[0] = 0;
    for (int count = 1; count > 0;) {
        const int32_t branch = waiting[--count];
        for (int i = 0; branch >= 0 && i < QF_BRANCHES; i++) {
            GLOBAL const QfWallNode *node = walls.nodes + branch;
            const Vector off = {node->x[i] - body.origin.x, node->y[i] - body.origin.y};
            const float most = node->radius[i] + corner_m;
            if (off.x * off.x + off.y * off.y <= most * most)
                waiting[count++] = node->branches[i];
        }
        if (branch >= 0)
            continue;
        GLOBAL const QfChain *chain = walls.chains + ~branch;
        for (int32_t i = 0; i < chain->edge_count; i++)
            if (qf_edge_touches(qf_to_frame(body, chain->x[i], chain->y[i]),
                                qf_to_frame(body, chain->x[i + 1], chain->y[i + 1]), reach))
                return true;
    }
    return false;
}
