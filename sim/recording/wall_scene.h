// The walls, for the page.
#pragma once

#include "base/json.h"
#include "sim/obstacles/walls.h"

// If there are walls, and `scene` is not null, gives it the key `walls`:
// {origin, unit_m, tolerance_m, left_out, solids, lines}. Each of the solids and lines is a list of
// x and y in turn, in whole numbers of `unit_m` from the point before, or at first from `origin`.
//
// To bound the page's size, the `left_out` smallest are missing, and so is any corner within
// `tolerance_m` of the one before.
void wall_scene_add(json_t *scene, const Walls *walls);
