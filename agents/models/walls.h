// Walls, as short chains of straight edges under a tree of circles, and whether a body touches one.
// Points are in metres from the first waypoint.
#pragma once

#include "agents/math/arithmetic.h"

enum { QF_CHAIN_POINTS = 16, QF_TREE_DEPTH = 32, QF_KEPT_WALL_CONTACTS = 14 };

typedef struct {
    float x[QF_CHAIN_POINTS], y[QF_CHAIN_POINTS]; // the last is repeated to fill them
    int32_t edge_count;
    int32_t is_one_sided; // only its right side can be seen
} QfChain;

// Node 0 is the root.
typedef struct {
    Vector centre;
    float radius;
    int32_t first; // of its two children; or for a leaf, the complement of its chain's index
} QfWallNode;

typedef struct {
    GLOBAL const QfWallNode *nodes;
    GLOBAL const QfChain *chains;
} QfWalls;

// One car's.
typedef struct {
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
    return (at_most(a.x, b.x) <= reach.x) & (at_least(a.x, b.x) >= -reach.x) &
           (at_most(a.y, b.y) <= reach.y) & (at_least(a.y, b.y) >= -reach.y) &
           (magnitude(a.x * edge.y - a.y * edge.x) <=
            reach.x * magnitude(edge.y) + reach.y * magnitude(edge.x));
}

// Whether any touches the rectangle that reaches so far each way from the origin of `body`.
INLINE bool qf_walls_touch(QfWalls walls, QfFrame body, Vector reach) {
    const float corner_m = SQUARE_ROOT(reach.x * reach.x + reach.y * reach.y);
    int32_t waiting[QF_TREE_DEPTH];
    waiting[0] = 0;
    for (int count = 1; count > 0;) {
        const QfWallNode node = walls.nodes[waiting[--count]];
        const Vector off = {node.centre.x - body.origin.x, node.centre.y - body.origin.y};
        const float most = node.radius + corner_m;
        if (!(off.x * off.x + off.y * off.y <= most * most))
            continue;
        if (node.first >= 0) {
            waiting[count++] = node.first;
            waiting[count++] = node.first + 1;
            continue;
        }
        GLOBAL const QfChain *chain = walls.chains + ~node.first;
        for (int32_t i = 0; i < chain->edge_count; i++)
            if (qf_edge_touches(qf_to_frame(body, chain->x[i], chain->y[i]),
                                qf_to_frame(body, chain->x[i + 1], chain->y[i + 1]), reach))
                return true;
    }
    return false;
}
