// Reads back the table that an earlier sweep left, in this release or an earlier one.
#pragma once

#include "sim/sweep/sweep_table.h"

// Keeps the rows of the table's file. One that holds anything else is refused.
//
// A row is placed by the values in its first cells, and the digests of a sample prove that the
// scenario is the same. A row whose values are spelt otherwise is placed by its digest alone.
bool sweep_resume(SweepTable *table, Error *error);
