// A sweep's table as a page of curves, or of a heat map.
#pragma once

#include "sim/sweep/sweep_table.h"

enum { MAX_PAGE_POINTS = 10000 };

// With the rows that are known so far.
bool sweep_page_save(const SweepTable *table, const char *name, const char *path, Error *error);
