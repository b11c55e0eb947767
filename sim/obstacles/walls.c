#include "sim/obstacles/walls.h"

#include <stdlib.h>

void walls_free(Walls *walls) {
    for (int32_t i = 0; i < walls->count; i++)
        free(walls->items[i].points);
    free(walls->items);
    *walls = (Walls){0};
}
