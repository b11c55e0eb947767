#include "sim/obstacles/wall_index.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/order.h"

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
    return *(bool *)axis ? order_ascending(a.low.y + a.high.y, b.low.y + b.high.y)
                         : order_ascending(a.low.x + a.high.x, b.low.x + b.high.x);
}

static Box leaves_box(const Leaf *leaves, int32_t count) {
    Box box = leaves->box;
    for (int32_t i = 1; i < count; i++)
        box = box_join(box, leaves[i].box);
    return box;
}

// Orders them so that each run of `run` leaves lies together.
static void leaves_group(Leaf *leaves, int32_t count, int32_t run) {
    if (count <= run)
        return;
    const Box box = leaves_box(leaves, count);
    bool by_y = box.high.y - box.low.y > box.high.x - box.low.x;
    qsort_r(leaves, (size_t)count, sizeof *leaves, leaf_compare, &by_y);
    const int32_t half = howmany(count, run) / 2 * run;
    leaves_group(leaves, half, run);
    leaves_group(leaves + half, count - half, run);
}

// Returns its index. A radius has room for the kernel's rounding.
static int32_t node_add(WallIndex *index, Leaf *leaves, int32_t count) {
    const int32_t own = index->node_count;
    QfWallNode node = APPEND(index->nodes, index->node_count) = (QfWallNode){0};
    int32_t run = 1;
    while (run * QF_BRANCHES < count)
        run *= QF_BRANCHES;
    leaves_group(leaves, count, run);
    for (int32_t i = 0, first = 0; i < QF_BRANCHES; i++, first += run) {
        node.x[i] = 1e15f;
        if (first >= count)
            continue;
        const int32_t size = MIN(run, count - first);
        const Box box = leaves_box(leaves + first, size);
        node.x[i] = (box.low.x + box.high.x) / 2;
        node.y[i] = (box.low.y + box.high.y) / 2;
        node.radius[i] = 0.501f * hypotf(box.high.x - box.low.x, box.high.y - box.low.y) +
                         1e-6f * hypotf(node.x[i], node.y[i]) + 1e-3f;
        node.branches[i] = size == 1 ? ~leaves[first].chain : node_add(index, leaves + first, size);
    }
    index->nodes[own] = node;
    return own;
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

WallIndex wall_index_build(const Walls *walls, Point origin) {
    WallIndex index = {0};
    for (const Wall *wall = walls->items; wall < walls->items + walls->count; wall++)
        for (int32_t first = 0; first < wall->count - 1; first += QF_CHAIN_POINTS - 1)
            APPEND(index.chains, index.chain_count) = chain_of(wall, first, origin);
    if (!index.chain_count)
        return index;
    Leaf *leaves = memory_allocate((size_t)index.chain_count, sizeof *leaves);
    for (int32_t chain = 0; chain < index.chain_count; chain++)
        leaves[chain] = leaf_of(index.chains, chain);
    const Box all = leaves_box(leaves, index.chain_count);
    index.reach_m = hypotf(MAX(-all.low.x, all.high.x), MAX(-all.low.y, all.high.y));
    node_add(&index, leaves, index.chain_count);
    free(leaves);
    return index;
}
