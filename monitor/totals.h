// What the cars did. Totals merge by integer sums, minima and maxima, so neither the order of
// merging nor the division into workers can change them.
#pragma once

#include "comms/wire.h"

enum { LISTED_POSITIONS = 100 };

__extension__ typedef unsigned __int128 FixedPoint; // in 2^-48

// For any set of cars; all zero for none.
typedef struct {
    uint64_t cars, collisions, error_samples;
    FixedPoint squared_error;
    double min_gap_m; // infinite if none has a car ahead
    double max_cross_track_m;
} CarTotals;

typedef struct {
    uint64_t ticks; // that these totals cover
    uint64_t fingerprint;
    uint64_t expected, delivered, dropped, in_flight; // beacons
    CarTotals all;
    CarTotals positions[LISTED_POSITIONS];
} FleetTotals;

FixedPoint totals_fixed_point(double value);

void car_totals_merge(CarTotals *into, const CarTotals *from);
double car_totals_rms_error_m(const CarTotals *totals); // NaN with no followers

// `ticks` becomes the lesser.
void fleet_totals_merge(FleetTotals *into, const FleetTotals *from);
void fleet_totals_wire(Wire *wire, FleetTotals *totals);
