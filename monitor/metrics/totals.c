#include "monitor/metrics/totals.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#define SUM(a, b) ((a) + (b))
#define WIDE_SUM(a, b) ((a) + MIN(b, ~(a))) // it stops at its greatest value
#define TOTALS_MERGE(type, name, merge) into->name = merge(into->name, from->name);

WideSum totals_fixed_point(double value) {
    return value > 0 ? (WideSum)(fmin(value, 0x1p78) * 0x1p48) : 0;
}

double totals_rms(WideSum squares, uint64_t samples) {
    return sqrt((double)squares * 0x1p-48 / (double)samples);
}

void car_totals_merge(CarTotals *into, const CarTotals *from) {
    into->collisions += from->collisions;
    if (!from->cars)
        return;
    if (!into->cars)
        into->min_gap_m = from->min_gap_m;
    into->cars += from->cars;
    CAR_TOTALS(TOTALS_MERGE)
}

static bool contact_precedes(Contact a, Contact b) {
    if (a.step != b.step)
        return a.step < b.step;
    if (a.world != b.world)
        return a.world < b.world;
    if (a.vehicle != b.vehicle)
        return a.vehicle < b.vehicle;
    return a.other != b.other ? a.other < b.other : a.at_crossing < b.at_crossing;
}

void contact_list_add(ContactList *list, Contact contact) {
    uint64_t place = list->count;
    for (; place > 0 && contact_precedes(contact, list->items[place - 1]); place--)
        if (place < LISTED_CONTACTS)
            list->items[place] = list->items[place - 1];
    if (place < LISTED_CONTACTS)
        list->items[place] = contact;
    list->count = MIN(list->count + 1, LISTED_CONTACTS);
}

void fleet_totals_merge(FleetTotals *into, const FleetTotals *from) {
    FLEET_TOTALS(TOTALS_MERGE)
    car_totals_merge(&into->all, &from->all);
    for (int position = 0; position < LISTED_POSITIONS; position++)
        car_totals_merge(&into->positions[position], &from->positions[position]);
    for (uint64_t i = 0; i < from->contacts.count; i++)
        contact_list_add(&into->contacts, from->contacts.items[i]);
}

// A value of whole words.
static void value_wire(Wire *wire, void *value, size_t size) {
    for (char *part = value; part < (char *)value + size; part += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, part, sizeof word);
        wire_word(wire, &word);
        memcpy(part, &word, sizeof word);
    }
}

#define TOTALS_WIRE(type, name, merge) value_wire(wire, &totals->name, sizeof totals->name);

static void car_totals_wire(Wire *wire, CarTotals *totals) {
    wire_word(wire, &totals->cars);
    wire_word(wire, &totals->collisions);
    if (totals->cars) {
        CAR_TOTALS(TOTALS_WIRE)
    }
}

void fleet_totals_wire(Wire *wire, FleetTotals *totals) {
    FLEET_TOTALS(TOTALS_WIRE)
    car_totals_wire(wire, &totals->all);
    for (int position = 0; position < LISTED_POSITIONS; position++)
        car_totals_wire(wire, &totals->positions[position]);
    wire_word(wire, &totals->contacts.count);
    wire->failed |= totals->contacts.count > LISTED_CONTACTS;
    totals->contacts.count = MIN(totals->contacts.count, LISTED_CONTACTS);
    value_wire(wire, totals->contacts.items, totals->contacts.count * sizeof(Contact));
}
