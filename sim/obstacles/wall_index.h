// The kernel's form of walls.
#pragma once

#include "agents/models/walls.h"
#include "sim/obstacles/walls.h"

typedef struct {
    QfChain *chains;
    QfWallNode *nodes;
    int32_t chain_count, node_count;
    double reach_m; // from the origin, within which they all lie
} WallIndex;

// In coordinates from `origin`. The caller frees the two arrays.
WallIndex wall_index_build(const Walls *walls, Point origin);
