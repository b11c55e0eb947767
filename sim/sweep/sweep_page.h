// A sweep's table as a page of curves, or of a heat map.
#pragma once

#include "sim/sweep/sweep_replay.h"

enum { MAX_PAGE_POINTS = 10000 };

// With the rows that are known so far.
bool sweep_page_save(const SweepTable *table, SweepSource source, const char *path, Error *error);
