// A sweep's CSV table. Rows go into a file as they finish, so that none is lost, and are put in
// order at the end. Each ends with a digest of its scenario, by which a later sweep knows it.
#pragma once

#include "base/output.h"
#include "monitor/metrics/totals.h"
#include "sim/sweep/sweep_plan.h"

#define COLLIDED_WORLDS "collided_worlds" // a column

typedef struct {
    const SweepPlan *plan;
    const Settings *base;
    const char **columns;
    char *header;
    json_t *points;    // from a digest to its point
    uint64_t *digests; // of each point; 0 until it has been resolved
    char **rows;       // of each point; NULL until it is known
    Output output;     // none for standard output; all but a plain file get their rows in order
    int32_t streamed;  // the points before this have been dealt with
} SweepTable;

SweepTable sweep_table_make(const SweepPlan *plan, const Settings *base);

// Takes a point's digest, as it must before its row is added. Fails if another point is the same
// scenario, or if this one had another digest before.
bool sweep_table_expect(SweepTable *table, int32_t point, const Scenario *scenario, Error *error);

// Writes the header, and any rows that have been read from the file.
bool sweep_table_begin(SweepTable *table, Error *error);

bool sweep_table_add(SweepTable *table, int32_t point, const FleetTotals *totals, Error *error);

// A row's cells after the keys', by column, as the JSON that they hold; but not its two hashes.
// NULL if the row is not known.
json_t *sweep_table_results(const SweepTable *table, int32_t point);

// On a stream, writes the rows before `point`: no more of those are to come.
bool sweep_table_release(SweepTable *table, int32_t point, Error *error);

// Writes what is left. Call it if the table was begun, however the sweep ended.
bool sweep_table_finish(SweepTable *table, Error *error);
void sweep_table_free(SweepTable *table);
