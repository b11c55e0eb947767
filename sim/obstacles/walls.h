// Walls as lines through points of the map, in metres.
#pragma once

#include "sim/road/route.h"

typedef struct {
    Point *points; // a closed one ends with its first point again
    int32_t count;
    bool encloses_solid; // which lies to its left, so that only its right side can be seen
} Wall;

typedef struct {
    Wall *items;
    int32_t count;
} Walls;

void walls_free(Walls *walls);
