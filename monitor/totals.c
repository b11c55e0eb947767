#include "monitor/totals.h"

#include <math.h>
#include <string.h>

FixedPoint totals_fixed_point(double value) {
    return value > 0 ? (FixedPoint)(fmin(value, 0x1p78) * 0x1p48) : 0;
}

void car_totals_merge(CarTotals *into, const CarTotals *from) {
    if (!from->cars)
        return;
    if (!into->cars || from->min_gap_m < into->min_gap_m)
        into->min_gap_m = from->min_gap_m;
    if (from->max_cross_track_m > into->max_cross_track_m)
        into->max_cross_track_m = from->max_cross_track_m;
    into->cars += from->cars;
    into->collisions += from->collisions;
    into->error_samples += from->error_samples;
    if (__builtin_add_overflow(into->squared_error, from->squared_error, &into->squared_error))
        into->squared_error = ~(FixedPoint)0;
}

double car_totals_rms_error_m(const CarTotals *totals) {
    return sqrt((double)totals->squared_error * 0x1p-48 / (double)totals->error_samples);
}

void fleet_totals_merge(FleetTotals *into, const FleetTotals *from) {
    into->ticks = from->ticks < into->ticks ? from->ticks : into->ticks;
    into->fingerprint += from->fingerprint;
    into->expected += from->expected;
    into->delivered += from->delivered;
    into->dropped += from->dropped;
    into->in_flight += from->in_flight;
    car_totals_merge(&into->all, &from->all);
    for (int position = 0; position < LISTED_POSITIONS; position++)
        car_totals_merge(&into->positions[position], &from->positions[position]);
}

// A value of one or two words.
static void value_wire(Wire *wire, void *value, size_t size) {
    uint64_t words[2];
    memcpy(words, value, size);
    for (size_t i = 0; i < size / sizeof *words; i++)
        wire_word(wire, &words[i]);
    memcpy(value, words, size);
}

static void car_totals_wire(Wire *wire, CarTotals *totals) {
    wire_word(wire, &totals->cars);
    if (!totals->cars)
        return;
    wire_word(wire, &totals->collisions);
    wire_word(wire, &totals->error_samples);
    value_wire(wire, &totals->squared_error, sizeof totals->squared_error);
    value_wire(wire, &totals->min_gap_m, sizeof totals->min_gap_m);
    value_wire(wire, &totals->max_cross_track_m, sizeof totals->max_cross_track_m);
}

void fleet_totals_wire(Wire *wire, FleetTotals *totals) {
    wire_word(wire, &totals->ticks);
    wire_word(wire, &totals->fingerprint);
    wire_word(wire, &totals->expected);
    wire_word(wire, &totals->delivered);
    wire_word(wire, &totals->dropped);
    wire_word(wire, &totals->in_flight);
    car_totals_wire(wire, &totals->all);
    for (int position = 0; position < LISTED_POSITIONS; position++)
        car_totals_wire(wire, &totals->positions[position]);
}
