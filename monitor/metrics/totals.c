#include "monitor/metrics/totals.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

#define SUM(a, b) ((a) + (b))
#define WIDE_SUM(a, b) ((a) + MIN(b, ~(a))) // it stops at its greatest value
#define TOTALS_MERGE(type, name, merge) into->name = merge(into->name, from->name);

WideSum totals_fixed_point(double value) {
    if (value > 0 && value < 0x1p15) // as nearly all are; a wider conversion is a slow call
        return (uint64_t)(int64_t)(value * 0x1p48);
    return value > 0 ? (WideSum)(fmin(value, 0x1p78) * 0x1p48) : 0;
}

double totals_from_fixed_point(WideSum sum) {
    return (double)sum * 0x1p-48;
}

double totals_rms(WideSum squares, uint64_t samples) {
    return sqrt(totals_from_fixed_point(squares) / (double)samples);
}

uint64_t totals_collided_worlds(const FleetTotals *totals) {
    uint64_t count = totals->collided_worlds;
    for (size_t i = 0; i < COUNT_OF(totals->collided_shared_worlds); i++)
        count += (uint64_t)__builtin_popcountll(totals->collided_shared_worlds[i]);
    return count;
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
    return a.other != b.other ? a.other < b.other : a.kind < b.kind;
}

static bool gridlock_precedes(Gridlock a, Gridlock b) {
    return contact_precedes((Contact){a.step, a.world, .vehicle = a.cars[0]},
                            (Contact){b.step, b.world, .vehicle = b.cars[0]});
}

#define EARLIEST_ADD(list, item, precedes)                                                         \
    uint64_t place = (list)->count;                                                                \
    for (; place > 0 && precedes(item, (list)->items[place - 1]); place--)                         \
        if (place < COUNT_OF((list)->items))                                                       \
            (list)->items[place] = (list)->items[place - 1];                                       \
    if (place < COUNT_OF((list)->items))                                                           \
        (list)->items[place] = item;                                                               \
    (list)->count = MIN((list)->count + 1, COUNT_OF((list)->items))

void contact_list_add(ContactList *list, Contact contact) {
    EARLIEST_ADD(list, contact, contact_precedes);
}

void gridlock_list_add(GridlockList *list, Gridlock gridlock) {
    EARLIEST_ADD(list, gridlock, gridlock_precedes);
}

static bool world_precedes(uint64_t a, uint64_t b) {
    return a < b;
}

void world_list_add(WorldList *list, uint64_t world) {
    for (uint64_t i = 0; i < list->count; i++)
        if (list->items[i] == world)
            return;
    EARLIEST_ADD(list, world, world_precedes);
}

void fleet_totals_merge(FleetTotals *into, const FleetTotals *from) {
    FLEET_TOTALS(TOTALS_MERGE)
    for (size_t i = 0; i < COUNT_OF(into->collided_shared_worlds); i++)
        into->collided_shared_worlds[i] |= from->collided_shared_worlds[i];
    car_totals_merge(&into->all, &from->all);
    for (int position = 0; position < LISTED_POSITIONS; position++)
        car_totals_merge(&into->positions[position], &from->positions[position]);
    for (uint64_t i = 0; i < from->contacts.count; i++)
        contact_list_add(&into->contacts, from->contacts.items[i]);
    for (uint64_t i = 0; i < from->gridlock_list.count; i++)
        gridlock_list_add(&into->gridlock_list, from->gridlock_list.items[i]);
    for (uint64_t i = 0; i < from->collided_list.count; i++)
        world_list_add(&into->collided_list, from->collided_list.items[i]);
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

static void list_wire(Wire *wire, uint64_t *count, uint64_t most, void *items, size_t size) {
    wire_word(wire, count);
    wire->failed |= *count > most;
    *count = MIN(*count, most);
    value_wire(wire, items, *count * size);
}

#define TOTALS_WIRE(type, name, merge) value_wire(wire, &totals->name, sizeof totals->name);

static void car_totals_wire(Wire *wire, CarTotals *totals) {
    wire_word(wire, &totals->cars);
    wire_word(wire, &totals->collisions);
    if (totals->cars) {
        CAR_TOTALS(TOTALS_WIRE)
    } else { // in an earlier message, a city's region may have had some
        *totals = (CarTotals){.collisions = totals->collisions};
    }
}

void fleet_totals_wire(Wire *wire, FleetTotals *totals) {
    FLEET_TOTALS(TOTALS_WIRE)
    value_wire(wire, totals->collided_shared_worlds, sizeof totals->collided_shared_worlds);
    car_totals_wire(wire, &totals->all);
    for (int position = 0; position < LISTED_POSITIONS; position++)
        car_totals_wire(wire, &totals->positions[position]);
    list_wire(wire, &totals->contacts.count, LISTED_CONTACTS, totals->contacts.items,
              sizeof(Contact));
    for (uint64_t i = 0; i < totals->contacts.count; i++)
        wire->failed |= totals->contacts.items[i].kind > CONTACT_WALL;
    list_wire(wire, &totals->gridlock_list.count, LISTED_GRIDLOCKS, totals->gridlock_list.items,
              sizeof(Gridlock));
    list_wire(wire, &totals->collided_list.count, LISTED_WORLDS, totals->collided_list.items,
              sizeof(uint64_t));
}
