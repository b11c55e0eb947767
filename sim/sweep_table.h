// A sweep's CSV table. Rows go into a file as they finish, so that none is lost, and are put in
// order at the end. Each ends with a digest of its scenario, by which a later sweep knows it.
#pragma once

#include "monitor/totals.h"
#include "sim/sweep_plan.h"

typedef struct {
    const SweepPlan *plan;
    const char **columns;
    char *header;
    json_t *points;    // from a digest to its point
    uint64_t *digests; // of each point
    char **rows;       // of each point; NULL until it is known
    const char *path;  // NULL for standard output
    int descriptor;
    bool is_file;     // otherwise a stream, which gets rows in order
    int32_t streamed; // the points before this have been dealt with
} SweepTable;

SweepTable sweep_table_make(const SweepPlan *plan);

// Call for every point first. Fails if another point is the same scenario.
bool sweep_table_expect(SweepTable *table, int32_t point, const Scenario *scenario, Error *error);

// Fails unless the point is still what was expected.
bool sweep_table_confirm(const SweepTable *table, int32_t point, const Scenario *scenario,
                         Error *error);

// Keeps the rows that a file has. One that holds anything else is refused, and left as it is.
bool sweep_table_open(SweepTable *table, const char *path, Error *error);

bool sweep_table_add(SweepTable *table, int32_t point, const FleetTotals *totals, Error *error);

// On a stream, writes the rows before `point`: no more of those are to come.
bool sweep_table_release(SweepTable *table, int32_t point, Error *error);

// Writes what is left. Call it if the table was opened, however the sweep ended.
bool sweep_table_finish(SweepTable *table, Error *error);
void sweep_table_free(SweepTable *table);
