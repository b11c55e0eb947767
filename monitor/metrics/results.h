// From totals to the exact results of a run.
#pragma once

#include "monitor/metrics/metrics.h"
#include "monitor/metrics/totals.h"

// Further from the route than this, a car is reported, and its contacts may be missed. It is more
// than half of a Studio lane.
#define OFF_ROUTE_M 0.15

// Sets every metric of KIND_RESULT among `values`, which has METRIC_COUNT.
void results_measure(const FleetTotals *totals, double *values);

// Of so many control steps.
double results_seconds(const FleetTotals *totals, double steps);

// The numbers of the lowest LISTED_WORLDS that had a contact.
json_t *results_collided_worlds(const FleetTotals *totals);

// Sets the report's `vehicles`, `contacts`, `collided_worlds`, `gridlocks` and `run.string_stable`.
void results_report(const FleetTotals *totals, json_t *report);
