// ROS occupancy maps: a YAML file, and the image that it names.
#pragma once

#include "base/file.h"
#include "sim/obstacles/walls.h"

// Of straight edges, in all the walls of a scenario.
enum { MAX_WALL_EDGES = 4000000 };

// Appends the outlines of the occupied cells, exactly, with a point only where one turns. Sets
// `*image` to the image's path as soon as that is known.
bool occupancy_map_read(const char *path, Walls *walls, Path *image, Error *error);
