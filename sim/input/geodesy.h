// From longitude and latitude to metres.
#pragma once

#include "sim/input/csv_table.h"

// Turns WGS 84 degrees into metres east and north, on the plane that touches the Earth at the first
// point.
bool geodesy_project(const char *path, Table *points, Error *error);
