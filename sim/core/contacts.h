// Finds and counts contacts, from how the cars moved over each tick. A contact changes no motion,
// so this can run on the host, and late.
#pragma once

#include "monitor/metrics/totals.h"
#include "sim/core/job.h"
#include "sim/core/movement.h"
#include "sim/road/grid.h"

// Along the route, a car is looked at if it is within this many places of one that is close. So a
// worker with a part of a long platoon need only tell of its two ends, until one of its own is.
enum { CONTACT_PLACES = 1000 };

typedef struct {
    const Job *job;
    Block cars; // of whole worlds
    // For each of those cars, the contacts that are laid to it; and then for each, those that are
    // laid to the other car. NULL until there is a contact.
    uint32_t *counts;
    ContactList earliest;

    // Working space for one world.
    size_t capacity;
    struct Candidate {
        const Movement *movement;
        double start_m; // along the route, within a lap
        Point centre;
        double travel_m;
    } * candidates;
    Grid grid;
} Contacts;

// For the worlds that `block` is in.
Contacts contacts_make(const Job *job, Block block);
void contacts_free(Contacts *contacts);

// As if that world had had none.
void contacts_forget(Contacts *contacts, int32_t world);

// These two add the contacts with walls, which the kernel counts for the cars of `block`, and which
// must have been pulled. The second sets the totals' collisions and contacts.
uint32_t contacts_count(const Contacts *contacts, const ShardData *data, Block block, int32_t car);
void contacts_tally(const Contacts *contacts, const ShardData *data, Block block,
                    FleetTotals *totals);

// The movements are of one world and one tick, ascending by car. They must include those that pass
// through a zone, and those within CONTACT_PLACES of a close car; and all, once a car has swerved.
void contacts_find(Contacts *contacts, const Movement *movements, int32_t count);

// On a network, where the cars' presences tell all: those of one world, at `tick` and the tick
// before. `first_car` is numbered across worlds.
void contacts_find_in_traffic(Contacts *contacts, int32_t first_car, int32_t tick,
                              const QfPresence *before, const QfPresence *now);

// The two parts of contacts_find, each in a file of its own, and what they call for each contact
// that begins.
void contacts_find_ahead(Contacts *contacts, const Movement *movements, int32_t count);
void contacts_find_crossing(Contacts *contacts, const Movement *movements, int32_t count);
void contacts_add(Contacts *contacts, int32_t tick, int32_t car, int32_t other, bool at_crossing);

// Whether two cars are in a contact along the route.
bool contacts_overlap_ahead(const Model *model, CarState own, CarState other);
