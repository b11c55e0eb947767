// The kernel's form of walls.
#pragma once

#include "agents/models/walls.h"
#include "sim/obstacles/walls.h"

// There is one node fewer than twice the chains.
typedef struct {
    QfChain *chains;
    QfWallNode *nodes;
} WallIndex;

// In coordinates from `origin`. Returns the number of chains.
int32_t wall_index_build(const Walls *walls, Point origin, WallIndex *index);
