// Contacts in conflict zones, between cars as oriented rectangles. They change no motion, so the
// kernel need only say where the cars are.
#pragma once

#include "monitor/totals.h"
#include "sim/grid.h"
#include "sim/job.h"

// A car in a zone, numbered across worlds.
typedef struct {
    int32_t car;
    Outline outline;
} Visitor;

typedef struct {
    uint64_t *items; // the two cars' numbers in each, ascending
    size_t count;
} Pairs;

typedef struct {
    const Job *job;
    Grid grid;
    Point *centres;         // of one world's visitors
    Pairs touching, before; // in this tick and in the last
    int32_t first_world;
    bool *collided;     // for each world from that one; NULL if nothing is judged here
    FleetTotals *found; // only its collisions and contacts
} Contacts;

// For the worlds that `block` is in.
Contacts contacts_make(const Job *job, Block block);
void contacts_free(Contacts *contacts);

// `visitors` are all those of these worlds at the start of `tick`, ascending.
void contacts_judge(Contacts *contacts, int32_t tick, const Visitor *visitors, int32_t count);
