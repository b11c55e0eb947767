#include "sim/obstacles/wall_index.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"

typedef struct {
    Vector low, high;
} Box;

typedef struct {
    Box box;
    int32_t chain;
} Leaf;

static Box box_join(Box a, Box b) {
    return (Box){{MIN(a.low.x, b.low.x), MIN(a.low.y, b.low.y)},
                 {MAX(a.high.x, b.high.x), MAX(a.high.y, b.high.y)}};
}

static Leaf leaf_of(const QfChain *chains, int32_t chain) {
    Leaf leaf = {{{INFINITY, INFINITY}, {-INFINITY, -INFINITY}}, chain};
    for (int i = 0; i < QF_CHAIN_POINTS; i++) {
        const Vector point = {chains[chain].x[i], chains[chain].y[i]};
        leaf.box = box_join(leaf.box, (Box){point, point});
    }
    return leaf;
}

// `axis` points at whether to go by y.
static int leaf_compare(const void *first, const void *second, void *axis) {
    const Box a = ((const Leaf *)first)->box;
    const Box b = ((const Leaf *)second)->box;
    const float lead = *(bool *)axis ? (a.low.y + a.high.y) - (b.low.y + b.high.y)
                                     : (a.low.x + a.high.x) - (b.low.x + b.high.x);
    return (lead > 0) - (lead < 0);
}

// The radius has room for the kernel's rounding. Halving keeps the tree within QF_TREE_DEPTH.
static void node_fill(QfWallNode *nodes, int32_t node, int32_t *used, Leaf *leaves, int32_t count) {
    Box box = leaves->box;
    for (int32_t i = 1; i < count; i++)
        box = box_join(box, leaves[i].box);
    const Vector centre = {(box.low.x + box.high.x) / 2, (box.low.y + box.high.y) / 2};
    const Vector size = {box.high.x - box.low.x, box.high.y - box.low.y};
    const float radius =
        0.501f * hypotf(size.x, size.y) + 1e-6f * hypotf(centre.x, centre.y) + 1e-3f;
    nodes[node] = (QfWallNode){centre, radius, count == 1 ? ~leaves->chain : *used};
    if (count == 1)
        return;
    *used += 2;
    qsort_r(leaves, (size_t)count, sizeof *leaves, leaf_compare, &(bool){size.y > size.x});
    node_fill(nodes, nodes[node].first, used, leaves, count / 2);
    node_fill(nodes, nodes[node].first + 1, used, leaves + count / 2, count - count / 2);
}

static QfChain chain_of(const Wall *wall, int32_t first, Point origin) {
    QfChain chain = {.edge_count = MIN(wall->count - first, QF_CHAIN_POINTS) - 1,
                     .is_one_sided = wall->encloses_solid};
    for (int32_t i = 0; i < QF_CHAIN_POINTS; i++) {
        const Point point = wall->points[first + MIN(i, chain.edge_count)];
        chain.x[i] = (float)(point.x - origin.x);
        chain.y[i] = (float)(point.y - origin.y);
    }
    return chain;
}

int32_t wall_index_build(const Walls *walls, Point origin, WallIndex *index) {
    int32_t count = 0;
    *index = (WallIndex){0};
    for (const Wall *wall = walls->items; wall < walls->items + walls->count; wall++)
        for (int32_t first = 0; first < wall->count - 1; first += QF_CHAIN_POINTS - 1)
            APPEND(index->chains, count) = chain_of(wall, first, origin);
    if (!count)
        return 0;
    Leaf *leaves = memory_allocate((size_t)count, sizeof *leaves);
    for (int32_t chain = 0; chain < count; chain++)
        leaves[chain] = leaf_of(index->chains, chain);
    index->nodes = memory_allocate(2 * (size_t)count - 1, sizeof *index->nodes);
    node_fill(index->nodes, 0, &(int32_t){1}, leaves, count);
    free(leaves);
    return count;
}
